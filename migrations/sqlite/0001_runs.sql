-- Keep in step with migrations/postgres. Times are microseconds since 1970, and every blob starts with its format's
-- version. AUTOINCREMENT keeps the id of a deleted row from naming another in caches and links.

-- Its one row.
CREATE TABLE installation (
    id TEXT NOT NULL,           -- names its folder in the object store, so that it never touches another's files
    object_store TEXT,          -- a URL, or NULL for the data folder
    has_objects BOOLEAN NOT NULL,   -- whether that folder has been made
    suites_folder TEXT,         -- the definitions that the last server to start was given
    expired_at BIGINT NOT NULL  -- when a server last took the turn to expire old data
);
INSERT INTO installation VALUES (lower(hex(randomblob(16))), NULL, FALSE, NULL, 0);

CREATE TABLE projects (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    repo TEXT,
    github TEXT,                -- OWNER/REPO
    default_branch TEXT,        -- NULL leaves the choice to the server
    likeliest_branch TEXT,      -- that choice, among its branches
    public BOOLEAN NOT NULL,
    simulated BOOLEAN NOT NULL
);

-- Secrets are stored only as their SHA-256.
CREATE TABLE tokens (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    hash BLOB NOT NULL UNIQUE,
    name TEXT NOT NULL,
    role TEXT NOT NULL,
    project_id BIGINT REFERENCES projects,      -- NULL for every project
    pull_requests_only BOOLEAN NOT NULL,
    created_at BIGINT NOT NULL,
    revoked_at BIGINT
);

CREATE TABLE sign_in_links (
    hash BLOB PRIMARY KEY,
    expires_at BIGINT NOT NULL,
    used_at BIGINT
);

CREATE TABLE sessions (
    hash BLOB PRIMARY KEY,
    token_id BIGINT REFERENCES tokens,          -- NULL for the operator, who came by a sign-in link
    expires_at BIGINT NOT NULL
);

CREATE TABLE branches (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    project_id BIGINT NOT NULL REFERENCES projects,
    name TEXT NOT NULL,
    UNIQUE (project_id, name)
);

CREATE TABLE commits (
    project_id BIGINT NOT NULL REFERENCES projects,
    id TEXT NOT NULL,
    parent TEXT,                -- the first parent, once a client has named it
    committed_at BIGINT,
    position BIGINT NOT NULL,   -- greater than the parent's; otherwise the commit or arrival time
    branch TEXT NOT NULL,       -- the first that was known to hold it
    PRIMARY KEY (project_id, id)
);
CREATE INDEX commits_parent ON commits (project_id, parent);
CREATE INDEX commits_position ON commits (project_id, position);

CREATE TABLE suites (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    project_id BIGINT NOT NULL REFERENCES projects,
    name TEXT NOT NULL,
    UNIQUE (project_id, name)
);

-- A suite's dictionary of test names, which only grows. A name's id is its place in it.
CREATE TABLE name_chunks (
    suite_id BIGINT NOT NULL REFERENCES suites ON DELETE CASCADE,
    first_test BIGINT NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (suite_id, first_test)
);

CREATE TABLE variants (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    suite_id BIGINT NOT NULL REFERENCES suites,
    arch TEXT NOT NULL,
    tags TEXT NOT NULL,         -- a JSON object with sorted keys
    edition BIGINT NOT NULL DEFAULT 0,  -- a new random number whenever its branch history changes
    UNIQUE (suite_id, arch, tags)
);

CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    project_id BIGINT NOT NULL REFERENCES projects,
    suite_id BIGINT NOT NULL REFERENCES suites,
    variant_id BIGINT NOT NULL REFERENCES variants,
    commit_id TEXT NOT NULL,
    position BIGINT,            -- a branch run's copy of its commit's, so that an index holds history in order
    committed_at BIGINT,        -- as its uploader gave it
    purpose TEXT NOT NULL,
    scope TEXT NOT NULL,
    branch TEXT,
    pr BIGINT,
    head TEXT,
    base TEXT,
    shard_key TEXT,             -- what the shards of one run have in common, besides variant and commit
    revision BIGINT NOT NULL,
    ran_at BIGINT NOT NULL,
    stored_at BIGINT NOT NULL,  -- by the server's clock, so that imported history does not expire at once
    bytes BIGINT NOT NULL,      -- of its outcomes, pages and shards
    state TEXT NOT NULL,
    complete BOOLEAN NOT NULL,
    executed BIGINT NOT NULL,
    conditions BIGINT NOT NULL, -- a digest of the commit and the node's software: equal runs differ only by chance
    bases TEXT NOT NULL,        -- JSON: where the search for another run's baseline may start, nearest first
    link TEXT,
    environment TEXT NOT NULL,  -- JSON
    summary TEXT NOT NULL       -- JSON: state, counts, and what went wrong outside any test
);
CREATE INDEX runs_project ON runs (project_id, id);
CREATE INDEX runs_commit ON runs (project_id, commit_id);
CREATE INDEX runs_of_pull_request ON runs (project_id, pr, id) WHERE pr IS NOT NULL;
CREATE INDEX runs_suite_history ON runs (suite_id, branch, position, id) WHERE purpose = 'branch';
CREATE INDEX runs_variant_history ON runs (variant_id, branch, position, id, state, revision, conditions)
    WHERE purpose = 'branch';
CREATE UNIQUE INDEX runs_shards ON runs (variant_id, commit_id, shard_key) WHERE shard_key IS NOT NULL;

-- The outcomes that one of a variant's runs had, as sets of test ids.
CREATE TABLE keyframes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    variant_id BIGINT NOT NULL REFERENCES variants,
    body BLOB NOT NULL
);
CREATE INDEX keyframes_variant ON keyframes (variant_id, id);

-- All of a run's outcomes, as the ids by which each set differs from the keyframe's.
CREATE TABLE run_outcomes (
    run_id INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    keyframe_id BIGINT REFERENCES keyframes,    -- NULL stands for empty sets
    body BLOB NOT NULL,
    own_names BLOB              -- names outside the dictionary, to which only branch runs add
);
CREATE INDEX run_outcomes_keyframe ON run_outcomes (keyframe_id);

-- Durations and text, in pages by test id, so that showing a few results reads little. A suite's runs share those
-- that repeat, such as its tests' locations and reasons for skipping.
CREATE TABLE pages (
    digest BLOB PRIMARY KEY,    -- the SHA-256 of the suite's id and the body
    body BLOB NOT NULL
);

CREATE TABLE run_pages (
    run_id BIGINT NOT NULL REFERENCES runs ON DELETE CASCADE,
    content TEXT NOT NULL,      -- 'duration', or the outcome whose details it holds
    first_test BIGINT NOT NULL,
    last_test BIGINT NOT NULL,
    digest BLOB NOT NULL REFERENCES pages,
    PRIMARY KEY (run_id, content, last_test)
);
CREATE INDEX run_pages_digest ON run_pages (digest);

-- The latest of each attempt at each shard, from which a sharded run is joined again.
CREATE TABLE run_shards (
    run_id BIGINT NOT NULL REFERENCES runs ON DELETE CASCADE,
    shard BIGINT NOT NULL,
    attempt BIGINT NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (run_id, shard, attempt)
);

CREATE TABLE uploads (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    project_id BIGINT NOT NULL REFERENCES projects,
    run_id BIGINT NOT NULL REFERENCES runs ON DELETE CASCADE,
    idempotency_key TEXT,
    fingerprint BLOB,           -- of the parameters and files that came with the key
    shard TEXT,
    attempt BIGINT,
    exit_code BIGINT,
    rewritten BOOLEAN NOT NULL,
    kept_bytes BIGINT,          -- of its files, or NULL if it has none left
    received_at BIGINT NOT NULL
);
CREATE INDEX uploads_run ON uploads (run_id);
CREATE INDEX uploads_kept ON uploads (id, kept_bytes) WHERE kept_bytes IS NOT NULL;
CREATE UNIQUE INDEX uploads_key ON uploads (project_id, idempotency_key) WHERE idempotency_key IS NOT NULL;

-- Raw reports and logs. Their bytes are in the object store.
CREATE TABLE files (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    upload_id BIGINT NOT NULL REFERENCES uploads ON DELETE CASCADE,
    name TEXT NOT NULL,
    role TEXT NOT NULL,
    object TEXT NOT NULL
);
CREATE INDEX files_upload ON files (upload_id);
CREATE INDEX files_object ON files (object);
