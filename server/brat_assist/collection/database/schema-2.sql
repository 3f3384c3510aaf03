-- What format 2 adds to schema-1.sql.

-- Each annotator's edits, for undo and redo.
CREATE TABLE steps (
    id       INTEGER PRIMARY KEY,
    document TEXT NOT NULL,
    user     TEXT NOT NULL,
    undone   INTEGER NOT NULL,
    version  TEXT NOT NULL,  -- of the document just before the step was last made, undone or redone
    summary  TEXT NOT NULL,
    packed   TEXT NOT NULL   -- the change: JSON, zlib, then base 64
);
CREATE INDEX steps_by_document ON steps (document, user);
CREATE INDEX steps_by_user ON steps (user);

-- The number that the review panel shows for each chain, as JSON, by the ids of its spans.
CREATE TABLE chain_numbers (
    document TEXT PRIMARY KEY,
    numbers  TEXT NOT NULL
);

-- The highest id number that the review panel has given out in each document.
CREATE TABLE last_ids (
    document TEXT PRIMARY KEY,
    last_id  INTEGER NOT NULL
);

-- Every document is examined and counted anew, which also brings its stamp to format 2.
ALTER TABLE documents ADD COLUMN offered TEXT NOT NULL DEFAULT '';
UPDATE documents SET signature = 'format 1', counted = 0 WHERE signature != '';
ALTER TABLE documents ADD COLUMN part TEXT NOT NULL DEFAULT '';
ALTER TABLE parts ADD COLUMN length INTEGER;  -- in characters. Earlier lists do not give it
UPDATE documents SET counted = 0;
DELETE FROM facts;
DELETE FROM totals;
DELETE FROM pairs;
ALTER TABLE pairs ADD COLUMN text TEXT NOT NULL DEFAULT '';
CREATE INDEX pairs_by_text ON pairs (text);
ALTER TABLE measures ADD COLUMN patent REAL NOT NULL DEFAULT 0;  -- how much of a patent's description it is
ALTER TABLE measures ADD COLUMN cited INTEGER NOT NULL DEFAULT 0;  -- its number of citations

-- A prediction is made for the layers that the document was annotated for.
DELETE FROM predictions;
ALTER TABLE predictions ADD COLUMN layers TEXT NOT NULL DEFAULT '';

-- A claim says who holds a document: how they came to, and until when. An edited one is its first editor's.
ALTER TABLE claims ADD COLUMN how TEXT NOT NULL DEFAULT 'taken';
ALTER TABLE claims ADD COLUMN until REAL NOT NULL DEFAULT 0;
UPDATE claims SET until = at + 12 * 3600;
REPLACE INTO claims
    SELECT document, user, min(at), 'begun', 1e18 FROM actions WHERE action != 'getDocument' GROUP BY document;
CREATE INDEX claims_by_user ON claims (user, how);

-- The documents that each annotator has passed over, which go to the back of their queue.
CREATE TABLE skips (
    document TEXT NOT NULL,
    user     TEXT NOT NULL,
    at       REAL NOT NULL,
    PRIMARY KEY (user, document)
);
