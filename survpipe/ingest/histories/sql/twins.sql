-- Rows of a log that may be copies of each other. Their other columns decide.
-- Rows without a date are no copies: a customer's bills may differ in nothing else.
CREATE TABLE twins AS
WITH keyed AS NOT MATERIALIZED (
    SELECT row, hash(customer, starts, ends, revenue, profile) AS twin FROM records WHERE starts IS NOT NULL
)
SELECT row, twin FROM keyed SEMI JOIN (SELECT twin FROM keyed GROUP BY twin HAVING count(*) > 1) USING (twin);
