-- A cache of what the files say, and the history that they cannot hold.

CREATE TABLE documents (
    name      TEXT PRIMARY KEY,
    state     TEXT NOT NULL,
    problem   TEXT,
    round     INTEGER,
    note      TEXT NOT NULL,
    blind     INTEGER NOT NULL,
    size      INTEGER NOT NULL,
    spans     INTEGER NOT NULL,
    chains    INTEGER NOT NULL,
    text      TEXT NOT NULL,
    content   TEXT NOT NULL,
    basis     TEXT NOT NULL,
    since     REAL NOT NULL,
    signature TEXT NOT NULL,
    counted   INTEGER NOT NULL DEFAULT 0,  -- whether the reports have taken in this version
    gone      INTEGER NOT NULL DEFAULT 0  -- kept, so that it can be recognised if it turns up elsewhere
);
CREATE INDEX documents_to_count ON documents (name) WHERE counted = 0;
CREATE INDEX finished_by_time ON documents (since, gone, name) WHERE state = 'finished';
CREATE INDEX documents_with_problems ON documents (gone, name) WHERE problem IS NOT NULL;
CREATE INDEX documents_by_text ON documents (text);
CREATE INDEX documents_by_state ON documents (gone, state, name);

CREATE TABLE publications (
    document TEXT NOT NULL,
    at       REAL NOT NULL,
    round    INTEGER NOT NULL,
    way      TEXT NOT NULL,
    last_id  INTEGER NOT NULL,
    lines    TEXT NOT NULL
);
CREATE INDEX publications_by_document ON publications (document);

-- Openings and edits. The source is 'door' or 'log', and one action may be here from both.
CREATE TABLE actions (
    document TEXT NOT NULL,
    at       REAL NOT NULL,
    user     TEXT NOT NULL,
    action   TEXT NOT NULL,
    source   TEXT NOT NULL
);
CREATE INDEX actions_by_document ON actions (document);

-- How far each of brat's log files has been read.
CREATE TABLE logs (
    key       TEXT PRIMARY KEY,
    offset    INTEGER NOT NULL,
    signature TEXT NOT NULL
);

-- What each round's models make of the test documents, by the digest of their text.
CREATE TABLE predictions (
    round     INTEGER NOT NULL,
    suggester TEXT NOT NULL,
    text      TEXT NOT NULL,
    version   TEXT NOT NULL,
    markup    TEXT NOT NULL,
    PRIMARY KEY (round, suggester, text)
);

-- Earlier versions of the files that people have worked on: zlib, then base 64.
CREATE TABLE versions (
    document TEXT NOT NULL,
    number   INTEGER NOT NULL,
    at       REAL NOT NULL,
    content  TEXT NOT NULL,
    basis    TEXT NOT NULL,
    packed   TEXT NOT NULL,
    PRIMARY KEY (document, number)
);

-- Who was handed which document by the queue.
CREATE TABLE claims (
    document TEXT PRIMARY KEY,
    user     TEXT NOT NULL,
    at       REAL NOT NULL
);

-- A copy of the lists of imported sources, and which version of each list was copied.
CREATE TABLE sources (
    key    TEXT PRIMARY KEY,
    source TEXT NOT NULL,
    name   TEXT NOT NULL,
    title  TEXT NOT NULL,
    date   TEXT NOT NULL
);
CREATE TABLE parts (
    name     TEXT PRIMARY KEY,
    text     TEXT NOT NULL,
    section  TEXT NOT NULL,
    position INTEGER NOT NULL,
    count    INTEGER NOT NULL,
    key      TEXT NOT NULL
);
CREATE INDEX parts_by_text ON parts (text);
CREATE INDEX parts_by_key ON parts (key);
CREATE TABLE lists (
    folder    TEXT PRIMARY KEY,
    signature TEXT NOT NULL
);

-- From here on, all is worked out from the files and the actions, so that reports need not read them.

-- What each document or pair of copies adds to the totals, and the totals. A fact is a JSON list.
CREATE TABLE facts (
    owner  TEXT PRIMARY KEY,
    counts TEXT NOT NULL
);
CREATE TABLE totals (
    fact  TEXT PRIMARY KEY,
    value REAL NOT NULL
);

CREATE TABLE measures (
    document  TEXT PRIMARY KEY,
    folder    TEXT NOT NULL,
    source    TEXT NOT NULL,
    finished  INTEGER NOT NULL,
    help      TEXT NOT NULL,     -- 'assisted', 'blind', 'adjudicated', or '' for a document with no stamp
    citations INTEGER NOT NULL,  -- whether its stamp names that layer or, with no stamp, it has a citation
    words     INTEGER NOT NULL,
    lessons   REAL NOT NULL      -- what the model can expect to learn from a minute of reading it
);

CREATE TABLE spans (
    id       INTEGER PRIMARY KEY,
    document TEXT NOT NULL,
    source   TEXT NOT NULL,
    finished INTEGER NOT NULL,
    type     TEXT NOT NULL,
    start    INTEGER NOT NULL,
    end      INTEGER NOT NULL,
    text     TEXT NOT NULL,
    work     TEXT                -- in finished documents only
);
CREATE INDEX spans_by_document ON spans (document);
CREATE INDEX spans_by_work ON spans (work, source) WHERE work IS NOT NULL;
CREATE VIRTUAL TABLE span_words USING fts5 (text, content = spans, content_rowid = id);
CREATE TRIGGER span_added AFTER INSERT ON spans BEGIN
    INSERT INTO span_words (rowid, text) VALUES (new.id, new.text);
END;
CREATE TRIGGER span_removed AFTER DELETE ON spans BEGIN
    INSERT INTO span_words (span_words, rowid, text) VALUES ('delete', old.id, old.text);
END;

CREATE TABLE works (
    work    TEXT PRIMARY KEY,
    sources INTEGER NOT NULL,
    span    INTEGER NOT NULL     -- one citation of it
);
CREATE INDEX works_by_sources ON works (sources DESC, work);

CREATE TABLE pairs (
    original    TEXT PRIMARY KEY,
    first       TEXT NOT NULL,
    second      TEXT NOT NULL,
    state       TEXT NOT NULL,
    differences INTEGER
);

-- From brat's log, by the local day.
CREATE TABLE effort (
    user     TEXT NOT NULL,
    day      TEXT NOT NULL,
    document TEXT NOT NULL,
    edits    INTEGER NOT NULL,
    seconds  REAL NOT NULL,
    PRIMARY KEY (user, day, document)
) WITHOUT ROWID;
CREATE INDEX effort_by_document ON effort (document, seconds);
CREATE INDEX actions_by_user ON actions (user, at) WHERE source = 'log';
