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

-- Pages that we could not get. One is settled when `pages` has it too.
CREATE TABLE unchecked (
    url TEXT PRIMARY KEY,
    cause TEXT NOT NULL,
    detail TEXT NOT NULL,
    failing_since REAL                  -- when a real request first failed
) WITHOUT ROWID;

-- A family is the metrics that share a judge, and one report's results in it are made together.
ALTER TABLE results ADD COLUMN family TEXT NOT NULL DEFAULT 'citations';
UPDATE results SET family = 'race' WHERE metric = 'race';
ALTER TABLE verdicts ADD COLUMN family TEXT NOT NULL DEFAULT 'citations';

-- The pages that results rest on, or had to do without, besides those in `verdicts`.
CREATE TABLE reads (
    agent TEXT NOT NULL,
    task TEXT NOT NULL,
    replicate INTEGER NOT NULL,
    family TEXT NOT NULL,
    cited TEXT NOT NULL,                -- the page for whose claims it was read, if any: an arXiv abstract
    url TEXT NOT NULL,
    PRIMARY KEY (agent, task, replicate, family, cited, url),
    FOREIGN KEY (agent, task) REFERENCES reports ON DELETE CASCADE
) WITHOUT ROWID;
CREATE INDEX reads_by_url ON reads (url);
INSERT INTO reads
SELECT DISTINCT agent, task, replicate, family, page,
    'https://arxiv.org/pdf/' || rtrim(substr(id, 1, instr(id || '?', '?') - 1), '/')
FROM (
    SELECT *, iif(page LIKE '%arxiv.org/abs/%', substr(page, instr(lower(page), '/abs/') + 5),
                  substr(page, instr(lower(page), '/arxiv.') + 7)) AS id
    FROM verdicts
    WHERE (page LIKE '%arxiv.org/abs/%' OR page LIKE '%doi.org/10.48550/arxiv.%')
        AND (reason LIKE 'Abstract only:%' OR reason LIKE 'Full paper:%')
);

-- Each method gains its `version`. Format 1's fast protocol for citations has been replaced, so it gets no hash.
UPDATE notes SET value = json_set(value, '$.version', CASE name || ' ' || json_extract(value, '$.protocol')
    WHEN 'method.race fast' THEN '71f4d9878842'
    WHEN 'method.race official' THEN '3a235be19f44'
    WHEN 'method.citations official' THEN 'a71723ee3cff'
    ELSE '0.1'
END)
WHERE name LIKE 'method.%' AND NOT coalesce(json_extract(value, '$.imported'), 0);
-- The next `run` computes these by the new formula.
UPDATE results SET fingerprint = '';

-- The notes are now the fields of one record, `Notes`.
INSERT INTO notes SELECT 'methods', json_group_object(substr(name, 8), json(value)) FROM notes WHERE name LIKE 'method.%';
DELETE FROM notes WHERE name LIKE 'method.%';
UPDATE notes SET name = 'benchmarks', value = json_object('drb', json(value)) WHERE name = 'path.benchmark';
UPDATE notes SET name = CASE name
    WHEN 'metrics.chosen' THEN 'metrics_chosen'
    WHEN 'path.tasks' THEN 'tasks_file'
    WHEN 'path.reference' THEN 'reference_file'
    ELSE name
END;

-- What --force adds to the cache keys of a report's calls. It outlasts the report's row, which an edit replaces.
CREATE TABLE draws (
    agent TEXT NOT NULL,
    task TEXT NOT NULL,
    family TEXT NOT NULL,               -- as attempts.purpose
    draw INTEGER NOT NULL,
    PRIMARY KEY (agent, task, family)
) WITHOUT ROWID;
INSERT INTO draws SELECT agent, task, 'race', race_draw FROM reports WHERE race_draw;
INSERT INTO draws SELECT agent, task, 'citations', citations_draw FROM reports WHERE citations_draw;
ALTER TABLE reports DROP COLUMN race_draw;
ALTER TABLE reports DROP COLUMN citations_draw;

-- The results that a family's results on the same report were made from.
CREATE TABLE needs (
    agent TEXT NOT NULL,
    task TEXT NOT NULL,
    replicate INTEGER NOT NULL,
    metric TEXT NOT NULL,
    family TEXT NOT NULL,               -- which read it
    PRIMARY KEY (agent, task, replicate, metric, family),
    FOREIGN KEY (agent, task) REFERENCES reports ON DELETE CASCADE
) WITHOUT ROWID;
-- However a result goes, those made from it are open again, even if the command does not name their metric.
CREATE TRIGGER result_reopened AFTER UPDATE OF unfinished ON results
WHEN old.unfinished IS NULL AND new.unfinished NOT NULL BEGIN
    UPDATE results SET unfinished = 'pending'
    WHERE (agent, task, replicate, family) IN (
        SELECT agent, task, replicate, family FROM needs
        WHERE (agent, task, replicate, metric) = (old.agent, old.task, old.replicate, old.metric));
END;
CREATE TRIGGER result_discarded AFTER DELETE ON results BEGIN
    UPDATE results SET unfinished = 'pending'
    WHERE (agent, task, replicate, family) IN (
        SELECT agent, task, replicate, family FROM needs
        WHERE (agent, task, replicate, metric) = (old.agent, old.task, old.replicate, old.metric));
END;

-- The pages whose text came with a report. One goes with the last report that brought it.
CREATE TABLE own_pages (
    agent TEXT NOT NULL,
    task TEXT NOT NULL,
    url TEXT NOT NULL,                  -- pages.url
    PRIMARY KEY (agent, task, url),
    FOREIGN KEY (agent, task) REFERENCES reports ON DELETE CASCADE
) WITHOUT ROWID;
CREATE INDEX own_pages_by_url ON own_pages (url);
CREATE TRIGGER own_page_dropped AFTER DELETE ON own_pages
WHEN NOT EXISTS (SELECT 1 FROM own_pages WHERE url = old.url) BEGIN
    DELETE FROM pages WHERE url = old.url;
END;

-- The state of each cited file under --sources when it was read.
CREATE TABLE source_files (
    url TEXT PRIMARY KEY,               -- pages.url
    stamp TEXT NOT NULL
) WITHOUT ROWID;

-- A task's checklist. Its hash and its groups' names stand apart, so that a list of tasks need not read it.
ALTER TABLE tasks ADD COLUMN checklist_digest TEXT NOT NULL DEFAULT '';
ALTER TABLE tasks ADD COLUMN checklist_groups TEXT NOT NULL DEFAULT '[]';
ALTER TABLE tasks ADD COLUMN checklist TEXT;    -- JSON

CREATE INDEX pages_by_link ON pages (link);

-- A random mark that changes with an agent's verdicts or the pages that they cite; that of '' with any page.
-- It tells which outputs are out of date without reading the two large tables.
CREATE TABLE revisions (
    agent TEXT PRIMARY KEY,
    mark INTEGER NOT NULL DEFAULT (random())
) WITHOUT ROWID;
INSERT INTO revisions (agent) SELECT agent FROM reports UNION SELECT '';
CREATE TRIGGER report_added AFTER INSERT ON reports
WHEN new.agent NOT IN (SELECT agent FROM revisions) BEGIN
    INSERT INTO revisions (agent) VALUES (new.agent);
END;
CREATE TRIGGER verdict_added AFTER INSERT ON verdicts BEGIN
    UPDATE revisions SET mark = random() WHERE agent = new.agent;
END;
CREATE TRIGGER verdict_changed AFTER UPDATE ON verdicts BEGIN
    UPDATE revisions SET mark = random() WHERE agent = old.agent;
END;
CREATE TRIGGER verdict_dropped AFTER DELETE ON verdicts BEGIN
    UPDATE revisions SET mark = random() WHERE agent = old.agent;
END;
CREATE TRIGGER page_added AFTER INSERT ON pages BEGIN
    UPDATE revisions SET mark = random()
    WHERE agent IN (SELECT agent FROM verdicts WHERE page = new.url UNION SELECT '');
END;
CREATE TRIGGER page_changed AFTER UPDATE ON pages BEGIN
    UPDATE revisions SET mark = random()
    WHERE agent IN (SELECT agent FROM verdicts WHERE page = old.url UNION SELECT '');
END;
CREATE TRIGGER page_dropped AFTER DELETE ON pages BEGIN
    UPDATE revisions SET mark = random()
    WHERE agent IN (SELECT agent FROM verdicts WHERE page = old.url UNION SELECT '');
END;
