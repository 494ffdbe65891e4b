CREATE TABLE assignments (
    id TEXT PRIMARY KEY, kind TEXT NOT NULL, state TEXT NOT NULL,
    created REAL NOT NULL, updated REAL NOT NULL,
    name TEXT, summary TEXT, cwd TEXT, model TEXT, effort TEXT,
    sent INTEGER NOT NULL, code TEXT, message TEXT, conversation TEXT,
    footer TEXT, selection TEXT, report TEXT, usage TEXT, evidence TEXT,
    fingerprint TEXT, cancel_asked INTEGER NOT NULL, report_sha256 TEXT,
    options TEXT, launch TEXT, expected TEXT, timings TEXT, response TEXT
);
CREATE INDEX by_state ON assignments (state);
CREATE INDEX by_name ON assignments (name) WHERE name IS NOT NULL;
CREATE INDEX by_conversation ON assignments (conversation);
CREATE INDEX by_age ON assignments (created);
INSERT INTO assignments (id, kind, state, created, updated, model, sent, cancel_asked, usage, response)
VALUES ('0123456789ab', 'run', 'delivered', 1, 2, 'claude-sonnet-4-6', 1, 0,
        '{"input": 1, "output": 2, "cache_read": 3}', 'Done.');
PRAGMA user_version = 1;
