-- An invoice states the period that it pays for.
CREATE VIEW periods AS
SELECT row, customer, starts, ends, revenue, profile FROM usable;
