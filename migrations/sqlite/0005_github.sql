-- What GitHub has told us of proposed changes, and what we have told it. A head changes only under its project's lock.

-- A commit that gets checks: the newest of a pull request, or a merge queue's.
CREATE TABLE github_heads (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    project_id BIGINT NOT NULL REFERENCES projects,
    commit_id TEXT NOT NULL,
    pr BIGINT,                  -- NULL in a merge queue
    proposal TEXT,              -- JSON: how to test it, once GitHub has been asked
    touched TEXT NOT NULL,      -- JSON
    inferred TEXT,              -- JSON: what history led us to expect, kept so that other changes cannot alter it
    approved_by TEXT,
    notice TEXT,
    retired BOOLEAN NOT NULL,
    active_at BIGINT NOT NULL,  -- its last run or job, from which the deadline for uploads counts
    UNIQUE (project_id, commit_id)
);
CREATE INDEX github_heads_active ON github_heads (project_id, active_at);

-- The open pull requests, as they were when GitHub was last asked.
CREATE TABLE github_pulls (
    project_id BIGINT NOT NULL REFERENCES projects,
    number BIGINT NOT NULL,
    head TEXT NOT NULL,
    base_branch TEXT NOT NULL,
    PRIMARY KEY (project_id, number)
);

-- The last write to each check or status.
CREATE TABLE github_checks (
    head_id BIGINT NOT NULL REFERENCES github_heads ON DELETE CASCADE,
    name TEXT NOT NULL,
    external_id TEXT NOT NULL,  -- ours, by which a check run is found if the answer to its creation was lost
    remote_id BIGINT,
    digest BLOB,                -- NULL while it is unknown whether the write arrived
    completed BOOLEAN NOT NULL,
    annotations BLOB,           -- a digest of those that it has
    PRIMARY KEY (head_id, name)
);

-- Recent webhooks that pressed a button, so that a redelivery does not press it again.
CREATE TABLE github_presses (
    delivery TEXT PRIMARY KEY,
    received_at BIGINT NOT NULL
);

-- The repository whose workflows may upload to a project with no stored secret. Unlike a name, an id is never reused.
CREATE TABLE github_oidc (
    project_id BIGINT PRIMARY KEY REFERENCES projects,
    repository_id BIGINT NOT NULL
);

-- JSON: for someone who signed in with GitHub, their login and their role in each project.
ALTER TABLE sessions ADD COLUMN member TEXT;

CREATE INDEX runs_head ON runs (project_id, COALESCE(head, commit_id)) WHERE purpose <> 'branch';
CREATE INDEX runs_pull_request ON runs (project_id, ran_at) WHERE purpose = 'pull_request';
CREATE INDEX jobs_by_commit ON jobs (project_id, commit_id);
CREATE INDEX jobs_by_pull_request ON jobs (project_id, pr);
