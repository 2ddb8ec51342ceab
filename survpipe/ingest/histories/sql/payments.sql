-- A payment covers one interval. The customer's next payment replaces it, so that paying late doubles nothing,
-- unless that reaches no further and so renews nothing, like a monthly add-on to a yearly plan.
CREATE TABLE overtaken AS
SELECT
    row, customer, starts, ends, first_value(starts) OVER next_day AS next_paid,
    max(revenue) OVER next_day AS next_revenue,
    (max(ends) OVER next_day - next_paid) / (ends - starts) AS times_as_long,
    revenue IS DISTINCT FROM next_revenue OR times_as_long NOT BETWEEN 0.5 AND 2 AS differs
FROM usable
WINDOW next_day AS (PARTITION BY customer ORDER BY starts GROUPS BETWEEN 1 FOLLOWING AND 1 FOLLOWING)
QUALIFY next_paid < ends AND max(ends) OVER next_day >= ends;

-- The next payment may belong to a second subscription. That shows when a later one falls on this one's end, or when
-- the next one falls on an earlier one's end. The same amount a few days off its day is only a late payer's.
CREATE TABLE side_by_side AS
WITH doubtful AS (
    SELECT *, least(2, (ends - starts) // 10) AS slack, unnest(range(-slack, slack + 1))::INTEGER AS off
    FROM overtaken
    WHERE ends - next_paid > slack AND (differs OR (next_paid - starts) / (ends - starts) BETWEEN 0.2 AND 0.8)
)
SELECT row, coalesce(min(renewed), min(ends)) AS ends
FROM (
    SELECT this.row, this.ends, later.starts AS renewed
    FROM doubtful AS this JOIN usable AS later ON later.customer = this.customer AND later.starts = this.ends + off
    UNION ALL
    SELECT this.row, this.ends, NULL
    FROM doubtful AS this JOIN usable AS earlier ON earlier.customer = this.customer AND earlier.ends = next_paid + off
)
GROUP BY row;

-- Until a payment runs out, nothing shows whether a longer one was a change of plan or an add-on. Others at that price do.
INSERT INTO side_by_side
SELECT row, overtaken.ends
FROM overtaken LEFT JOIN side_by_side USING (row)
WHERE times_as_long > 2
WINDOW same_price AS (PARTITION BY next_revenue)
QUALIFY side_by_side.ends IS NULL AND overtaken.ends > getvariable('as_of')
    AND avg((side_by_side.ends IS NOT NULL)::INTEGER) FILTER (overtaken.ends <= getvariable('as_of')) OVER same_price > 0.5;

CREATE VIEW periods AS
SELECT row, usable.customer, usable.starts, coalesce(side_by_side.ends, next_paid, usable.ends) AS ends, revenue, profile
FROM usable LEFT JOIN overtaken USING (row) LEFT JOIN side_by_side USING (row);
