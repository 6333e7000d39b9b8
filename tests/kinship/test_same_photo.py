import io

import pytest
from PIL import Image, ImageEnhance

import kinlens
from kinlens.kinship.evidence import SAME_FACE_CAUTION, SHARED_PHOTO_CAUTION, TWO_FACES_CAUTION

pytestmark = pytest.mark.slow


def encode_jpeg(image):
    image.save(file := io.BytesIO(), "JPEG", quality=50)
    return file.getvalue()


@pytest.mark.parametrize(
    "change",
    [
        encode_jpeg,
        lambda image: image.resize((213, 107)),
        lambda image: image.resize((1000, 500)),
        lambda image: ImageEnhance.Brightness(image).enhance(1.15),
        lambda image: ImageEnhance.Brightness(image).enhance(1.3),
        lambda image: ImageEnhance.Brightness(image).enhance(0.7),
    ],
    ids=["resaved", "reduced", "enlarged", "brightened", "clipped", "darkened"],
)
def test_copy_is_recognized_as_the_same_photo(group, change):
    copy, first = change(Image.open(group)), f"{group}#1"
    assert SHARED_PHOTO_CAUTION in kinlens.compare(first, kinlens.FaceIn(copy, 2)).cautions
    assert TWO_FACES_CAUTION in kinlens.verify(first, kinlens.FaceIn(copy, 2)).cautions
    assert SAME_FACE_CAUTION in kinlens.verify(first, kinlens.FaceIn(copy, 1)).cautions


@pytest.mark.parametrize("size", [(240, 300), (800, 1000)])
def test_different_portraits_on_one_plain_background_are_two_photos(face_crops, size):
    portraits = [Image.new("RGB", size, "white") for _ in face_crops]
    for portrait, crop in zip(portraits, face_crops, strict=True):
        portrait.paste(Image.fromarray(crop), (size[0] // 2 - 80, size[1] // 3 - 80))
    cautions = {*kinlens.verify(*portraits).cautions, *kinlens.compare(*portraits).cautions}
    assert not cautions & {SAME_FACE_CAUTION, TWO_FACES_CAUTION, SHARED_PHOTO_CAUTION}
    assert not kinlens.compare(*portraits).same_person
