-- A snapshot holds until the file's next one. A row that says the customer has gone ends the spell on its own day.
CREATE VIEW periods AS
WITH days AS (
    SELECT starts, lead(starts, 1, getvariable('never')) OVER (ORDER BY starts) AS next_day
    FROM (SELECT DISTINCT starts FROM usable WHERE starts <= getvariable('as_of'))
), status AS (
    -- A status that never changes for any customer says what became of them, and not when.
    SELECT count(*) > 0 AS changes
    FROM (SELECT customer FROM usable GROUP BY customer HAVING bool_or(told) AND NOT bool_and(told))
), marked AS (
    SELECT usable.*, next_day, told AND changes AS gone FROM usable JOIN days USING (starts), status
)
SELECT row, customer, starts, next_day AS ends, revenue, profile FROM marked WHERE NOT gone
UNION ALL
SELECT row, customer, starts, starts AS ends, revenue, profile FROM marked AS this
WHERE gone AND EXISTS (FROM marked WHERE NOT gone AND customer = this.customer AND next_day = this.starts);
