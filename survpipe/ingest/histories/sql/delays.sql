-- How many days passed between each payment's running out and the next, for those whose grace is over.
-- One day more than the grace stands for churn.
CREATE TABLE delays AS
WITH paid AS (
    SELECT max(ends) OVER in_order AS paid_until, lead(starts) OVER in_order AS next_paid
    FROM (SELECT customer, starts, max(ends) AS ends FROM usable WHERE starts <= getvariable('as_of') GROUP BY ALL)
    WINDOW in_order AS (PARTITION BY customer ORDER BY starts)
)
SELECT greatest(least(next_paid - paid_until, getvariable('bridge') + 1), 0) AS days, count(*) AS bills
FROM paid
WHERE paid_until + getvariable('bridge')::INTEGER <= getvariable('as_of')
GROUP BY ALL;
