-- A subscription is paid for from its start to its end.
CREATE VIEW periods AS
WITH running AS (
    -- Where most running subscriptions have an end, that is only the end of a term.
    SELECT count(ends) <= count(*) / 2 AND NOT getvariable('backdated') AS ends_are_notice
    FROM usable
    WHERE ends IS NULL OR ends > getvariable('as_of')
)
SELECT
    row, customer, starts, revenue, profile,
    CASE
        -- Rows that are dated by their own start are bills, and each replaces the one before.
        WHEN next_start < coalesce(ends, getvariable('never')) THEN next_start
        WHEN ends <= getvariable('as_of') OR (ends IS NOT NULL AND (told OR ends_are_notice)) THEN ends
        ELSE getvariable('never')
    END AS ends
FROM (
    SELECT *, NULL::DATE AS next_start FROM usable WHERE NOT getvariable('are_bills')
    UNION ALL
    SELECT *, min(starts) OVER (PARTITION BY customer ORDER BY starts GROUPS BETWEEN 1 FOLLOWING AND 1 FOLLOWING)
    FROM (FROM usable WHERE getvariable('are_bills'))
), running;
