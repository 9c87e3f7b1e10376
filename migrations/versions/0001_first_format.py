"""The first format.

The tables are written as SQL because SQLite keeps the text, comments and all, and
`.schema` shows it to anyone who opens the file.
"""

from alembic import op

revision = "0001"
down_revision = None

SCHEMA = """
CREATE TABLE runs (  -- one model's whole history
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    uid TEXT NOT NULL,             -- stays the same in every file that the run is merged into
    name TEXT NOT NULL UNIQUE,
    task TEXT NOT NULL,
    method TEXT NOT NULL,
    seed INTEGER NOT NULL,
    state TEXT NOT NULL            -- a killed trainer leaves 'running' behind
        CHECK (state IN ('running', 'paused', 'interrupted', 'finished', 'failed')),
    message TEXT NOT NULL,         -- why it failed
    trainer TEXT,                  -- names the lock file that a live trainer holds
    steps INTEGER NOT NULL,
    rounds INTEGER NOT NULL,
    seconds REAL NOT NULL,         -- spent training
    step_limit INTEGER,
    time_limit REAL,
    batch INTEGER NOT NULL,        -- lessons asked of the task at a time
    output TEXT NOT NULL,          -- JSON: name, link and classes of what is predicted
    task_options TEXT NOT NULL,    -- JSON
    method_options TEXT NOT NULL,  -- JSON
    chosen TEXT NOT NULL,          -- JSON: the method's options and limits that the user set
    files TEXT NOT NULL,           -- JSON: path, size and SHA-256 of each file read, by option
    notices TEXT NOT NULL,         -- JSON
    versions TEXT NOT NULL,        -- JSON
    forked_from TEXT,              -- a run's name
    forked_frame INTEGER,
    sweep TEXT,
    setting TEXT,                  -- JSON: this run's place in the sweep's grid
    started TEXT NOT NULL,         -- UTC
    updated TEXT NOT NULL
);

CREATE TABLE vocabularies (  -- the variables of a run, and how raw values become bits
    run_id INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    definition TEXT NOT NULL  -- JSON
);

CREATE TABLE bit_names (  -- what each position of a pattern means
    run_id INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    bit INTEGER NOT NULL,
    variable TEXT NOT NULL,
    condition TEXT NOT NULL,  -- what a 0 at this bit demands
    PRIMARY KEY (run_id, bit)
) WITHOUT ROWID;

CREATE TABLE frames (  -- numbered moments of a run, each after its births and deaths
    run_id INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    number INTEGER NOT NULL,       -- from 0, with no gaps
    step INTEGER NOT NULL,
    round INTEGER NOT NULL,
    corrections INTEGER NOT NULL,
    features INTEGER NOT NULL,     -- alive, the root not counted
    births INTEGER NOT NULL,       -- at this frame
    deaths INTEGER NOT NULL,
    created INTEGER NOT NULL,      -- so far
    deleted INTEGER NOT NULL,
    error REAL,                    -- recent mean absolute error, or share of wrong preferences
    squared_error REAL,
    note TEXT NOT NULL,
    PRIMARY KEY (run_id, number)
) WITHOUT ROWID;

CREATE INDEX frames_by_step ON frames (run_id, step);

CREATE TABLE frame_weights (  -- little-endian arrays over the live features, by ascending id
    run_id INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    frame INTEGER NOT NULL,
    checksum INTEGER NOT NULL,  -- CRC-32 of the three arrays
    ids BLOB NOT NULL,          -- zlib of int32: each id less the one before
    weights BLOB NOT NULL,      -- float64, a feature's outputs side by side
    warps BLOB NOT NULL,        -- float32
    PRIMARY KEY (run_id, frame)
);

CREATE TABLE features (  -- every feature that a run has had, with the root as 0
    run_id INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    id INTEGER NOT NULL,
    parent INTEGER,
    kind TEXT NOT NULL,           -- how it came from its parent
    bit INTEGER,                  -- the bit in which it differs from its parent
    pattern TEXT NOT NULL,        -- JSON: the bits that must be 0
    rule TEXT NOT NULL,           -- the pattern in words
    conditions INTEGER NOT NULL,
    born INTEGER NOT NULL,        -- the first frame with it
    died INTEGER,                 -- the first frame without it, 0 for a fork's ancestors
    reason TEXT,                  -- why it was deleted
    coverage REAL NOT NULL,       -- share of lessons covered, at its death or the last frame
    origin TEXT NOT NULL,         -- what else it came from
    PRIMARY KEY (run_id, id),
    FOREIGN KEY (run_id, parent) REFERENCES features DEFERRABLE INITIALLY DEFERRED
) WITHOUT ROWID;

CREATE INDEX features_by_parent ON features (run_id, parent);

CREATE TABLE evidence (  -- why a feature was born
    run_id INTEGER NOT NULL,
    feature INTEGER NOT NULL,
    merit REAL,                -- the parent's warp (paper), or the loss saved (refit)
    scale REAL,                -- NULL if bit_errors is float32, else the unit of its int16
    bit_errors BLOB NOT NULL,  -- the parent's, one for each bit
    PRIMARY KEY (run_id, feature),
    FOREIGN KEY (run_id, feature) REFERENCES features ON DELETE CASCADE
);

CREATE TABLE candidates (  -- the runners-up that a feature beat at its birth
    run_id INTEGER NOT NULL,
    feature INTEGER NOT NULL,
    place INTEGER NOT NULL,  -- 2 came second
    parent INTEGER NOT NULL,
    bit INTEGER,
    pattern TEXT NOT NULL,   -- JSON
    merit REAL,
    PRIMARY KEY (run_id, feature, place),
    FOREIGN KEY (run_id, feature) REFERENCES features ON DELETE CASCADE
) WITHOUT ROWID;

CREATE TABLE last_bit_errors (  -- of the features alive at the last checkpoint
    run_id INTEGER NOT NULL,
    feature INTEGER NOT NULL,
    frame INTEGER NOT NULL,
    scale REAL,  -- as in evidence
    bit_errors BLOB NOT NULL,
    PRIMARY KEY (run_id, feature),
    FOREIGN KEY (run_id, feature) REFERENCES features ON DELETE CASCADE
);

CREATE TABLE metrics (  -- the task's own figures
    run_id INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    kind TEXT NOT NULL CHECK (kind IN ('score', 'curve')),  -- taken on stopping, or on the way
    frame INTEGER NOT NULL,
    position INTEGER NOT NULL,  -- the order in which the task gave them
    name TEXT NOT NULL,
    value REAL,
    PRIMARY KEY (run_id, kind, frame, position)
) WITHOUT ROWID;

CREATE TABLE checkpoints (  -- all that the future of a run depends on
    run_id INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    frame INTEGER NOT NULL,  -- later frames tidied the model on stopping, and resuming drops them
    state TEXT NOT NULL      -- JSON, which refers to checkpoint_arrays by name
);

CREATE TABLE checkpoint_arrays (
    run_id INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    name TEXT NOT NULL,
    piece INTEGER NOT NULL,     -- an array's bytes are cut into pieces, from 0
    checksum INTEGER NOT NULL,  -- CRC-32
    data BLOB NOT NULL,
    PRIMARY KEY (run_id, name, piece)
);

CREATE VIEW rules AS  -- the features alive at each run's last frame
SELECT runs.name AS run, features.id, parent, kind, rule, conditions, coverage, born
FROM runs JOIN features ON features.run_id = runs.id
WHERE died IS NULL;

CREATE VIEW bits AS
SELECT runs.name AS run, bit, variable, condition
FROM runs JOIN bit_names ON bit_names.run_id = runs.id;

CREATE VIEW scores AS
SELECT runs.name AS run, frame, metrics.name, value
FROM runs JOIN metrics ON metrics.run_id = runs.id
WHERE kind = 'score';

CREATE VIEW curves AS
SELECT runs.name AS run, frame, step, metrics.name, value
FROM runs JOIN metrics ON metrics.run_id = runs.id
JOIN frames ON frames.run_id = runs.id AND number = frame
WHERE kind = 'curve';
"""


def upgrade() -> None:
    for statement in SCHEMA.split(";\n\n"):
        op.get_bind().exec_driver_sql(statement)
