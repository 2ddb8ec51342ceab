-- Rows of a log that may be copies of each other. Their other columns decide.
CREATE TABLE twins AS
WITH repeated AS (SELECT customer, starts, min(row) AS twin FROM records GROUP BY ALL HAVING count(*) > 1)
SELECT row, twin FROM records JOIN repeated USING (customer, starts);
