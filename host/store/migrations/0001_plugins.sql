-- An installed plugin, with its grant and settings. `revision` lets a writer see that another got there first.
CREATE TABLE plugins (
    owner TEXT NOT NULL,
    name TEXT NOT NULL,
    revision BIGINT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (owner, name)
);

-- In a fleet, `stamp` changes whenever a plugin or a trusted key has.
CREATE TABLE plugin_changes (
    owner TEXT NOT NULL PRIMARY KEY,
    stamp BYTEA NOT NULL
);

-- Its owner is that of the session in which the call ran. `origins` lists the sites that the call had read when it stored the value.
CREATE TABLE plugin_state (
    owner TEXT NOT NULL,
    plugin TEXT NOT NULL,
    name TEXT NOT NULL,
    value BYTEA NOT NULL,
    origins TEXT NOT NULL,
    PRIMARY KEY (owner, plugin, name)
);

-- The files that a plugin has written, which count against its storage limit.
CREATE TABLE plugin_files (
    owner TEXT NOT NULL,
    plugin TEXT NOT NULL,
    path TEXT NOT NULL,
    size BIGINT NOT NULL,
    PRIMARY KEY (owner, plugin, path)
);

CREATE TABLE plugin_keys (
    owner TEXT NOT NULL,
    public_key TEXT NOT NULL,
    PRIMARY KEY (owner, public_key)
);

-- `at` is in microseconds since 1970, and `id` is random. `refusal` is empty for what was allowed.
CREATE TABLE plugin_audit (
    owner TEXT NOT NULL,
    id BIGINT NOT NULL,
    at BIGINT NOT NULL,
    plugin TEXT NOT NULL,
    digest TEXT NOT NULL,
    entry_point TEXT NOT NULL,
    operation TEXT NOT NULL,
    target TEXT NOT NULL,
    refusal TEXT NOT NULL,
    times BIGINT NOT NULL,
    PRIMARY KEY (owner, at, id)
);
