-- A spell is cut on each day when a period starts or ends. A piece has the sum of the revenue in force, and the
-- covariates of the row with most revenue. Where nothing is in force, in a bridged gap, the piece before goes on.
CREATE TABLE pieces AS
WITH several AS (
    SELECT * FROM joined SEMI JOIN (FROM spells WHERE runs > 1) USING (spell)
), marks AS (
    SELECT spell, starts AS day, true AS opens FROM several
    UNION ALL
    SELECT spell, ends, false FROM several
), days AS (
    SELECT
        spell, day,
        row_number() OVER in_order AS place,
        -- An export may give a period's last day as its end. Nothing changes between that and the next day.
        bool_or(opens) OR NOT coalesce(lead(day) OVER in_order = day + 1 AND lead(bool_or(opens)) OVER in_order, false)
            AS is_cut
    FROM marks
    GROUP BY spell, day
    WINDOW in_order AS (PARTITION BY spell ORDER BY day)
), in_force AS (
    SELECT
        several.spell, row, revenue, starts, starts < ends AS lasts,
        unnest(range(opening.place, greatest(closing.place, opening.place + 1))) AS place
    FROM several
    JOIN days AS opening ON opening.spell = several.spell AND opening.day = starts
    JOIN days AS closing ON closing.spell = several.spell AND closing.day = ends
)
SELECT
    spell, day,
    arg_max(row, (lasts, coalesce(revenue, 0), starts, -row)) AS row,
    if(bool_or(lasts), sum(revenue) FILTER (lasts), max(revenue)) AS revenue
FROM in_force JOIN days USING (spell, place)
WHERE is_cut AND day <= getvariable('as_of')
GROUP BY spell, day
UNION ALL
SELECT spell, starts, row, revenue FROM joined SEMI JOIN (FROM spells WHERE runs = 1) USING (spell);
