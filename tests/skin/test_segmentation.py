import tracemalloc

import cv2
import numpy as np
import pytest
from fakes import draw_fake_face
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from sklearn.metrics import roc_auc_score

import kinlens
from kinlens.reports.skin_page import compute_hue_saturation_histograms
from kinlens.skin import published_mixtures
from kinlens.skin.colour import compute_mixture_log_density

SKIN_RGB, SKY_RGB = (210, 150, 120), (40, 90, 160)


def create_labelled_photo(seed):
    """Return a photo with skin on the left and other colours on the right, and its mask."""
    rng = np.random.default_rng(seed)
    photo = rng.normal(rng.choice([SKY_RGB, (60, 140, 60)], (40, 60)), 25)
    photo[:, :20] = rng.normal(SKIN_RGB, 14, (40, 20, 3))
    return photo.clip(0, 255).astype(np.uint8), np.tile(np.arange(60) < 20, (40, 1))


@pytest.fixture
def data_arguments(tmp_path):
    for directory in ("photos", "masks"):
        (tmp_path / directory).mkdir()
    for seed in range(2):
        photo, mask = create_labelled_photo(seed)
        kinlens.write_picture(tmp_path / f"photos/ü{seed}.bmp", photo)
        kinlens.write_picture(tmp_path / f"masks/ü{seed}.PNG", mask)
    return tmp_path / "photos", "--masks", tmp_path / "masks"


def test_published_mixtures_match_reference_log_ratios():
    colours = np.array([SKIN_RGB, (100, 55, 40), (128, 128, 128), SKY_RGB], float)
    skin, non_skin = (
        compute_mixture_log_density(colours, subset)
        for subset in (published_mixtures.SKIN, published_mixtures.NON_SKIN)
    )
    assert skin - non_skin == pytest.approx([4.54, 1.58, -5.06, -31.95], abs=0.01)


@pytest.mark.parametrize("bins", [8, 32, 64])
def test_histogram_counts_and_lookup_match_numpy(bins):
    photo, mask = create_labelled_photo(0)
    counts = kinlens.ColourCounts(bins)
    counts.add(photo, mask)
    expected = [np.histogramdd(photo[subset], bins, [(0, 256)] * 3)[0] for subset in (~mask, mask)]
    assert np.array_equal(counts.counts.reshape(2, bins, bins, bins), expected)
    model = kinlens.SkinHistogram(bins=bins).fit(counts)
    tall_photo = np.tile(photo, (70, 1, 1))  # several strips
    expected_ratios = model.ratios_[*np.moveaxis(tall_photo // (256 // bins), 2, 0)]
    assert np.array_equal(model.log_ratio(tall_photo), expected_ratios)
    assert np.array_equal(model.mask(tall_photo, 0.5), expected_ratios >= 0.5)


def test_counting_memory_is_independent_of_pixel_count():
    photo, mask = create_labelled_photo(0)
    counts, peaks = kinlens.ColourCounts(), []
    for repeats in (200, 2000):
        large = np.tile(photo, (repeats, 1, 1)), np.tile(mask, (repeats, 1))
        tracemalloc.start()
        counts.add(*large)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]
    assert counts.counts.sum() == 2200 * mask.size


@pytest.mark.parametrize("gain", [(1, 1, 1), (0.45, 0.38, 0.34), (0.75, 0.95, 1.2)])
def test_adapted_mask_covers_cheeks_under_any_illumination(face_crops, gain):
    photo = (np.pad(face_crops[1], ((0, 0), (0, 160), (0, 0))) * gain).clip(0, 255).astype(np.uint8)
    photo[:, 160:] = (60, 140, 60)
    result = kinlens.skin_mask(photo)
    eyes, _, nose, *_ = np.array(kinlens.faces(photo)[0].points, int)
    assert result.model == "face-adapted"
    assert result.mask[nose[1] - 4 : nose[1] + 2, eyes[0] - 4 : eyes[0] + 4].mean() > 0.9
    assert not result.mask[:, 170:].any()


def test_prior_and_costs_shift_threshold(collins):
    def compute_fraction(**options):
        return kinlens.skin_mask(collins, adapt=False, **options).skin_fraction

    assert (
        compute_fraction(alarm_cost=10)
        < compute_fraction()
        < compute_fraction(prior=0.5)
        == compute_fraction(miss_cost=3)
    )


@pytest.mark.parametrize("tone", [(1, 1, 1), (1, 0.85, 0.65)])
def test_monochrome_photo_returns_note_without_mask(invoke_cli, collins, tmp_path, tone):
    grey = np.asarray(Image.open(collins).convert("L"))[..., None]
    kinlens.write_picture(photo := tmp_path / "old.jpg", (grey * tone).astype(np.uint8))
    result = invoke_cli("skin", "mask", photo, "-o", tmp_path / "mask.png", "--json")
    assert result["skin_fraction"] is None
    assert "no usable colour" in result["note"]
    assert not (tmp_path / "mask.png").exists()


@pytest.mark.slow
def test_mask_command_writes_mask_without_overwriting_input(
    invoke_cli, open_report, group, tmp_path
):
    mask, report, before = tmp_path / "mask.png", tmp_path / "mask.html", group.read_bytes()
    result = invoke_cli("skin", "mask", group, "-o", mask, "--report", report, "--json")
    assert kinlens.read_photo(mask).mean() / 255 == pytest.approx(result["skin_fraction"])
    assert open_report(report).locator("img").count() == 2
    invoke_cli("skin", "mask", group, "-o", grey := tmp_path / "grey.png", "--probability")
    assert np.mean((kinlens.read_photo(grey) > 127) == (kinlens.read_photo(mask) > 0)) > 0.999
    assert len(np.unique(kinlens.read_photo(grey))) > 100
    assert "reunion.png" in invoke_cli("skin", "mask", group, "-o", group, status=2).output
    assert group.read_bytes() == before


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["histogram", "mixture"])
def test_trained_model_segments_held_out_photo(invoke_cli, data_arguments, tmp_path, kind):
    invoke_cli(
        "skin", "train", *data_arguments, "--kind", kind, "-o", model := tmp_path / "skin.model"
    )
    photo, mask = create_labelled_photo(9)
    assert np.mean(kinlens.skin_mask(photo, model=model, adapt=False).mask == mask) > 0.9


@pytest.mark.slow
def test_evaluation_compares_models_and_classifiers(
    invoke_cli, open_report, data_arguments, tmp_path
):
    result = invoke_cli(
        "skin", "evaluate", *data_arguments, "--report", tmp_path / "roc.html", "--json"
    )
    photos, masks = map(np.concatenate, zip(*map(create_labelled_photo, range(2)), strict=True))
    auc = roc_auc_score(masks.ravel(), kinlens.load_skin_model().log_ratio(photos).ravel())
    scores = {score["model"]: score for score in result["models"] + result["classifiers"]}
    assert scores["published mixture"]["auc"] == pytest.approx(auc, abs=0.001)
    assert len(result["classifiers"]) == 8
    assert all(score["f1"] > 0.9 for score in result["classifiers"])
    assert all(sum(score["confusion"].values()) == masks.size for score in scores.values())
    assert open_report(tmp_path / "roc.html").locator("img").count() == 2


@pytest.mark.slow
def test_plot_draws_all_three_distributions(invoke_cli, tmp_path):
    invoke_cli("skin", "plot", "--pictures", tmp_path)
    image_paths = list(tmp_path.glob("*.png"))
    assert len(image_paths) == 7
    assert all(cv2.imread(str(path)).std() > 10 for path in image_paths)


def test_hue_saturation_histogram_locates_colour_and_preserves_mass():
    counts = kinlens.ColourCounts()
    counts.add(np.array([[SKY_RGB, SKIN_RGB]], np.uint8), np.array([[False, True]]))
    histograms = compute_hue_saturation_histograms(list(counts.counts), 32)
    assert histograms.sum((1, 2)) == pytest.approx(1)
    peaks = [np.unravel_index(item.argmax(), item.shape) for item in histograms]
    expected = [(215 / 360, 0.75), (20 / 360, 0.43)]
    assert (np.array(peaks) + 0.5) / histograms.shape[1:] == pytest.approx(
        np.array(expected), abs=0.05
    )


def test_mask_size_mismatch_reports_both_sizes(invoke_cli, data_arguments, tmp_path):
    kinlens.write_picture(tmp_path / "masks/ü0.PNG", np.ones((5, 7), bool))
    output = invoke_cli("skin", "train", *data_arguments, "-o", tmp_path / "model", status=1).output
    assert "is 7x5, but its photo" in output


@pytest.mark.parametrize("command", ["train", "evaluate"])
def test_empty_class_is_rejected(invoke_cli, data_arguments, tmp_path, command):
    output = ["-o", tmp_path / "model"] * (command == "train")
    result = invoke_cli("skin", command, "--no-people", data_arguments[0], *output, status=1)
    assert "no skin pixels" in result.output


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("R,G,B,skin\n210,150,120,1\n40,90,160,0\n", None),
        ('\ufeffMy pixels\r\n\r\n"B";"G";"R";"Label"\r\n120;150;210;1\r\n;;;\r\n160;90;40;2', None),
        ("120\t150\t210\t1\n160\t90\t40\t2\n", "bgr"),
    ],
)
def test_table_reader_accepts_common_dialects(tmp_path, text, columns):
    (table := tmp_path / "pixels.csv").write_bytes(text.encode())
    model = kinlens.train_skin(kinlens.SkinData(table=table, columns=columns)).model
    assert model.mask(np.array([[SKIN_RGB, SKY_RGB, SKIN_RGB[::-1]]], np.uint8), 0).tolist() == [
        [1, 0, 0]
    ]


@pytest.mark.slow
@given(st.text('0123456789,;.-eRGB \t\n"#', max_size=40))
def test_fuzzed_table_returns_model_or_raises_data_error(tmp_path_factory, text):
    table = tmp_path_factory.getbasetemp() / "mutated.csv"
    table.write_text(f"R,G,B,skin\n1,2,3,1\n9,9,9,0\n{text}")
    try:
        outcome = kinlens.train_skin(kinlens.SkinData(table=table), bins=8).model
    except kinlens.DataError as error:
        outcome = str(error)
    assert isinstance(outcome, kinlens.SkinHistogram) or "mutated.csv, line" in outcome


def test_landmark_file_adds_face_to_mask(fake_networks, tmp_path):
    photo = np.random.default_rng(0).integers(0, [30, 30, 10], (160, 160, 3), np.uint8)
    kinlens.write_picture(path := tmp_path / "dark.png", photo)
    assert kinlens.skin_mask(path).model == "colour only"
    points = np.array(kinlens.faces(draw_fake_face(0))[0].points)
    names = "right_eye", "left_eye", "nose", "right_mouth", "left_mouth"
    kinlens.write_landmarks(kinlens.landmarks_path(path), dict(zip(names, points, strict=True)))
    result = kinlens.skin_mask(path)
    assert (result.model, result.mask.shape) == ("face-adapted", (160, 160))


@pytest.mark.parametrize("parameter", ["prior", "miss_cost", "alarm_cost"])
def test_invalid_prior_or_cost_names_its_parameter(collins, parameter):
    with pytest.raises(kinlens.SettingError, match=f"{parameter} must be .* got 0") as caught:
        kinlens.skin_mask(collins, **{parameter: 0})
    assert caught.value.parameter == parameter


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2,3,1\n", "has no header"),
        ("R,G,B,skin\n1,2,3,1\n\n4,5,256,0\n7,8,9,0\n", "line 4: .* got `4,5,256,0`"),
    ],
)
def test_invalid_table_reports_cause(tmp_path, text, message):
    (table := tmp_path / "pixels.csv").write_text(text)
    with pytest.raises(kinlens.DataError, match=message):
        kinlens.train_skin(kinlens.SkinData(table=table))


def test_evaluation_on_table_counts_each_row_once(tmp_path, monkeypatch):
    monkeypatch.setattr("kinlens.skin.evaluation.fit_skin_models", lambda counts: {})
    rows = ["210,150,120,1", "40,90,160,0", "40,90,160,0"] * 5
    (table := tmp_path / "pixels.csv").write_text("\n".join(["R,G,B,skin", *rows]))
    result = kinlens.evaluate_skin(kinlens.SkinData(table=table), classifiers=False)
    assert (result.pixels, result.skin_share) == (15, pytest.approx(1 / 3))
    assert [(score.model, score.f1) for score in result.models] == [("published mixture", 1)]
