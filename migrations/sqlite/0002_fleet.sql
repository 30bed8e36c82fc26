-- Nodes, jobs and what starts them. A job and its leases change only under the lock of the job's project.

CREATE TABLE nodes (
    name TEXT PRIMARY KEY,
    token_id BIGINT NOT NULL REFERENCES tokens,
    session TEXT NOT NULL,      -- the latest daemon's
    version TEXT NOT NULL,
    abilities TEXT NOT NULL,    -- JSON, like the next three
    environment TEXT NOT NULL,
    gpus TEXT NOT NULL,
    holding TEXT NOT NULL,      -- the leases that its last heartbeat renewed, so that a heartbeat writes one row
    drained BOOLEAN NOT NULL,
    stopping BOOLEAN NOT NULL,
    seen_at BIGINT NOT NULL
);

CREATE TABLE gpu_events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    node TEXT NOT NULL REFERENCES nodes ON DELETE CASCADE,
    gpu TEXT NOT NULL,
    health TEXT NOT NULL,       -- JSON
    happened_at BIGINT NOT NULL
);
CREATE INDEX gpu_events_by_node ON gpu_events (node, id);

CREATE TABLE jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    project_id BIGINT NOT NULL REFERENCES projects,
    spec TEXT NOT NULL,         -- JSON
    digest BLOB NOT NULL,       -- of the spec, to find an equal job
    suite TEXT NOT NULL,        -- copies from the spec, to search by, like the next two
    commit_id TEXT NOT NULL,
    pr BIGINT,
    needs TEXT NOT NULL,        -- JSON: what it asks of a node
    priority TEXT NOT NULL,
    requested_by TEXT NOT NULL,
    state TEXT NOT NULL,
    revision BIGINT NOT NULL,   -- rises with each change, so that a server can tell cheaply that the queue has changed
    queued_at BIGINT NOT NULL,
    waiting_since BIGINT NOT NULL,
    shun TEXT,                  -- JSON: nodes that should leave it to others
    reserved_by TEXT,           -- the node that is keeping GPUs free for it
    reserved_until BIGINT,
    ended_at BIGINT,
    reason TEXT,                -- why it ended with no agent's result
    run_id BIGINT REFERENCES runs ON DELETE SET NULL
);
CREATE INDEX jobs_by_project ON jobs (project_id, id);
CREATE INDEX jobs_by_run ON jobs (run_id);
CREATE INDEX jobs_waiting ON jobs (project_id, id, revision) WHERE state = 'waiting';
CREATE UNIQUE INDEX jobs_live ON jobs (project_id, digest) WHERE ended_at IS NULL;

-- One node's try at one job.
CREATE TABLE leases (
    id TEXT PRIMARY KEY,
    job_id BIGINT NOT NULL REFERENCES jobs,
    number BIGINT NOT NULL,     -- from 1
    node TEXT NOT NULL,         -- a name, which outlives the node
    token_id BIGINT NOT NULL REFERENCES tokens,
    granted_at BIGINT NOT NULL,
    ending TEXT,                -- NULL while it is open
    message TEXT NOT NULL,
    suspects TEXT NOT NULL,     -- JSON
    UNIQUE (job_id, number)
);
CREATE UNIQUE INDEX leases_open ON leases (job_id) WHERE ending IS NULL;

-- The end of each try's log. It is here and not in memory so that any server can show it.
CREATE TABLE log_chunks (
    lease_id TEXT NOT NULL REFERENCES leases,
    start BIGINT NOT NULL,
    content BLOB NOT NULL,
    written_at BIGINT NOT NULL,
    PRIMARY KEY (lease_id, start)
);
CREATE INDEX log_chunks_by_age ON log_chunks (written_at);

CREATE TABLE plans (
    project_id BIGINT PRIMARY KEY REFERENCES projects,
    plan TEXT NOT NULL,         -- JSON
    polled_at BIGINT NOT NULL,  -- when a server last took the turn to ask the repository
    answered_at BIGINT NOT NULL,    -- the turn whose answer was last acted on
    night_at BIGINT NOT NULL,   -- when nightly runs were last queued
    trouble TEXT                -- what went wrong in the last poll
);

-- The commit that each watched branch was last seen at.
CREATE TABLE branch_tips (
    project_id BIGINT NOT NULL REFERENCES projects,
    branch TEXT NOT NULL,
    commit_id TEXT NOT NULL,
    PRIMARY KEY (project_id, branch)
);
