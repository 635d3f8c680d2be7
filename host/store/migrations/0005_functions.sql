-- A workflow, component or script that the server keeps. `created_at` is in microseconds since 1970, and `record` is JSON.
CREATE TABLE functions (
    owner TEXT NOT NULL,
    id TEXT NOT NULL PRIMARY KEY,
    created_at BIGINT NOT NULL,
    record TEXT NOT NULL
);
CREATE INDEX functions_by_time ON functions (owner, created_at);

-- A version's file never changes. `trusted` is 1 if the admin uploaded it.
CREATE TABLE function_versions (
    owner TEXT NOT NULL,
    function_id TEXT NOT NULL,
    version TEXT NOT NULL,
    trusted BIGINT NOT NULL,
    source BYTEA NOT NULL,
    PRIMARY KEY (function_id, version)
);

-- Whoever moves `due_at` on, in seconds since 1970, has the turn that was due.
CREATE TABLE function_schedules (
    owner TEXT NOT NULL,
    function_id TEXT NOT NULL PRIMARY KEY,
    due_at BIGINT NOT NULL,
    sealed BYTEA NOT NULL
);
CREATE INDEX function_schedules_by_time ON function_schedules (due_at);
