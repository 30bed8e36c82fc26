CREATE TABLE destinations (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    project_id BIGINT NOT NULL REFERENCES projects,
    format TEXT NOT NULL,
    url TEXT NOT NULL,          -- a secret, like the next, which the server needs whole and so cannot hash
    signing_key TEXT NOT NULL,
    route TEXT NOT NULL,        -- JSON
    origin TEXT NOT NULL,       -- how its maker reached the server, for links where there is no public URL
    made_by TEXT NOT NULL,
    made_at BIGINT NOT NULL
);
CREATE INDEX destinations_by_project ON destinations (project_id);

-- One cause of trouble on one branch. It changes only under its project's lock.
CREATE TABLE incidents (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    project_id BIGINT NOT NULL REFERENCES projects,
    branch TEXT NOT NULL,
    body TEXT NOT NULL,         -- JSON: its cause, and what is still amiss on each variant
    closed_position BIGINT,     -- of the commit that ended it, so that a slower arch's earlier run can still join it
    closed_at BIGINT
);
CREATE INDEX incidents_by_branch ON incidents (project_id, branch, closed_position);

-- What each destination has been told, so that it is told once.
CREATE TABLE notices (
    destination_id BIGINT NOT NULL REFERENCES destinations ON DELETE CASCADE,
    topic TEXT NOT NULL,
    incident_id BIGINT REFERENCES incidents ON DELETE CASCADE,
    is_written BOOLEAN NOT NULL,    -- whether its text has been composed, so that later news needs another message
    queued_at BIGINT NOT NULL,
    PRIMARY KEY (destination_id, topic)
);
CREATE INDEX notices_by_incident ON notices (incident_id);
