-- From version 1 to version 2. A new album runs it too, after schema.sql.

-- The versions of one photo (resaved, cropped, turned) share an `origin`, and so do their faces.
-- `brightness` and `contrast` summarize `look`. Version 1 stored a coarser `look`: NULL contrast.
ALTER TABLE photos ADD COLUMN origin INTEGER;
ALTER TABLE photos ADD COLUMN brightness REAL;
ALTER TABLE photos ADD COLUMN contrast REAL;
UPDATE photos SET brightness = compute_brightness(look);
CREATE INDEX photos_by_origin ON photos (origin) WHERE origin IS NOT NULL;
CREATE INDEX photos_by_brightness ON photos (brightness, contrast);
ALTER TABLE faces ADD COLUMN origin INTEGER;
CREATE INDEX faces_by_origin ON faces (origin) WHERE origin IS NOT NULL;
CREATE INDEX old_faces_by_id ON old_faces (id);
-- Where a face was in an earlier version. A sidecar's region there is out of date.
CREATE TABLE stale_boxes (
    photo INTEGER NOT NULL REFERENCES photos ON DELETE CASCADE,
    x0 REAL NOT NULL, y0 REAL NOT NULL, x1 REAL NOT NULL, y1 REAL NOT NULL,
    PRIMARY KEY (photo, x0, y0, x1, y1)
) WITHOUT ROWID;

-- A perceptual hash of the forgotten face's crop, which finds it in another version of the photo.
ALTER TABLE blanks ADD COLUMN fingerprint BLOB;
CREATE TABLE forgotten_people (person_id TEXT PRIMARY KEY) WITHOUT ROWID;

-- The directories that `add` has searched. Version 1 did not record them, so their depth is unknown.
CREATE TABLE directories (path BLOB PRIMARY KEY, is_recursive INTEGER NOT NULL) WITHOUT ROWID;
INSERT OR IGNORE INTO directories SELECT get_directory(path), 0 FROM files;

-- `person_id` identifies the person in sidecars. `past_links` is a JSON list of the people to whom
-- the group was linked in earlier trees. `is_auto_linked` marks a link that the user did not choose.
ALTER TABLE groups ADD COLUMN person_id TEXT;
ALTER TABLE groups ADD COLUMN search_key TEXT;
ALTER TABLE groups ADD COLUMN past_links TEXT;
ALTER TABLE groups ADD COLUMN is_auto_linked INTEGER;
UPDATE groups SET search_key = compute_search_key(name) WHERE name IS NOT NULL;
CREATE UNIQUE INDEX groups_by_person_id ON groups (person_id) WHERE person_id IS NOT NULL;
CREATE INDEX groups_by_search_key ON groups (search_key) WHERE search_key IS NOT NULL;
ALTER TABLE old_groups ADD COLUMN search_key;
ALTER TABLE old_groups ADD COLUMN past_links;
ALTER TABLE old_groups ADD COLUMN is_auto_linked;
UPDATE old_groups SET search_key = compute_search_key(name) WHERE name IS NOT NULL;

-- Every name of each person of the tree. An inferred name is a wife's, with her husband's surname.
CREATE TABLE names (
    relative TEXT NOT NULL, key TEXT NOT NULL, search_key TEXT NOT NULL, is_inferred INTEGER NOT NULL
);
INSERT INTO names SELECT id, key, compute_search_key(name), 0 FROM relatives;
CREATE INDEX names_by_search_key ON names (search_key);

-- The tree that a step replaced.
ALTER TABLE steps ADD COLUMN has_tree INTEGER NOT NULL DEFAULT 0;
CREATE TABLE old_relatives (
    step INTEGER REFERENCES steps ON DELETE CASCADE, id, name, sex, born, died, first, last, key
);
CREATE TABLE old_couples (step INTEGER REFERENCES steps ON DELETE CASCADE, family, a, b);
CREATE TABLE old_descents (
    step INTEGER REFERENCES steps ON DELETE CASCADE, child, family, side, parent, kind
);
CREATE TABLE old_names (
    step INTEGER REFERENCES steps ON DELETE CASCADE, relative, key, search_key, is_inferred
);
CREATE INDEX old_relatives_by_step ON old_relatives (step);
CREATE INDEX old_couples_by_step ON old_couples (step);
CREATE INDEX old_descents_by_step ON old_descents (step);
CREATE INDEX old_names_by_step ON old_names (step);

-- A print is a row of `photos` whose `scan` is the row of its file. It has that row's size, and
-- its `corners` and its faces' boxes are fractions of that size. Prints derive from their scan's
-- `user_prints`, or else `found_prints`, which are JSON lists of corners. A print that is in
-- neither is hidden, and keeps its date for a later split.
ALTER TABLE photos ADD COLUMN scan INTEGER REFERENCES photos ON DELETE CASCADE;
ALTER TABLE photos ADD COLUMN file_photo AS (coalesce(scan, id));
ALTER TABLE photos ADD COLUMN corners TEXT;
ALTER TABLE photos ADD COLUMN is_hidden INTEGER NOT NULL DEFAULT 0;
ALTER TABLE photos ADD COLUMN found_prints TEXT;
ALTER TABLE photos ADD COLUMN user_prints TEXT;
CREATE INDEX photos_by_scan ON photos (scan) WHERE scan IS NOT NULL;
-- A scan is listed beside its prints only if it has a face outside them.
CREATE VIEW listed_photos AS SELECT * FROM photos AS photo WHERE NOT is_hidden
    AND file_photo IN (SELECT files.photo FROM files)
    AND (NOT EXISTS (SELECT 1 FROM photos WHERE scan = photo.id AND NOT is_hidden)
    OR EXISTS (SELECT 1 FROM faces WHERE faces.photo = photo.id AND state IS NOT 'removed'));

-- EXIF codes that apply after the file's own. A sidecar's is that of the whole scan, so a print
-- with faces takes only its mirroring.
ALTER TABLE photos ADD COLUMN user_orientation INTEGER;
ALTER TABLE photos ADD COLUMN sidecar_orientation INTEGER;
ALTER TABLE photos ADD COLUMN face_orientation INTEGER;
ALTER TABLE photos ADD COLUMN display_orientation AS (coalesce(user_orientation, CASE
    WHEN scan IS NULL THEN sidecar_orientation
    WHEN sidecar_orientation IN (2, 4, 5, 7) THEN face_orientation + iif(face_orientation < 5, 1, -1)
    END, face_orientation, sidecar_orientation, 1));
CREATE TABLE old_layouts (
    step INTEGER REFERENCES steps ON DELETE CASCADE, id INTEGER, user_prints, user_orientation,
    PRIMARY KEY (step, id)
) WITHOUT ROWID;

-- NULL is a detected or imported face. A removed face has no group, and keeps its row so that a
-- rescan matches it. 'undone' precedes 'drawn' in the history, and never outlasts a transaction.
ALTER TABLE faces ADD COLUMN state TEXT CHECK (state IN ('drawn', 'removed', 'undone'));
ALTER TABLE old_faces ADD COLUMN state;
CREATE INDEX faces_by_state ON faces (state) WHERE state IS NOT NULL;
