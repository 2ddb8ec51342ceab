-- A row of a log of changes opens a subscription, ends it, or only goes on with it, such as an upgrade.
-- Rows of one moment have no order that can be trusted. An opening beside an end then leaves things as they were:
-- it is a change of plan for a customer, and a sign-up that was taken back for anyone else.
CREATE TABLE moments AS
WITH counts AS (
    SELECT
        customer, subscription, starts, clock,
        CASE
            WHEN bool_or(told) THEN nullif(count_if(is_new) - count_if(told), 0) > 0
            WHEN bool_or(opens) THEN true
        END AS verdict
    FROM usable
    GROUP BY ALL
), states AS (
    SELECT *, last_value(verdict IGNORE NULLS) OVER so_far AS latest, row_number() OVER so_far AS place
    FROM counts
    WINDOW so_far AS (PARTITION BY customer, subscription ORDER BY starts, clock ROWS UNBOUNDED PRECEDING)
)
SELECT customer, subscription, starts, clock, coalesce(latest, place > 1) AS stays FROM states;

-- Every row in order, the ignored ones too. Among equals the file's order holds, backwards if the newest come first.
CREATE TABLE sequence AS
WITH file AS (
    SELECT if(sum(step) < 0, -1, 1) AS direction
    FROM (SELECT sign(starts - lag(starts) OVER (PARTITION BY customer ORDER BY row)) AS step FROM usable)
)
SELECT
    counted.*,
    row_number() OVER (
        PARTITION BY customer
        ORDER BY starts, clock, CASE WHEN told THEN if(stays, 0, 3) WHEN opens THEN 1 ELSE 2 END, direction * row
    ) AS place
FROM counted LEFT JOIN moments USING (customer, subscription, starts, clock), file
WHERE starts IS NOT NULL;

-- Only an opening brings back a customer who has left. A blank amount changes nothing, and a level of 0 is a free plan.
CREATE TABLE states AS
WITH marked AS (
    SELECT
        *,
        place = 1 AND NOT is_new AS is_older,  -- than the log
        count_if(told) OVER so_far AS stint,
        coalesce(last_value(CASE WHEN told THEN false WHEN opens THEN true END IGNORE NULLS) OVER so_far, true) AS runs
    FROM sequence
    WHERE reason IS NULL
    WINDOW so_far AS (PARTITION BY customer, subscription ORDER BY place ROWS UNBOUNDED PRECEDING)
), levels AS (
    SELECT
        * EXCLUDE (revenue),
        CASE
            WHEN getvariable('revenue_is') = 'level' THEN last_value(if(runs, revenue, NULL) IGNORE NULLS) OVER so_far
            WHEN NOT bool_or(is_older AND runs) OVER this_stint THEN sum(revenue) FILTER (runs) OVER this_stint
        END AS revenue
    FROM marked
    WINDOW so_far AS (PARTITION BY customer, subscription ORDER BY place ROWS UNBOUNDED PRECEDING),
        this_stint AS (PARTITION BY customer, subscription, stint ORDER BY place ROWS UNBOUNDED PRECEDING)
)
SELECT
    row, customer, starts, revenue, profile, is_older, told,
    runs AND coalesce(revenue > 0, true) AS pays,
    NOT pays AND lag(runs AND coalesce(revenue > 0, true), 1, false) OVER in_order AS closes,
    lead(starts, 1, getvariable('never')) OVER in_order AS ends
FROM levels
WINDOW in_order AS (PARTITION BY customer, subscription ORDER BY place);

UPDATE records SET reason = if(is_older AND states.told, getvariable('never_seen'), getvariable('ignored'))
FROM states WHERE records.row = states.row AND NOT pays AND NOT closes;

-- The row that ends a subscription covers no period, so nothing in it can become a covariate.
CREATE VIEW periods AS
SELECT row, customer, if(is_older, (SELECT min(starts) FROM counted), starts) AS starts, ends, revenue, profile
FROM states WHERE pays;
