-- A customer's periods join into one spell when they overlap, or when the gap between them can be bridged.
CREATE TABLE joined AS
WITH gaps AS (
    SELECT *, starts - max(ends) OVER earlier AS gap
    FROM runs
    WINDOW earlier AS (PARTITION BY customer ORDER BY starts, row ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
)
-- A spell is named after the row that opens it.
SELECT
    * EXCLUDE (gap),
    last_value(if(gap <= getvariable('bridge'), NULL, row) IGNORE NULLS) OVER so_far AS spell
FROM gaps
WINDOW so_far AS (PARTITION BY customer ORDER BY starts, row ROWS UNBOUNDED PRECEDING);

CREATE TABLE spells AS
SELECT
    spell,
    any_value(customer) AS customer,
    min(starts) AS starts,
    max(ends) + getvariable('silence') AS ends,
    -- The row that says how the spell ended: the last to end, and among those the one with most revenue.
    arg_max(last_row, (ends, starts = ends, coalesce(revenue, 0), last_row)) AS last_row,
    sum(periods)::BIGINT AS periods,
    count(*) AS runs
FROM joined
GROUP BY spell;
