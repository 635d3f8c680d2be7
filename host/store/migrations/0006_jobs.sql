-- What it takes to carry out the server record with this ID. A record that has a job goes on if its server dies.
-- Here and in `function_schedules`, `sealed` is JSON that is encrypted with the data key.
CREATE TABLE jobs (
    owner TEXT NOT NULL,
    id TEXT NOT NULL PRIMARY KEY,
    attempts BIGINT NOT NULL,
    sealed BYTEA NOT NULL
);

-- The journal of a job that runs a workflow.
CREATE TABLE job_journals (
    owner TEXT NOT NULL,
    id TEXT NOT NULL,
    number BIGINT NOT NULL,
    sealed BYTEA NOT NULL,
    PRIMARY KEY (id, number)
);

-- A fleet's servers. The owner is empty, and `lease_ends` is in milliseconds since 1970 by the database's clock.
CREATE TABLE nodes (
    owner TEXT NOT NULL,
    id TEXT NOT NULL PRIMARY KEY,
    lease_ends BIGINT NOT NULL,
    record TEXT NOT NULL
);
