-- Of the subscriptions with an end, how many have another row with the same id and start, but no end.
CREATE TABLE outlived AS
SELECT count(*) AS ended, count(running.customer) AS rows
FROM usable LEFT JOIN (SELECT DISTINCT customer, signed FROM usable WHERE ends IS NULL) AS running USING (customer, signed)
WHERE ends <= getvariable('as_of');
