-- A row of a log of changes opens a subscription, ends it, or only goes on with it, such as an upgrade.
-- An end that names a later day takes effect then, unless an opening takes it back in time. That need state no amount.
UPDATE records SET
    starts = coalesce(records.ends, records.starts),
    reason = if(reopens <= records.ends, getvariable('ignored'), NULL),
    amount = if(records.opens AND records.starts <= announced, nullif(records.amount, 0), records.amount)
FROM (
    SELECT
        row,
        min(starts) FILTER (opens) OVER (in_order ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) AS reopens,
        lag(ends) OVER in_order AS announced
    FROM usable
    WHERE told OR opens
    WINDOW in_order AS (PARTITION BY customer, subscription ORDER BY starts, clock, told, row)
) AS notices
WHERE records.row = notices.row;

-- Rows of one moment have no order that can be trusted. An opening beside an end then leaves things as they were:
-- it is a change of plan for a customer, and a sign-up that was taken back for anyone else. But after an ignored row
-- it may be a trial that ends as payment begins, which shows in that such customers often go on.
CREATE TABLE moments AS
WITH counts AS (
    SELECT
        customer, subscription, starts, clock,
        bool_or(opens) AND NOT bool_or(told) AS only_opens,
        CASE
            WHEN bool_or(told) THEN nullif(count_if(is_new) - count_if(told), 0) > 0
            WHEN bool_or(opens) THEN true
        END AS verdict,
        bool_or(told) AND verdict IS NULL AS is_tie
    FROM usable
    GROUP BY ALL
), ignored AS (
    SELECT customer, min(starts) AS since FROM counted WHERE reason = getvariable('ignored') GROUP BY customer
), states AS (
    SELECT
        *,
        coalesce(last_value(verdict IGNORE NULLS) OVER so_far, row_number() OVER so_far > 1) AS runs,
        coalesce(is_tie AND NOT runs AND since < starts, false) AS may_convert,
        NOT lead(only_opens, 1, true) OVER so_far AS goes_on
    FROM counts LEFT JOIN ignored USING (customer)
    WINDOW so_far AS (PARTITION BY customer, subscription ORDER BY starts, clock ROWS UNBOUNDED PRECEDING)
)
SELECT
    customer, subscription, starts, clock,
    runs OR (may_convert AND (SELECT avg(goes_on::INTEGER) > 0.1 FROM states WHERE may_convert)) AS stays
FROM states;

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
