-- `hash` is the SHA-256 of the key. Here and below, `record` is JSON and times are in microseconds since 1970.
CREATE TABLE api_keys (
    owner TEXT NOT NULL,
    id TEXT NOT NULL PRIMARY KEY,
    hash TEXT NOT NULL UNIQUE,
    record TEXT NOT NULL
);

-- Sessions, agents, function runs and scrapes, told apart by `kind`. `node` is the server process that runs one, or a
-- word for what it waits for, and is empty once it has ended. `session_id` is a session's own ID, or that of the
-- session, function or batch that the record belongs to.
CREATE TABLE server_records (
    owner TEXT NOT NULL,
    kind TEXT NOT NULL,
    id TEXT NOT NULL PRIMARY KEY,
    session_id TEXT NOT NULL,
    node TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    saved_at BIGINT NOT NULL,
    record TEXT NOT NULL
);
CREATE INDEX server_records_by_time ON server_records (owner, kind, created_at);
CREATE INDEX server_records_by_node ON server_records (node, saved_at);
CREATE INDEX server_records_by_session ON server_records (session_id);

-- What each session did. `number` counts from 0, and is also the name of the step's picture in the recording.
CREATE TABLE session_steps (
    owner TEXT NOT NULL,
    session_id TEXT NOT NULL,
    number BIGINT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (session_id, number)
);
