-- `records` has a row for each row of the source. Its `reason` says why a row is ignored or excluded.
CREATE VIEW counted AS FROM records ANTI JOIN superseded USING (row);
CREATE VIEW usable AS FROM counted WHERE reason IS NULL;
