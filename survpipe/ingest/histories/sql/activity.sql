-- A visit covers its own day. The silence after it is bridged, or added to the spell's end, in spells.sql.
CREATE VIEW periods AS
SELECT row, customer, starts, starts + 1 AS ends, revenue, profile FROM usable;
