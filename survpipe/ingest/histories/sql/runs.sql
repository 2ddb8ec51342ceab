-- Renewals that change nothing become one longer period. This only makes the later steps' work smaller.
CREATE TABLE runs AS
WITH linked AS (
    SELECT
        *,
        row_number() OVER in_order AS place,
        coalesce(
            starts - lag(ends) OVER in_order BETWEEN 0 AND getvariable('bridge')
                AND starts < ends AND lag(starts) OVER in_order < lag(ends) OVER in_order
                AND revenue IS NOT DISTINCT FROM lag(revenue) OVER in_order AND profile = lag(profile) OVER in_order,
            false
        ) AS renews,
        lag(row) OVER in_order AS row_before,
        lag(ends) OVER in_order AS end_before,
        lead(row) OVER in_order IS NULL AS is_last
    FROM periods
    WINDOW in_order AS (PARTITION BY customer ORDER BY starts, row)
), edges AS (
    SELECT * FROM linked WHERE NOT renews OR is_last
)
-- A run stops just before the next edge, or on it if that is the customer's last renewal.
SELECT
    row, customer, starts, revenue, profile,
    coalesce(lead(if(renews, ends, end_before)) OVER in_order, ends) AS ends,
    coalesce(lead(if(renews, row, row_before)) OVER in_order, row) AS last_row,
    coalesce(lead(place + renews::INTEGER) OVER in_order - place, 1) AS periods
FROM edges
WINDOW in_order AS (PARTITION BY customer ORDER BY place)
QUALIFY NOT renews;
