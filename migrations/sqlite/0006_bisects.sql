-- A bisection changes only under its project's lock.

CREATE TABLE bisects (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    project_id BIGINT NOT NULL REFERENCES projects,
    variant_id BIGINT NOT NULL REFERENCES variants,
    test TEXT NOT NULL,
    first_bad BIGINT NOT NULL,  -- the run in which the test began to fail
    requested_by TEXT,          -- NULL if it started by itself, which counts against the project's budget
    started_at BIGINT NOT NULL,
    ended_at BIGINT,
    state TEXT NOT NULL,
    progress TEXT NOT NULL      -- JSON: its ranges of commits, and each probe's result
);
CREATE INDEX bisects_by_project ON bisects (project_id, id);

-- The jobs whose results a running bisection has yet to take in.
CREATE TABLE bisect_jobs (
    bisect_id BIGINT NOT NULL REFERENCES bisects,
    job_id BIGINT NOT NULL REFERENCES jobs,
    PRIMARY KEY (bisect_id, job_id)
);
