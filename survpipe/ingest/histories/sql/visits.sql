-- The days on which each spell's customer was seen, as far as they are known. Spells are numbered from 0.
CREATE TABLE visits AS
SELECT DISTINCT place AS spell, usable.starts AS day
FROM usable ASOF JOIN (SELECT *, row_number() OVER (ORDER BY spell) - 1 AS place FROM spells) AS numbered
    ON usable.customer = numbered.customer AND usable.starts >= numbered.starts
WHERE usable.starts <= getvariable('as_of');
