-- A row that says "active" beside an end that has passed is not always a contradiction. It is an earlier period if a
-- later one follows, and still runs if its end is only the export's day, or is confirmed to be a last visit.
CREATE TABLE explained AS
WITH doubtful AS (
    SELECT
        row, ends,
        EXISTS (
            FROM records AS later
            WHERE later.customer = this.customer AND later.starts > this.starts AND later.starts >= this.ends - 1
                AND (later.reason IS NULL OR later.reason = this.reason)
        ) AS is_followed
    FROM records AS this
    WHERE reason = getvariable('end_has_passed')
)
SELECT row, ends, NOT is_followed AND (ends = getvariable('as_of') OR getvariable('status_wins')) AS still_runs
FROM doubtful
WHERE is_followed OR still_runs OR ends <= getvariable('opening');

UPDATE records SET reason = NULL, ends = if(still_runs, NULL, records.ends)
FROM explained WHERE records.row = explained.row;
