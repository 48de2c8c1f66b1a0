-- Series, spaces, profiles and their samples. docs/schema.md describes the columns and the packed blocks.
--
-- These files are SQLite's. store/postgres/dialect.h says how the other engine reads them. Its B-trees take no key of
-- more than 2,700 bytes, so there an index on text is a hash index, or is left out.

CREATE TABLE series (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    service TEXT NOT NULL,
    labels BLOB NOT NULL UNIQUE -- PostgreSQL: labels BLOB NOT NULL, EXCLUDE USING hash (labels WITH =)
);

CREATE TABLE headers (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    digest BLOB NOT NULL UNIQUE,
    block BLOB NOT NULL
);

-- Each count is the id that the next entry will get. Id 0 is the blank entry, which is not stored.
CREATE TABLE spaces (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    service TEXT NOT NULL,
    opened INTEGER NOT NULL,
    is_sealed INTEGER NOT NULL DEFAULT 0,
    is_outline INTEGER NOT NULL DEFAULT 0,
    mappings INTEGER NOT NULL DEFAULT 1,
    functions INTEGER NOT NULL DEFAULT 1,
    locations INTEGER NOT NULL DEFAULT 1,
    scopes INTEGER NOT NULL DEFAULT 1,
    label_sets INTEGER NOT NULL DEFAULT 1
);
CREATE INDEX outline_spaces ON spaces (service) WHERE is_outline = 1; -- PostgreSQL:
CREATE UNIQUE INDEX open_spaces ON spaces (service) WHERE is_sealed = 0; -- PostgreSQL:
-- PostgreSQL: CREATE INDEX outline_spaces ON spaces USING hash (service) WHERE is_outline = 1;
-- PostgreSQL: ALTER TABLE spaces ADD CONSTRAINT open_spaces EXCLUDE USING hash (service WITH =) WHERE (is_sealed = 0);

CREATE TABLE mappings (
    space INTEGER NOT NULL REFERENCES spaces ON DELETE CASCADE,
    id INTEGER NOT NULL,
    file TEXT NOT NULL,
    build_id TEXT NOT NULL,
    memory_start INTEGER NOT NULL,
    memory_limit INTEGER NOT NULL,
    file_offset INTEGER NOT NULL,
    flags INTEGER NOT NULL,
    checksum INTEGER NOT NULL,
    PRIMARY KEY (space, id)
) WITHOUT ROWID;

-- system_name is NULL where it equals name.
CREATE TABLE functions (
    space INTEGER NOT NULL REFERENCES spaces ON DELETE CASCADE,
    id INTEGER NOT NULL,
    name TEXT NOT NULL,
    system_name TEXT,
    file TEXT NOT NULL,
    start_line INTEGER NOT NULL,
    checksum INTEGER NOT NULL,
    PRIMARY KEY (space, id)
) WITHOUT ROWID;

-- A row of the next three tables holds a chunk of consecutive entries.
CREATE TABLE locations (
    space INTEGER NOT NULL REFERENCES spaces ON DELETE CASCADE,
    first_id INTEGER NOT NULL,
    block BLOB NOT NULL,
    PRIMARY KEY (space, first_id)
);

CREATE TABLE scopes (
    space INTEGER NOT NULL REFERENCES spaces ON DELETE CASCADE,
    first_id INTEGER NOT NULL,
    block BLOB NOT NULL,
    PRIMARY KEY (space, first_id)
);

CREATE TABLE label_sets (
    space INTEGER NOT NULL REFERENCES spaces ON DELETE CASCADE,
    first_id INTEGER NOT NULL,
    block BLOB NOT NULL,
    PRIMARY KEY (space, first_id)
);

-- The profiles that share a series, a space and a header. The last four columns schedule the upkeep of rollups.
-- Each profile changes its track, which PostgreSQL does cheaply only if no foreign key or index is concerned.
CREATE TABLE tracks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    series INTEGER NOT NULL REFERENCES series, -- PostgreSQL: series INTEGER NOT NULL,
    space INTEGER NOT NULL REFERENCES spaces, -- PostgreSQL: space INTEGER NOT NULL,
    header INTEGER NOT NULL REFERENCES headers, -- PostgreSQL: header INTEGER NOT NULL,
    outline INTEGER REFERENCES spaces, -- PostgreSQL: outline INTEGER,
    profiles INTEGER NOT NULL DEFAULT 0,
    first_time INTEGER NOT NULL,
    last_time INTEGER NOT NULL,
    changes INTEGER NOT NULL DEFAULT 0,
    first_change INTEGER,
    last_change INTEGER,
    credit INTEGER NOT NULL DEFAULT 0,
    -- PostgreSQL: is_due boolean GENERATED ALWAYS AS (changes >= 16) STORED,
    UNIQUE (series, space, header)
); -- PostgreSQL: ) WITH (fillfactor = 30);
CREATE INDEX tracks_by_space ON tracks (space);
CREATE INDEX tracks_by_outline ON tracks (outline) WHERE outline IS NOT NULL;
CREATE INDEX tracks_by_header ON tracks (header);
CREATE INDEX tracks_by_changes ON tracks (changes); -- PostgreSQL: CREATE INDEX due_tracks ON tracks (id) WHERE is_due;

CREATE TABLE profiles (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    series INTEGER NOT NULL,
    space INTEGER NOT NULL,
    track INTEGER NOT NULL REFERENCES tracks, -- PostgreSQL: track INTEGER NOT NULL,
    time INTEGER NOT NULL,
    duration INTEGER NOT NULL,
    work INTEGER NOT NULL,
    format TEXT NOT NULL,
    sample_count INTEGER NOT NULL,
    digest_high INTEGER NOT NULL,
    digest_low INTEGER NOT NULL,
    totals BLOB NOT NULL,
    checksum INTEGER NOT NULL
);
CREATE INDEX profiles_by_time ON profiles (track, time);
CREATE INDEX profiles_by_age ON profiles (time); -- PostgreSQL: CREATE INDEX profiles_by_age ON profiles (time, id);
CREATE INDEX profiles_by_digest ON profiles (series, digest_high);

CREATE TABLE samples (
    space INTEGER NOT NULL,
    profile INTEGER NOT NULL,
    block BLOB NOT NULL,
    summaries BLOB,
    PRIMARY KEY (space, profile)
);

-- A rollup holds exactly the profiles of its track that start from first_time to last_time. Its space is that of
-- the track, or of the track's outlines.
CREATE TABLE rollups (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    space INTEGER NOT NULL,
    track INTEGER NOT NULL,
    width INTEGER NOT NULL,
    first_time INTEGER NOT NULL,
    last_time INTEGER NOT NULL,
    facts BLOB NOT NULL,
    block BLOB NOT NULL,
    UNIQUE (space, track, width, first_time)
);

-- Blocks are compressed already, and one that fits in a page is read fastest from its row.
-- PostgreSQL: ALTER TABLE locations ALTER block SET STORAGE EXTERNAL;
-- PostgreSQL: ALTER TABLE scopes ALTER block SET STORAGE EXTERNAL;
-- PostgreSQL: ALTER TABLE samples ALTER block SET STORAGE EXTERNAL, SET (toast_tuple_target = 8160);
-- PostgreSQL: ALTER TABLE rollups ALTER block SET STORAGE EXTERNAL, SET (toast_tuple_target = 8160);
