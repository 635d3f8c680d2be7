-- One task given to an agent. `started_at` is in microseconds since 1970, and `report` is JSON.
CREATE TABLE agent_runs (
    owner TEXT NOT NULL,
    id TEXT NOT NULL,
    started_at BIGINT NOT NULL,
    report TEXT NOT NULL,
    PRIMARY KEY (owner, id)
);
CREATE INDEX agent_runs_by_time ON agent_runs (owner, started_at);
