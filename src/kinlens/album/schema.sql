-- Version 1. A later version migrates it; no column changes its meaning.
CREATE TABLE settings (key TEXT PRIMARY KEY, value);

-- One row for each distinct content. Sizes are of the upright picture, and dates are in years.
CREATE TABLE photos (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    digest BLOB NOT NULL UNIQUE,
    bytes INTEGER NOT NULL,
    width INTEGER NOT NULL,
    height INTEGER NOT NULL,
    orientation INTEGER NOT NULL DEFAULT 1,
    video INTEGER NOT NULL,
    people REAL NOT NULL,
    coloured INTEGER NOT NULL,
    finder TEXT NOT NULL,
    date TEXT,
    earliest REAL NOT NULL DEFAULT -9e999,
    latest REAL NOT NULL DEFAULT 9e999,
    dated_by TEXT CHECK (dated_by IN ('user', 'note', 'camera')),
    look BLOB NOT NULL
);
CREATE TABLE files (
    path BLOB PRIMARY KEY,
    photo INTEGER NOT NULL REFERENCES photos ON DELETE CASCADE,
    stamp TEXT NOT NULL,
    notes TEXT
) WITHOUT ROWID;
CREATE INDEX files_by_photo ON files (photo);

-- `relative` is '' once the user has taken a link away. From `size` on, all is derived.
CREATE TABLE groups (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT,
    key TEXT,
    relative TEXT,
    size INTEGER NOT NULL DEFAULT 0,
    confirmed INTEGER NOT NULL DEFAULT 0,
    cover INTEGER,
    stale INTEGER NOT NULL DEFAULT 1,
    portrait BLOB
);
CREATE INDEX groups_in_order ON groups (name IS NULL, size DESC, id) WHERE size;
CREATE INDEX groups_by_key ON groups (key) WHERE key IS NOT NULL;
CREATE INDEX groups_by_relative ON groups (relative) WHERE relative IS NOT NULL;
CREATE INDEX stale_groups ON groups (id) WHERE stale;

-- Boxes run from 0 to 1. `basis` says who put the face in its group; NULL is a suggestion.
CREATE TABLE faces (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    photo INTEGER NOT NULL REFERENCES photos ON DELETE CASCADE,
    second REAL,
    x0 REAL NOT NULL, y0 REAL NOT NULL, x1 REAL NOT NULL, y1 REAL NOT NULL,
    quality REAL NOT NULL,
    grp INTEGER REFERENCES groups,
    basis TEXT CHECK (basis IN ('user', 'imported'))
);
CREATE INDEX faces_by_photo ON faces (photo);
CREATE INDEX faces_by_group ON faces (grp, basis IS NULL, quality DESC);
CREATE TABLE vectors (
    face INTEGER PRIMARY KEY REFERENCES faces ON DELETE CASCADE,
    network TEXT NOT NULL,
    vector BLOB NOT NULL
);
CREATE TABLE crops (face INTEGER PRIMARY KEY REFERENCES faces ON DELETE CASCADE, jpeg BLOB NOT NULL);
CREATE TABLE refusals (
    face INTEGER NOT NULL REFERENCES faces ON DELETE CASCADE,
    grp INTEGER NOT NULL REFERENCES groups ON DELETE CASCADE,
    step INTEGER,
    PRIMARY KEY (face, grp)
) WITHOUT ROWID;
CREATE INDEX refusals_by_group ON refusals (grp);
-- The user's names that stand in sidecars: one that is undone must not come back as an import.
CREATE TABLE exported (face INTEGER PRIMARY KEY REFERENCES faces ON DELETE CASCADE, name TEXT);
-- Where a forgotten face was, so that no later scan stores it again.
CREATE TABLE blanks (
    photo INTEGER NOT NULL REFERENCES photos ON DELETE CASCADE,
    second REAL,
    x0 REAL NOT NULL, y0 REAL NOT NULL, x1 REAL NOT NULL, y1 REAL NOT NULL
);
CREATE INDEX blanks_by_photo ON blanks (photo);

CREATE TRIGGER face_moved AFTER UPDATE ON faces BEGIN
    UPDATE groups SET stale = 1 WHERE id IN (old.grp, new.grp) AND NOT stale;
END;
CREATE TRIGGER face_deleted AFTER DELETE ON faces BEGIN
    UPDATE groups SET stale = 1 WHERE id = old.grp AND NOT stale;
END;
CREATE TRIGGER group_linked AFTER UPDATE OF relative ON groups BEGIN
    UPDATE groups SET stale = 1 WHERE id = new.id;
END;
CREATE TRIGGER photo_dated AFTER UPDATE OF earliest, latest, dated_by ON photos BEGIN
    UPDATE groups SET stale = 1 WHERE id IN (SELECT grp FROM faces WHERE photo = new.id);
END;

-- The tree. A person was not born before `first`, and was dead by `last`.
CREATE TABLE relatives (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    sex TEXT,
    born TEXT,
    died TEXT,
    first REAL NOT NULL,
    last REAL NOT NULL,
    key TEXT NOT NULL
);
CREATE INDEX relatives_by_key ON relatives (key);
CREATE TABLE couples (family TEXT PRIMARY KEY, a TEXT, b TEXT);
CREATE TABLE descents (
    child TEXT NOT NULL, family TEXT NOT NULL, side INTEGER NOT NULL, parent TEXT, kind TEXT NOT NULL
);

-- What each of the user's steps changed, as it was before.
CREATE TABLE steps (id INTEGER PRIMARY KEY AUTOINCREMENT, what TEXT NOT NULL);
CREATE TABLE old_faces (
    step INTEGER REFERENCES steps ON DELETE CASCADE, id INTEGER, grp, basis, PRIMARY KEY (step, id)
) WITHOUT ROWID;
CREATE TABLE old_groups (
    step INTEGER REFERENCES steps ON DELETE CASCADE, id INTEGER, name, key, relative,
    PRIMARY KEY (step, id)
) WITHOUT ROWID;
CREATE TABLE old_photos (
    step INTEGER REFERENCES steps ON DELETE CASCADE, id INTEGER, date, earliest, latest, dated_by,
    PRIMARY KEY (step, id)
) WITHOUT ROWID;
