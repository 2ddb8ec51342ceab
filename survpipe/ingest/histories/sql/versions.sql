-- Subscriptions with one id and start are versions of one, if a later report replaces them or their terms agree.
CREATE TABLE superseded AS
WITH repeated AS (
    SELECT * FROM records
    SEMI JOIN (SELECT customer, signed FROM records GROUP BY ALL HAVING count(*) > 1) USING (customer, signed)
    WHERE reason IS DISTINCT FROM getvariable('reported_later')
)
SELECT row FROM repeated
QUALIFY reported < max(reported) OVER (PARTITION BY customer, signed)
    OR (reason IS NULL AND row > min(row) OVER (PARTITION BY customer, signed, reported, ends, revenue, reason));
