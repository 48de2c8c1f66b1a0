-- Stored source text and binaries.

-- Each distinct file once, however many sets, profiles and binaries use it. It goes with its last user.
CREATE TABLE contents (
    id INTEGER PRIMARY KEY,
    digest BLOB NOT NULL UNIQUE, -- XXH3-128 of the bytes.
    size INTEGER NOT NULL
);

CREATE TABLE content_chunks (
    content INTEGER NOT NULL,
    position INTEGER NOT NULL,
    data BLOB NOT NULL, -- One zstd frame of at most 4 MiB of the content.
    UNIQUE (content, position)
);

-- What one `sources add` kept, for the series that its selector matches.
CREATE TABLE source_sets (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    selector TEXT NOT NULL,
    digest BLOB NOT NULL, -- Of its files' paths and digests.
    added INTEGER NOT NULL
);

CREATE TABLE source_files (
    source_set INTEGER NOT NULL,
    path TEXT NOT NULL, -- Below the folder that was added.
    name TEXT NOT NULL, -- The path's last part.
    content INTEGER NOT NULL
);
CREATE INDEX source_files_by_name ON source_files (source_set, name); -- PostgreSQL:
-- PostgreSQL: CREATE INDEX source_files_by_set ON source_files (source_set);
-- PostgreSQL: CREATE INDEX source_files_by_name ON source_files USING hash (name);
CREATE INDEX source_files_by_content ON source_files (content);

-- Source text that came inside a profile.
CREATE TABLE profile_sources (
    profile INTEGER NOT NULL,
    path TEXT NOT NULL, -- As the profile's functions name it.
    content INTEGER NOT NULL, -- PostgreSQL: content INTEGER NOT NULL
    UNIQUE (profile, path) -- PostgreSQL:
);
-- PostgreSQL: CREATE INDEX profile_sources_by_profile ON profile_sources (profile);
CREATE INDEX profile_sources_by_content ON profile_sources (content);

-- ELF files. A stripped program and its debug file are two rows with one build id.
CREATE TABLE binaries (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    build_id TEXT NOT NULL, -- Lower-case hex; empty if the file has none.
    name TEXT NOT NULL,
    parts INTEGER NOT NULL, -- 1: code, 2: a full symbol table, 4: debug information.
    content INTEGER NOT NULL,
    added INTEGER NOT NULL, -- PostgreSQL: added INTEGER NOT NULL
    UNIQUE (content, name) -- PostgreSQL:
);
-- PostgreSQL: CREATE INDEX binaries_by_content ON binaries (content);
CREATE INDEX binaries_by_build_id ON binaries (build_id); -- PostgreSQL:
-- PostgreSQL: CREATE INDEX binaries_by_build_id ON binaries USING hash (build_id);
CREATE INDEX binaries_by_name ON binaries (name); -- PostgreSQL:
