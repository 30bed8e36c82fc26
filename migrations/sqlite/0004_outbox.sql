-- What the server still has to tell the outside world. A row is written with its cause, and deleted once delivered.

CREATE TABLE outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    project_id BIGINT NOT NULL REFERENCES projects,
    kind TEXT NOT NULL,
    subject TEXT NOT NULL,      -- a later message with the same project, kind and subject replaces this one
    lane TEXT NOT NULL,
    body TEXT NOT NULL,         -- JSON
    revision BIGINT NOT NULL,   -- rises with each replacement, so that one made during a delivery is not lost
    due_at BIGINT,              -- NULL once it has been given up
    tries BIGINT NOT NULL,      -- that failed in a row
    failing_since BIGINT,
    last_error TEXT,
    UNIQUE (project_id, kind, subject)
);
CREATE INDEX outbox_due ON outbox (due_at, id);

-- Lanes that are not free: a server is delivering in them, or their destination needs a rest.
CREATE TABLE outbox_lanes (
    lane TEXT PRIMARY KEY,
    holder TEXT,                -- NULL during a rest
    busy_until BIGINT NOT NULL
);
