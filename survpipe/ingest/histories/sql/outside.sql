-- Spells that lie outside the period on record are left out, with all of their rows.
-- Their reasons come next in the list: a start after as_of, and then an end before observed_from.
CREATE TABLE left_out AS
SELECT spell, customer, starts, ends, getvariable('next_reason') + (starts <= getvariable('as_of'))::INTEGER AS reason
FROM spells
WHERE starts > getvariable('as_of') OR (starts < getvariable('opening') AND ends <= getvariable('opening'));

CREATE TABLE outside AS
SELECT row, min(left_out.reason) AS reason
FROM usable JOIN left_out
    ON usable.customer = left_out.customer
    -- With visits, the spell's last row comes before the silence.
    AND usable.starts BETWEEN left_out.starts AND left_out.ends - getvariable('silence') + least(getvariable('bridge'), 0)
GROUP BY row;

DELETE FROM spells WHERE spell IN (SELECT spell FROM left_out);
