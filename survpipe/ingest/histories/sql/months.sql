-- What each customer paid at each month's end, as the months in which that changes. Months count from 1970.
-- A row of `paying` counts at the ends of the months from `first_month` up to, but without, `gone_month`.
CREATE TABLE changes AS
WITH steps AS (
    SELECT customer, first_month AS month, revenue, 1 AS present, false AS censored FROM paying
    UNION ALL
    SELECT customer, gone_month, -revenue, -1, censored FROM paying WHERE gone_month IS NOT NULL
), monthly AS (
    SELECT
        customer, month, bool_or(censored) AS censored,
        sum(revenue::DECIMAL(18, 6)) AS change, sum(present) AS arrived
    FROM steps
    GROUP BY customer, month
)
SELECT
    customer, month, censored, change,
    sum(change) OVER so_far AS paid,
    sum(arrived) OVER so_far > 0 AS is_present,
    sum(arrived) OVER so_far > arrived AS was_present,
    row_number() OVER so_far = 1 AS is_first
FROM monthly
WINDOW so_far AS (PARTITION BY customer ORDER BY month ROWS UNBOUNDED PRECEDING);

CREATE TABLE movements AS
SELECT
    month,
    CASE
        WHEN NOT was_present THEN if(is_first, 'new', 'reactivation')
        WHEN NOT is_present THEN if(censored, 'censored', 'churn')
        ELSE if(change > 0, 'expansion', 'contraction')
    END AS movement,
    sum(change)::DOUBLE AS revenue,
    sum(is_present::INTEGER - was_present::INTEGER)::BIGINT AS customers,
    sum((paid <> 0)::INTEGER - (paid <> change)::INTEGER)::BIGINT AS payers
FROM changes
GROUP BY ALL;
