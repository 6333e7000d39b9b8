import shutil

import av
import numpy as np
import pytest
from fakes import FAKE_NETWORKS
from skimage import data

import kinlens
from kinlens.detection.context import NETWORKS, Networks


@pytest.fixture(scope="module")
def video(face_crops, tmp_path_factory):
    """Two seconds of bricks, two of a face, and one of bricks."""
    background = np.dstack([data.brick()[:160, :160]] * 3)
    with av.open(path := tmp_path_factory.mktemp("video") / "party.mp4", "w") as container:
        stream = container.add_stream("mpeg4", rate=5, width=160, height=160)
        for frame in [background] * 10 + [face_crops[1]] * 10 + [background] * 5:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
        container.mux(stream.encode())
    return path


@pytest.mark.slow
@pytest.mark.parametrize("classifier", ["network", "tree"])
def test_tagger_separates_people_from_scenery_in_colour_and_grey(
    hopper, collins, blank, classifier
):
    grey = kinlens.read_photo(collins)[..., 1]
    tags = kinlens.people([hopper, grey, blank, data.brick()], classifier=classifier)
    assert [tag.person for tag in tags] == [True, True, False, False]


def test_skin_only_tagger_returns_note_for_grey_photo(collins):
    colour, grey = kinlens.people([collins, data.camera()], skin_only=True)
    assert 0 < colour.score < 1
    assert grey.person is None
    assert "no usable colour" in grey.note


def test_video_tag_lists_time_ranges(invoke_cli, video):
    assert invoke_cli("people", video, "--json")[0]["ranges"] == [[2, 4]]
    assert "2 to 4 s" in invoke_cli("people", video).output


@pytest.mark.parametrize("byte_count", [0, 30, 2000])
def test_truncated_video_reports_error_without_aborting_batch(
    invoke_cli, video, hopper, tmp_path, byte_count
):
    (broken := tmp_path / "broken.mp4").write_bytes(video.read_bytes()[:byte_count])
    failed, succeeded = invoke_cli("people", broken, hopper, "--json", status=1)
    assert "broken.mp4" in failed["error"]
    assert succeeded["person"]


def create_dune_photo(seed, fraction):
    """Return a blue image whose bottom `fraction` has the colour of sand."""
    rng = np.random.default_rng(seed)
    photo = rng.normal((70, 120, 190), 12, (160, 160, 3))
    row_count = round(160 * fraction)
    photo[160 - row_count :] = rng.normal((210, 150, 120), 8, (row_count, 160, 3))
    return photo.clip(0, 255).astype(np.uint8)


@pytest.fixture(scope="module")
def class_directories(tmp_path_factory):
    root = tmp_path_factory.mktemp("screen")
    for name, min_fraction, words in (
        ("dunes", 0.15, "desert sand camel"),
        ("sky", 0, "cloud rain bird"),
    ):
        (root / name).mkdir()
        for seed in range(8):
            fraction = min_fraction + seed / (12 if min_fraction else 150)
            kinlens.write_picture(root / name / f"{seed}.png", create_dune_photo(seed, fraction))
            (root / name / f"{seed}.html").write_text(f"<p>The {words} <img src={seed}.png>")
    return root / "dunes", root / "sky"


@pytest.mark.slow
def test_branches_flag_independently_without_modifying_files(
    invoke_cli, class_directories, tmp_path
):
    rates = invoke_cli(
        "screen", "train", *class_directories, "-o", model := tmp_path / "model", "--json"
    )["rates"]
    assert list(rates) == ["image", "text", "either"]
    assert (rates["either"]["detection_rate"], rates["either"]["false_alarm_rate"]) == (1, 0)
    (pages := tmp_path / "pages").mkdir()
    kinlens.write_picture(pages / "a dune.png", create_dune_photo(99, 0.6))
    kinlens.write_picture(tmp_path / "outside.png", create_dune_photo(99, 0.6))
    contents = {
        "image.html": "<p>cloud rain <img src='a%20dune.png'>",
        "neither.html": "<script>desert sand camel</script>bird <img src='../outside.png'>",
        "text.html": "<title>Desert</title><img alt='sand camel'>",
    }
    for name, text in contents.items():
        (pages / name).write_text(text)
    before = {path: path.read_bytes() for path in pages.iterdir()}
    results = invoke_cli("screen", "check", pages, "--model", model, "--json")
    assert [result["by"] for result in results] == [["image"], ["image"], [], ["text"]]
    assert before == {path: path.read_bytes() for path in pages.iterdir()}


@pytest.mark.slow
def test_screen_reports_embed_no_photo(invoke_cli, open_report, class_directories, tmp_path):
    model, report = tmp_path / "model", tmp_path / "report.html"
    flagged = shutil.copytree(class_directories[0], tmp_path / "flagged")
    kinlens.write_picture(missed := flagged / "<img src=1.png>.png", create_dune_photo(50, 0))
    options = "--report", report, "--json"
    result = invoke_cli("screen", "train", flagged, class_directories[1], "-o", model, *options)
    assert result["misses"] == [str(missed)]
    assert result["rates"]["text"]["auc"] == 1
    page = open_report(report)
    assert page.get_by_alt_text("ROC curve").count() == report.read_text().count("data:image") == 1
    assert missed.name in page.inner_text("main")
    invoke_cli("screen", "check", flagged, "--model", model, *options)
    assert "data:image" not in report.read_text()
    assert "<img" not in report.read_text()
    assert "Flagged for review: 16 of 17" in report.read_text()


@pytest.mark.slow
def test_tagger_trains_evaluates_and_tags(invoke_cli, open_report, class_directories, tmp_path):
    model, report = tmp_path / "model", tmp_path / "report.html"
    options = "--skin-only", "--classifier", "tree", "--report", report, "--json"
    result = invoke_cli("tagger", "train", *class_directories, "-o", model, *options)
    assert (result["photos"], result["majority_rate"]) == (16, 0.5)
    assert list(result["rates"]) == list(result["training_accuracy"]) == ["network", "tree"]
    assert all(rates["accuracy"] > 0.8 for rates in result["rates"].values())
    assert open_report(report).get_by_alt_text("people detected").count() == 2
    swapped = invoke_cli("tagger", "evaluate", *class_directories[::-1], "--model", model, "--json")
    assert swapped["rates"]["tree"]["accuracy"] == 1 - result["training_accuracy"]["tree"] == 0
    tags = invoke_cli("people", *class_directories, "--model", model, "--json")
    assert [tag["person"] for tag in tags] == [True] * 8 + [False] * 8
    conflict = invoke_cli("people", tmp_path, "--model", model, "--classifier", "network", status=2)
    assert "model is a tree" in conflict.output


@pytest.mark.slow
def test_tagger_cross_validation_scores_held_out_photos(tmp_path):
    rng = np.random.default_rng(0)
    for seed in range(60):
        (directory := tmp_path / str(seed % 2)).mkdir(exist_ok=True)
        kinlens.write_picture(directory / f"{seed}.png", create_dune_photo(seed, rng.random()))
    result = kinlens.train_tagger(tmp_path / "0", tmp_path / "1", skin_only=True)
    assert result.rates["tree"].accuracy < 0.65 < 0.75 < result.training_accuracy["tree"]


def test_tagger_evaluation_matches_tags_and_skips_unusable_photos(class_directories, tmp_path):
    positives = shutil.copytree(class_directories[0], tmp_path / "positives")
    (positives / "broken.jpg").write_bytes(b"")
    kinlens.write_picture(positives / "grey.png", data.brick())
    result = kinlens.evaluate_tagger(positives, class_directories[1], skin_only=True)
    assert ["broken.jpg" in result.left_out[0], "no usable colour" in result.left_out[1]] == [1, 1]
    for kind in ("network", "tree"):
        tags = kinlens.people([class_directories[0]], skin_only=True, classifier=kind)
        assert result.rates[kind].detection_rate == np.mean([tag.person for tag in tags])


def test_tagger_training_rejects_overlapping_or_small_classes(class_directories, blank):
    with pytest.raises(kinlens.DataError, match="is in both"):
        kinlens.train_tagger(class_directories[0], class_directories[0].parent)
    with pytest.raises(kinlens.DataError, match="needs 5 or more usable photos"):
        kinlens.train_tagger(blank.parent, class_directories[0], skin_only=True)


@pytest.mark.slow
def test_close_up_is_flagged_only_without_discount_faces(class_directories, hopper, tmp_path):
    kinlens.write_picture(
        path := tmp_path / "face.png", kinlens.read_photo(hopper)[60:360, 130:390]
    )
    flagged = [
        kinlens.screen(
            [path], kinlens.train_screen(*class_directories, discount_faces=discount).model
        )[0].flagged
        for discount in (False, True)
    ]
    assert flagged == [True, False]


def test_screen_training_rejects_empty_class(invoke_cli, class_directories, tmp_path):
    result = invoke_cli(
        "screen", "train", class_directories[0], tmp_path, "-o", tmp_path / "model", status=1
    )
    assert f"{tmp_path} holds no photos" in result.output


class DetectorCalledError(Exception):
    pass


def raise_detector_called(pixels, min_score):
    raise DetectorCalledError


def test_batches_use_the_callers_detector(class_directories):
    model = kinlens.train_screen(*class_directories, discount_faces=False).model
    model.set_params(discount_faces=True)
    with NETWORKS.set(Networks(raise_detector_called, FAKE_NETWORKS.embedder)):
        with pytest.raises(DetectorCalledError):
            kinlens.train_screen(*class_directories)
        with pytest.raises(DetectorCalledError):
            kinlens.screen([class_directories[0]], model)
        with pytest.raises(DetectorCalledError):
            kinlens.people([class_directories[0]])
