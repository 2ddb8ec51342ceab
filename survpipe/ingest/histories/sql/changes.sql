-- A customer is older than the log unless a sign-up comes first, or an ignored kind of row that leads to one, such as
-- a trial. A kind that mostly follows the sign-up, such as a failed payment, says nothing.
-- Where the first payment is the only sign-up, older customers show as a crowd at the opening instead.
CREATE TABLE arrivals AS
WITH placed AS (
    SELECT *, min(place) FILTER (is_new) OVER (PARTITION BY customer) AS signup FROM sequence
), preludes AS (
    SELECT kind FROM placed WHERE reason IS NOT NULL
    GROUP BY kind HAVING coalesce(avg((place > signup)::INTEGER), 0) < 0.5 OR avg((place = 1)::INTEGER) > 0.8
)
SELECT customer, min(place) AS arrival FROM sequence
WHERE is_new OR (reason IS NOT NULL AND kind IN (FROM preludes))
GROUP BY customer;

-- Only an opening brings back a customer who has left. A blank changes nothing, and a level of 0 is a free plan.
CREATE TABLE states AS
WITH marked AS (
    SELECT
        *,
        row_number() OVER so_far = 1 AND coalesce(place < arrival, true)
            AND (told OR NOT getvariable('starts_by_paying')) AS is_older,
        count_if(told) OVER so_far AS stint,
        coalesce(last_value(CASE WHEN told THEN false WHEN opens THEN true END IGNORE NULLS) OVER so_far, true) AS runs,
        amount * coalesce(last_value(rate IGNORE NULLS) OVER so_far, 1)
            / coalesce(last_value(months IGNORE NULLS) OVER so_far, getvariable('usual_months')) AS price
    FROM sequence LEFT JOIN arrivals USING (customer)
    WHERE reason IS NULL
    WINDOW so_far AS (PARTITION BY customer, subscription ORDER BY place ROWS UNBOUNDED PRECEDING)
), levels AS (
    SELECT
        * EXCLUDE (revenue, ends),
        CASE
            WHEN getvariable('revenue_is') = 'level' THEN last_value(if(runs, price, NULL) IGNORE NULLS) OVER so_far
                * coalesce(last_value(if(runs, quantity, NULL) IGNORE NULLS) OVER so_far, 1)
            WHEN NOT bool_or(is_older AND runs) OVER this_stint
                THEN sum(price * coalesce(quantity, 1)) FILTER (runs) OVER this_stint
        END::DECIMAL(18, 6) AS revenue
    FROM marked
    WINDOW so_far AS (PARTITION BY customer, subscription ORDER BY place ROWS UNBOUNDED PRECEDING),
        this_stint AS (PARTITION BY customer, subscription, stint ORDER BY place ROWS UNBOUNDED PRECEDING)
)
SELECT
    row, customer, starts, revenue, profile, is_older, told,
    count(*) OVER (PARTITION BY customer) = 1 AS is_only,
    runs AND coalesce(revenue > 0, true) AS pays,
    NOT pays AND lag(runs AND coalesce(revenue > 0, true), 1, false) OVER in_order AS closes,
    lead(starts, 1, getvariable('never')) OVER in_order AS ends
FROM levels
WINDOW in_order AS (PARTITION BY customer, subscription ORDER BY place);

UPDATE records SET reason = if(is_older AND states.told, getvariable('never_seen'), getvariable('ignored'))
FROM states WHERE records.row = states.row AND NOT pays AND NOT closes;

-- In a log of amounts alone, a single 0 is an older customer's end, unless many who begin with 0 go on to pay.
CREATE VIEW older AS
WITH unpaid AS (FROM states WHERE NOT (getvariable('has_kinds') OR pays OR closes))
SELECT row FROM states WHERE is_older
UNION ALL
SELECT row FROM unpaid WHERE is_only AND (SELECT avg(is_only::INTEGER) FROM unpaid) > 0.7;

-- The rows from which a blank covariate may be filled. An ignored one counts only before a start, as a registration does.
CREATE VIEW donors AS
WITH marked AS (
    SELECT *, last_value(if(reason IS NULL, told, NULL) IGNORE NULLS) OVER so_far IS NOT false AS is_outside
    FROM sequence
    WINDOW so_far AS (PARTITION BY customer ORDER BY place ROWS UNBOUNDED PRECEDING)
)
SELECT row, row_number() OVER (PARTITION BY customer ORDER BY place) = 1 AS is_first
FROM marked WHERE NOT told AND (reason IS NULL OR is_outside) ORDER BY customer, place;

-- The row that ends a subscription covers no period, so nothing in it can become a covariate.
CREATE VIEW periods AS
SELECT row, customer, if(is_older, (SELECT min(starts) FROM counted), starts) AS starts, ends, revenue, profile
FROM states WHERE pays;
