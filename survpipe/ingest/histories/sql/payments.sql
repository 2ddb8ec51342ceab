-- A payment covers one interval. The customer's next payment replaces it, so that paying late doubles nothing,
-- unless that reaches no further and so renews nothing, like a monthly add-on to a yearly plan.
CREATE VIEW periods AS
SELECT
    row, customer, starts, revenue, profile,
    CASE
        WHEN max(ends) OVER next_day >= ends THEN least(ends, first_value(starts) OVER next_day)
        ELSE ends
    END AS ends
FROM usable
WINDOW next_day AS (PARTITION BY customer ORDER BY starts GROUPS BETWEEN 1 FOLLOWING AND 1 FOLLOWING);
