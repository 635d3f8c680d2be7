-- A vault, persona or profile. Times are in microseconds since 1970, and `sealed` is its encrypted content.
-- `holder` is the persona that a vault was made for, or empty.
CREATE TABLE identity_records (
    owner TEXT NOT NULL,
    id TEXT NOT NULL,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    holder TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    sealed BYTEA NOT NULL,
    PRIMARY KEY (owner, id)
);

-- One row, with an empty owner: the fingerprint of the key that seals those records, and where the key is kept.
CREATE TABLE identity_key (
    owner TEXT NOT NULL PRIMARY KEY,
    fingerprint TEXT NOT NULL,
    place TEXT NOT NULL
);
