-- Compiler graphs. docs/compiler-graphs.md describes the columns and the packed terms.

CREATE TABLE dumps (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    time INTEGER NOT NULL,
    digest BLOB UNIQUE, -- Of its bytes, labels and stated time. NULL until its stream has ended.
    cut_after BLOB      -- If the stream ended early: the digest of its last graph.
);
CREATE INDEX dumps_by_time ON dumps (time);
CREATE INDEX dumps_by_cut ON dumps (cut_after) WHERE cut_after IS NOT NULL;

CREATE TABLE dump_labels (
    dump INTEGER NOT NULL REFERENCES dumps ON DELETE CASCADE,
    key TEXT NOT NULL,
    value TEXT NOT NULL, -- PostgreSQL: value TEXT NOT NULL
    PRIMARY KEY (dump, key) -- PostgreSQL:
) WITHOUT ROWID;
-- PostgreSQL: CREATE INDEX dump_labels_by_dump ON dump_labels (dump);

CREATE TABLE dump_terms (
    dump INTEGER NOT NULL REFERENCES dumps ON DELETE CASCADE,
    volume INTEGER NOT NULL,
    first INTEGER NOT NULL, -- The id of the block's first term.
    block BLOB NOT NULL,
    UNIQUE (dump, volume, first)
);

-- In the next three tables, a position counts a dump's rows from 0, and a parent is the position of a group.
CREATE TABLE dump_property_lists (
    dump INTEGER NOT NULL REFERENCES dumps ON DELETE CASCADE,
    position INTEGER NOT NULL,
    volume INTEGER NOT NULL,
    term INTEGER NOT NULL,
    PRIMARY KEY (dump, position)
) WITHOUT ROWID;

CREATE TABLE graph_groups (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    dump INTEGER NOT NULL REFERENCES dumps ON DELETE CASCADE,
    position INTEGER NOT NULL,
    volume INTEGER NOT NULL,
    term INTEGER NOT NULL,
    parent INTEGER,
    name TEXT NOT NULL,
    method TEXT NOT NULL,
    UNIQUE (dump, position)
);

CREATE TABLE graphs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    dump INTEGER NOT NULL REFERENCES dumps ON DELETE CASCADE,
    position INTEGER NOT NULL,
    volume INTEGER NOT NULL,
    term INTEGER NOT NULL,
    parent INTEGER,
    name TEXT NOT NULL,
    number INTEGER NOT NULL,
    previous INTEGER, -- The position of the phase before.
    nodes INTEGER NOT NULL,
    edges INTEGER NOT NULL,
    blocks INTEGER NOT NULL,
    is_duplicate INTEGER NOT NULL,
    digest BLOB NOT NULL, -- As that of a dump, up to the end of this graph.
    UNIQUE (dump, position)
);
CREATE INDEX graphs_by_digest ON graphs (digest);
