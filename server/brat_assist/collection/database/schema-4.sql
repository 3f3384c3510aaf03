-- What format 4 changes.

-- The spans that people have deleted or moved, which no bulk command marks again.
CREATE TABLE rejections (
    document TEXT NOT NULL,
    start    INTEGER NOT NULL,
    end      INTEGER NOT NULL,
    type     TEXT NOT NULL,
    PRIMARY KEY (document, start, end, type)
) WITHOUT ROWID;

CREATE INDEX sources_by_words ON sources (source);

-- A digest of a document's words, by which finished copies are found and counted once.
ALTER TABLE measures ADD COLUMN words_digest TEXT NOT NULL DEFAULT '';
CREATE INDEX measures_by_words ON measures (words_digest) WHERE words_digest != '';

-- Every document is examined anew, which brings its stamp to format 3, and counted anew.
UPDATE documents SET signature = 'format 3' WHERE signature != '';
UPDATE documents SET counted = 0;
