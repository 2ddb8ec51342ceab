-- Over the customers who paid twelve months before: how their revenue then, now, and now capped at then, change
-- from each month to the next. The running totals give net and gross retention.
CREATE TABLE retention AS
WITH steps AS (
    SELECT customer, month, change AS now, 0 AS before FROM changes
    UNION ALL
    SELECT customer, month + 12, 0, change FROM changes
), levels AS (
    SELECT customer, month, sum(sum(now)) OVER so_far AS now, sum(sum(before)) OVER so_far AS before
    FROM steps
    GROUP BY customer, month
    WINDOW so_far AS (PARTITION BY customer ORDER BY month ROWS UNBOUNDED PRECEDING)
), shares AS (
    SELECT customer, month, before, now AS net, least(now, before) AS gross, 1 AS payers,
        lead(month) OVER (PARTITION BY customer ORDER BY month) AS until
    FROM levels
    QUALIFY before > 0
)
SELECT month, sum(before)::DOUBLE AS before, sum(net)::DOUBLE AS net, sum(gross)::DOUBLE AS gross,
    sum(payers)::BIGINT AS payers
FROM (
    SELECT month, before, net, gross, payers FROM shares
    UNION ALL
    SELECT until, -before, -net, -gross, -payers FROM shares WHERE until IS NOT NULL
)
GROUP BY month;
