import os

import pytest
from PIL import Image

import kinlens
from kinlens.io.images import list_directory


def write_photo(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (8, 8)).save(path, "jpeg")
    return path


def test_linked_directory_is_followed_once(tmp_path):
    root = tmp_path / "root"
    photo = write_photo(root / "z" / "a.jpg")
    write_photo(tmp_path / "outside" / "b.jpg")
    write_photo(tmp_path / "unrelated.jpg")
    links = {
        "alias": "z",
        "first": "../outside",
        "second": "../outside",
        "z/loop": "..",
        "up": "..",
    }
    for name, target in links.items():
        (root / name).symlink_to(target)
    assert list_directory(root).files == [root / "first" / "b.jpg", photo]


def test_photo_without_extension_is_found_by_content(tmp_path):
    photos = [write_photo(tmp_path / name) for name in ("IMG0001", "Wedding 12.05.1950")]
    skipped = [tmp_path / name for name in ("README", "film.xyz", "notes.txt")]
    for path in [*skipped, tmp_path / "IMG0001.xmp", tmp_path / "Thumbs.db", tmp_path / "._a.jpg"]:
        path.write_text("text")
    os.mkfifo(tmp_path / "pipe.jpg")
    listing = list_directory(tmp_path)
    assert (listing.files, listing.excluded) == (photos, [])
    assert listing.skipped == [*skipped, tmp_path / "pipe.jpg"]


@pytest.mark.parametrize(
    "name", ["$RECYCLE.BIN", "$Recycle.Bin", "#recycle", "@Recycle", "@eaDir", ".Trash-1000"]
)
def test_trash_is_excluded_unless_it_is_the_root(tmp_path, name):
    photo = write_photo(tmp_path / name / "a.jpg")
    listing = list_directory(tmp_path)
    assert (listing.files, listing.excluded) == ([], [photo.parent])
    assert list_directory(photo.parent).files == [photo]


def test_nomedia_directory_and_trashed_photo_are_excluded(tmp_path):
    photo, trashed = write_photo(tmp_path / "a" / "b.jpg"), write_photo(tmp_path / ".trashed-1.jpg")
    (photo.parent / ".nomedia").touch()
    assert list_directory(tmp_path).excluded == [trashed, photo.parent]
    assert list_directory(photo.parent).files == [photo]


def test_batch_reports_skipped_files_and_unreadable_directories(tmp_path, caplog):
    photo = write_photo(tmp_path / "a.jpg")
    (tmp_path / "notes.txt").touch()
    (tmp_path / "drive").symlink_to(tmp_path / "unmounted")
    first, second = kinlens.faces_of_each([tmp_path])
    assert (first.photo, first.error) == (str(photo), None)
    assert second.error.startswith(f"{tmp_path / 'drive'} cannot be read")
    assert caplog.messages == [f"Skipped 1 in {tmp_path} of a type that is not read: notes.txt"]


@pytest.mark.skipif(os.geteuid() == 0, reason="root ignores permissions")
@pytest.mark.parametrize("mode", [0o000, 0o400, 0o100])
def test_directory_without_permission_is_unreadable(tmp_path, mode):
    (directory := write_photo(tmp_path / "locked" / "a.jpg").parent).chmod(mode)
    listing = list_directory(tmp_path)
    directory.chmod(0o700)
    assert (listing.files, list(listing.unreadable)) == ([], [directory])
