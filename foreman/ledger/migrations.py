"""The ledger's formats. A released migration never changes; PRAGMA user_version counts them."""

import json

_FORMAT_1 = """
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
"""

_FORMAT_2 = """
ALTER TABLE assignments ADD job TEXT;
ALTER TABLE assignments ADD started_by TEXT;
ALTER TABLE assignments ADD side INTEGER NOT NULL DEFAULT 0;
CREATE TABLE jobs (
    id TEXT PRIMARY KEY, name TEXT NOT NULL, key TEXT, folder TEXT NOT NULL,
    summary TEXT, created REAL NOT NULL, updated REAL NOT NULL, workspace TEXT, fate TEXT,
    batch TEXT, line INTEGER, line_key TEXT, queue TEXT, code TEXT, message TEXT,
    fingerprint TEXT, options TEXT
);
CREATE TABLE batches (
    id TEXT PRIMARY KEY, name TEXT NOT NULL, source TEXT NOT NULL, folder TEXT NOT NULL,
    created REAL NOT NULL, settings TEXT, asleep_until REAL, asleep_for TEXT,
    cancel_asked INTEGER NOT NULL
);
CREATE TABLE spent_quota (model TEXT PRIMARY KEY, resets_at REAL NOT NULL, checked REAL NOT NULL);
CREATE TABLE readings (
    machine TEXT NOT NULL, window TEXT NOT NULL, taken REAL NOT NULL,
    remaining REAL NOT NULL, resets_at REAL, PRIMARY KEY (machine, window, taken)
) WITHOUT ROWID;

-- A conversation's turns are one job, with the unsent attempts that bore the same name.
UPDATE assignments SET job = coalesce(
    (SELECT first.id FROM assignments AS first INDEXED BY by_conversation
     WHERE first.conversation = assignments.conversation ORDER BY first.created LIMIT 1),
    id);
UPDATE assignments SET job =
    (SELECT last.job FROM assignments AS last INDEXED BY by_name
     WHERE last.name = assignments.name ORDER BY last.created DESC LIMIT 1)
    WHERE name IS NOT NULL AND NOT sent AND conversation IS NULL;
CREATE INDEX by_job ON assignments (job, created);
UPDATE assignments SET side = 1 WHERE kind = 'ask' AND EXISTS
    (SELECT 1 FROM assignments AS work WHERE work.job = assignments.job
     AND work.kind = 'run' AND work.sent AND work.created < assignments.created);
INSERT INTO jobs (id, name, key, folder, summary, created, updated, workspace)
    SELECT id,
        CASE WHEN name GLOB 'batch-*' AND length(name) = 22 THEN id ELSE coalesce(name, id) END,
        name,
        coalesce(json_extract(evidence, '$.worktree.repository'), cwd, ''), summary, created,
        (SELECT max(updated) FROM assignments AS turn WHERE turn.job = assignments.id),
        CASE WHEN json_extract(evidence, '$.worktree.removed') IS NULL
            THEN json_set(json_extract(evidence, '$.worktree'), '$.id', id) END
    FROM assignments WHERE job = id;
INSERT OR REPLACE INTO spent_quota
    SELECT model, json_extract(evidence, '$.resets_at'), 0 FROM assignments
    WHERE code = 'quota_exhausted' AND json_extract(evidence, '$.resets_at') IS NOT NULL
    ORDER BY created;

CREATE INDEX by_starter ON assignments (started_by) WHERE started_by IS NOT NULL;
CREATE INDEX jobs_by_name ON jobs (name);
CREATE INDEX jobs_by_key ON jobs (key) WHERE key IS NOT NULL;
CREATE INDEX jobs_by_age ON jobs (updated, folder, queue);
CREATE INDEX jobs_by_batch ON jobs (batch, queue, line) WHERE batch IS NOT NULL;
"""

# The clock can be set back, so rows are ordered by a sequence number. Triggers assign it, so
# that no way of adding a row can leave it out.
_FORMAT_3 = """
ALTER TABLE assignments ADD sequence INTEGER;
ALTER TABLE jobs ADD sequence INTEGER;
ALTER TABLE batches ADD sequence INTEGER;

-- A turn's row was never replaced, so its rowid has the order. The others have only the clock.
UPDATE assignments SET sequence = rowid;
UPDATE jobs SET sequence = CAST(created * 1000000 AS INTEGER);
UPDATE batches SET sequence = CAST(created * 1000000 AS INTEGER);

CREATE INDEX by_sequence ON assignments (sequence);
CREATE INDEX jobs_by_sequence ON jobs (sequence);
DROP INDEX by_job;
CREATE INDEX by_job ON assignments (job, sequence);

CREATE TRIGGER number_turn AFTER INSERT ON assignments BEGIN
    UPDATE assignments SET sequence = (SELECT coalesce(max(sequence), 0) + 1 FROM assignments)
    WHERE rowid = NEW.rowid;
END;
CREATE TRIGGER number_job AFTER INSERT ON jobs BEGIN
    UPDATE jobs SET sequence = (SELECT coalesce(max(sequence), 0) + 1 FROM jobs)
    WHERE rowid = NEW.rowid;
END;
CREATE TRIGGER number_batch AFTER INSERT ON batches BEGIN
    UPDATE batches SET sequence = (SELECT coalesce(max(sequence), 0) + 1 FROM batches)
    WHERE rowid = NEW.rowid;
END;

-- A task that was sent inline gets a column, so that nothing has to cut it out of the request.
ALTER TABLE assignments ADD task TEXT;
UPDATE assignments SET task = inline_task(expected) WHERE kind = 'run' AND expected NOT NULL;

-- A job has one state: once merged or discarded, it is in no queue.
UPDATE jobs SET queue = NULL WHERE fate NOT NULL;
"""

MIGRATIONS = [_FORMAT_1, _FORMAT_2, _FORMAT_3]

# What followed an inline task in every request of formats 1 and 2.
_PROTOCOL_OPENING = "\n\nWhen the work is done, write your report in Markdown to "


def inline_task(expected: str) -> str | None:
    """Cut the task out of a stored request. The migration to format 3 calls this from SQL."""
    stored = json.loads(expected)
    if stored.get("brief"):
        return None
    request: str = stored.get("request", "")
    return request.rpartition(_PROTOCOL_OPENING)[0]
