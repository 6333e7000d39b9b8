import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from fakes import FakeDetector, FakeEmbedder, draw_fake_face
from PIL import Image

import kinlens
from kinlens import Gallery
from kinlens.detection.context import NETWORKS
from kinlens.kinship.evidence import DETECTOR_CAUTION

FACES = np.stack([draw_fake_face(person) for person in range(20)])
GROUP = np.hstack(FACES[:2])


@pytest.fixture
def gallery(fake_networks):
    gallery = Gallery()
    gallery.add(FACES, [f"person {index}" for index in range(len(FACES))])
    return gallery


@pytest.mark.slow
def test_stored_faces_give_the_evidence_of_their_photos(hopper, collins, group, tmp_path):
    (gallery := Gallery()).add([hopper, collins, group])
    gallery.save(tmp_path / "faces.npz")
    stored = Gallery.load(tmp_path / "faces.npz")
    photos = [hopper, collins, f"{group}#1", f"{group}#2"]
    for first, second in [(0, 1), (2, 3), (0, 2), (1, 1)]:
        for function in (kinlens.compare, kinlens.verify):
            expected = function(photos[first], photos[second])
            for actual in (
                function(stored[first], stored[second]),
                function(photos[first], stored[second]),
            ):
                assert (actual.log10_lr, actual.verdict) == (expected.log10_lr, expected.verdict)
                assert kinlens.plain(actual.people) == kinlens.plain(expected.people)
    assert kinlens.compare(stored[::2], stored[1]) == kinlens.compare(photos[::2], photos[1])
    assert kinlens.trio(*stored[:2], stored[3]).log10_lr == (
        kinlens.trio(*photos[:2], photos[3]).log10_lr
    )


def test_search_equals_sorting_all_cosines(gallery):
    cosines = gallery.vectors @ gallery[7].vector
    for query in (FACES[7], gallery[7], gallery["person 7"], 3 * gallery[7].vector.astype(float)):
        matches = gallery.search(query, count=100)
        assert [match.index for match in matches] == np.argsort(-cosines).tolist()
        assert [m.similarity for m in matches] == pytest.approx(np.sort(cosines)[::-1], abs=1e-4)
    assert (matches[0].label, len(gallery.search(FACES[7]))) == ("person 7", 5)
    assert json.loads(json.dumps(kinlens.plain(matches)))[0]["index"] == 7
    assert kinlens.nearest(gallery[7].vector, gallery)[0][0] == 7


@pytest.mark.usefixtures("fake_networks")
def test_add_reads_every_face_and_page_and_continues_after_a_bad_file(tmp_path):
    Image.fromarray(GROUP).save(tmp_path / "group.png")
    first, second = map(Image.fromarray, FACES[2:4])
    first.save(tmp_path / "pages.tif", append_images=[second])
    (tmp_path / "bad.jpg").write_text("no photo")
    gallery, sources = Gallery(), [tmp_path, tmp_path / "pages.tif", f"{tmp_path}/group.png#2", 3]
    rows = gallery.add(iter(sources))
    assert [len(row.faces) for row in rows] == [0, 2, 1, 1, 1, 1, 1, 0]
    assert [bool(row.error) for row in rows] == [True, *[False] * 6, True]
    assert [face.face.number for face in gallery] == [1, 2, 1, 1, 1, 1, 2]


def test_label_needs_one_face_and_one_item(gallery):
    assert "shows 2 faces" in gallery.add(GROUP, "Ann")[0].error
    for labels in (["Ann"], ["Ann", "Bo", "Cy"], [1, 2], 3):
        with pytest.raises(kinlens.SettingError, match="labels must"):
            gallery.add(FACES[:2], labels)
    assert len(gallery) == len(FACES)
    gallery.add([kinlens.FaceIn(GROUP, 2), gallery[-1]], "Ann")
    assert [face.name for face in gallery["Ann"]] == ["Ann", "Ann"]
    with pytest.raises(KeyError):
        gallery["Bo"]
    with pytest.raises(IndexError):
        gallery[22]


@pytest.mark.usefixtures("fake_networks")
def test_empty_gallery_saves_loads_searches_and_grows(tmp_path):
    Gallery().save(path := tmp_path / "faces")
    loaded = Gallery.load(path)
    assert loaded.search(FACES[0]) == []
    loaded.add(FACES[0], "Zoë")
    loaded.save(path)
    assert Gallery.load(path).labels == ["Zoë"]


def test_other_embedder_is_refused(gallery, fake_networks, tmp_path):
    gallery.save(tmp_path / "faces.npz")
    calls = [
        lambda: Gallery.load(tmp_path / "faces.npz"),
        lambda: gallery.add(FACES[0]),
        lambda: gallery.search(FACES[0]),
        lambda: Gallery().add(gallery[0]),
        lambda: kinlens.verify(gallery[0], FACES[0]),
    ]
    with NETWORKS.set(replace(fake_networks, embedder=FakeEmbedder(digest="other"))):
        for call in calls:
            with pytest.raises(kinlens.ModelError, match="but the current one is other"):
                call()


def test_stored_face_keeps_its_detector(gallery, fake_networks):
    model = replace(kinlens.load_model(), detector="other")
    with NETWORKS.set(replace(fake_networks, detector=FakeDetector(digest="other"))):
        assert DETECTOR_CAUTION not in kinlens.compare(*FACES[:2], model=model).cautions
        assert DETECTOR_CAUTION in kinlens.compare(FACES[0], gallery[1], model=model).cautions


def test_model_of_another_describer_needs_the_photo(gallery):
    model = replace(kinlens.load_model(), describer=kinlens.MeanColour())
    with pytest.raises(kinlens.ModelError, match="needs the photo"):
        kinlens.compare(gallery[0], gallery[1], model=model)


def test_save_never_overwrites_another_kind_of_file(gallery, tmp_path):
    (photo := tmp_path / "photo.jpg").write_bytes(b"original")
    with pytest.raises(kinlens.SettingError, match="is not a gallery"):
        gallery.save(photo)
    assert photo.read_bytes() == b"original"


def test_load_refuses_damaged_and_pickled_files(gallery, tmp_path):
    gallery.save(path := tmp_path / "faces.npz")
    with np.load(path) as archive:
        arrays = dict(archive)
    (tmp_path / "truncated.npz").write_bytes(path.read_bytes()[:5000])
    np.savez(tmp_path / "short.npz", **arrays | {"vectors": arrays["vectors"][1:]})
    np.savez(tmp_path / "pickled.npz", **arrays | {"vectors": arrays["vectors"].astype(object)})
    zipfile.ZipFile(tmp_path / "empty.npz", "w").close()
    for name in ("truncated", "short", "pickled", "empty", "missing"):
        with pytest.raises(kinlens.DataError, match=name):
            Gallery.load(tmp_path / f"{name}.npz")


@pytest.mark.parametrize(
    ("arguments", "parameter"),
    [((np.ones(128),), "query"), ((GROUP,), "query"), ((FACES[0], 0), "count")],
)
def test_invalid_search_names_its_parameter(gallery, arguments, parameter):
    with pytest.raises(kinlens.KinlensError) as raised:
        gallery.search(*arguments)
    assert raised.value.parameter == parameter


def test_results_of_stored_faces_render_without_pixels(gallery):
    gallery.add(gallery[0], "<b>Ann</b>")
    assert "&lt;b&gt;Ann" in gallery.search(FACES[0])._repr_html_()
    assert "person 3" in kinlens.report(kinlens.rank(gallery[0], gallery))
    assert "<img" not in kinlens.report(kinlens.compare(gallery[0], gallery[1]))
