-- A hash of the key and address that a batch was submitted with. Empty for a batch of format 1.
ALTER TABLE batches ADD COLUMN account TEXT NOT NULL DEFAULT '';
