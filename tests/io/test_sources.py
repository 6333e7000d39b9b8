import io
from types import SimpleNamespace

import numpy as np
import pytest

import kinlens
from kinlens.io.images import encode_image
from kinlens.io.sources import STREAM_BATCH_SIZE, get_person_name, map_sources, resolve_faces

STACK = np.arange(3, dtype=np.uint8).reshape(3, 1, 1, 1) * np.ones((4, 5, 3), np.uint8)


def read_levels(sources):
    return map_sources(
        lambda source: kinlens.read_photo(source).max(), lambda _, error: error, sources, None
    )


def test_file_object_is_read_from_its_start_and_keeps_its_name(hopper):
    with hopper.open("rb") as file:
        assert (kinlens.read_photo(file) == kinlens.read_photo(hopper)).all()
        (face,) = resolve_faces(file)
    assert face.name == str(hopper)
    assert (kinlens.read_photo(face.photo) == kinlens.read_photo(hopper)).all()


def test_stream_without_seek_is_read_once(face_crops):
    stream = SimpleNamespace(read=io.BytesIO(encode_image(face_crops[0])).read)
    assert len(kinlens.faces(stream)) == 1


def test_text_mode_and_closed_files_raise_a_photo_error(hopper):
    with hopper.open() as file, pytest.raises(kinlens.PhotoError, match="text mode"):
        kinlens.read_photo(file)
    with pytest.raises(kinlens.PhotoError, match="closed file"):
        kinlens.read_photo(file)


def test_stacked_array_and_generator_are_lists_of_photos():
    files = (io.BytesIO(encode_image(photo, "PNG")) for photo in STACK)
    assert list(read_levels(STACK)) == list(read_levels(files)) == [0, 1, 2]
    generator = (photo for photo in STACK)
    assert get_person_name(generator) == "the photos"
    assert len(resolve_faces(STACK)) == len(resolve_faces(generator)) == 3


def test_generator_is_consumed_in_batches():
    photos = iter([STACK[1]] * (STREAM_BATCH_SIZE + 5))
    assert next(read_levels(photos)) == 1
    assert len(list(photos)) == 5


@pytest.mark.parametrize("value", [None, 3, {"a": 1}, object()])
def test_other_types_raise_a_kinlens_error(value):
    for function in (kinlens.read_photo, kinlens.faces, resolve_faces, read_levels):
        with pytest.raises(kinlens.KinlensError, match=type(value).__name__):
            function(value)
    assert "A photo must be" in next(read_levels([value]))


@pytest.mark.parametrize("photo", ["a.jpg", b"content", STACK[0], io.BytesIO()])
def test_single_photo_is_not_a_list(photo):
    with pytest.raises(kinlens.SettingError, match="photos must be a list"):
        read_levels(photo)
