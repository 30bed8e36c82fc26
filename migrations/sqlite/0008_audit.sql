-- Who changed what. A row is written in the transaction of its change, and is never altered.

CREATE TABLE audit_log (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    made_at BIGINT NOT NULL,
    made_by TEXT NOT NULL,
    project_id BIGINT REFERENCES projects,
    action TEXT NOT NULL,
    detail TEXT NOT NULL
);
CREATE INDEX audit_log_by_project ON audit_log (project_id, id);
