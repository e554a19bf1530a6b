-- A hash of the key and address that a batch was submitted with. Empty for a batch of format 1.
ALTER TABLE batches ADD COLUMN account TEXT NOT NULL DEFAULT '';

-- The models whose replies a report's results rest on, as the replies name them.
CREATE TABLE answerers (
    agent TEXT NOT NULL,
    task TEXT NOT NULL,
    purpose TEXT NOT NULL,              -- as in attempts
    model TEXT NOT NULL,
    PRIMARY KEY (agent, task, purpose, model),
    FOREIGN KEY (agent, task) REFERENCES reports ON DELETE CASCADE
) WITHOUT ROWID;
INSERT INTO answerers
SELECT DISTINCT agent, task, purpose, answered_by
FROM attempts JOIN reports USING (agent, task) JOIN notes ON name = 'method.' || purpose
WHERE answered_by > '' AND problem IS NULL AND model IN (
    json_extract(value, '$.judge.provider') || ':' || json_extract(value, '$.judge.name'),
    json_extract(value, '$.cleaner.provider') || ':' || json_extract(value, '$.cleaner.name')
);
