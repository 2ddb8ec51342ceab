-- In a log of changes, the rows that end a subscription belong to its spell, and the last says how the spell ended.
UPDATE spells SET periods = periods + closings.rows, last_row = coalesce(closings.row, last_row)
FROM (
    SELECT spell, count(*) AS rows, max(row) FILTER (states.starts = spells.ends) AS row
    FROM states JOIN spells ON states.customer = spells.customer AND states.starts BETWEEN spells.starts AND spells.ends
    WHERE closes
    GROUP BY spell
) AS closings
WHERE spells.spell = closings.spell;
