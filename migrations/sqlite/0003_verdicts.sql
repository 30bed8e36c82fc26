-- Verdicts are worked out when asked for, so a late baseline or a new known issue changes them at once.

-- What changed from each complete branch run's baseline to it. Following `previous_id` tells since when a test has
-- failed or not executed, without opening the runs. `gfxboard-server reindex` rebuilds it.
CREATE TABLE run_steps (
    run_id INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    variant_id BIGINT NOT NULL,
    previous_id BIGINT,
    broke BLOB,                 -- each a set of test ids, or NULL for none
    lost BLOB,
    gone BLOB
);
CREATE INDEX run_steps_previous ON run_steps (previous_id);
CREATE INDEX run_steps_losses ON run_steps (variant_id) WHERE lost IS NOT NULL;

-- The earliest branch run of each project that showed each failure signature.
CREATE TABLE sightings (
    signature TEXT NOT NULL,
    project_id BIGINT NOT NULL REFERENCES projects,
    run_id BIGINT NOT NULL REFERENCES runs ON DELETE CASCADE,
    ran_at BIGINT NOT NULL,
    PRIMARY KEY (signature, project_id)
);
CREATE INDEX sightings_run ON sightings (run_id);

-- What maintainers have declared about a project: known issues, and where nothing is expected to execute.
CREATE TABLE declarations (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    project_id BIGINT NOT NULL REFERENCES projects,
    kind TEXT NOT NULL,
    body TEXT NOT NULL,         -- JSON
    made_by TEXT NOT NULL,
    made_at BIGINT NOT NULL,
    withdrawn_by TEXT,
    withdrawn_at BIGINT
);
CREATE INDEX declarations_project ON declarations (project_id, kind);

CREATE TABLE acceptances (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    variant_id BIGINT NOT NULL REFERENCES variants ON DELETE CASCADE,
    commit_id TEXT NOT NULL,    -- a pull request's head, so that it outlives the merge commit
    purpose TEXT NOT NULL,
    kind TEXT NOT NULL,
    names BLOB NOT NULL,
    reason TEXT NOT NULL,
    made_by TEXT NOT NULL,
    made_at BIGINT NOT NULL
);
CREATE INDEX acceptances_variant ON acceptances (variant_id, commit_id);
