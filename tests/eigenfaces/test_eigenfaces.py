from unittest.mock import Mock

import cv2
import numpy as np
import pytest
from fakes import draw_fake_face
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.io import savemat
from skimage import data
from sklearn.decomposition import PCA
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import kinlens
from kinlens.cli.washington import main as washington
from kinlens.core.boxes import compute_intersections
from kinlens.eigenfaces import windows
from kinlens.eigenfaces.recognition import find_best_threshold
from kinlens.reports.montage import draw_montage


@pytest.fixture(scope="module")
def face_directory(create_synthetic_face, tmp_path_factory):
    """Eight people with five faces each, of mixed sizes."""
    root = tmp_path_factory.mktemp("faces")
    for person in range(8):
        (root / f"Åsa {person}").mkdir()
        for index in range(5):
            face = (
                create_synthetic_face(person, index)
                .crop((16, 16, 80, 80))
                .resize((60 + index,) * 2)
            )
            face.save(root / f"Åsa {person}" / f"{index}.png")
    return root


@pytest.fixture(scope="module")
def faces(face_directory):
    return kinlens.read_faces(face_directory)


@pytest.fixture(scope="module")
def model(invoke_cli, face_directory, tmp_path_factory):
    invoke_cli(
        "eigen",
        "train",
        face_directory,
        "-k",
        10,
        "-o",
        path := tmp_path_factory.mktemp("m") / "model",
    )
    return path


@pytest.fixture(scope="module")
def users(invoke_cli, face_directory, model):
    invoke_cli(
        "eigen", "enroll", face_directory, "--model", model, "-o", path := model.with_name("users")
    )
    return path


@pytest.fixture
def probe(create_synthetic_face, tmp_path):
    create_synthetic_face(3, 77).crop((16, 16, 80, 80)).save(path := tmp_path / "probe.png")
    return path


@pytest.mark.parametrize("colour", [False, True])
def test_direct_and_gram_routes_are_equivalent(face_directory, colour):
    stack = kinlens.read_faces(face_directory, (10, 12), colour=colour).faces
    direct, gram = (kinlens.Eigenfaces(8, route).fit(stack) for route in ("direct", "gram"))
    assert direct.axes_ == pytest.approx(gram.axes_, abs=1e-3)
    assert direct.pictures().shape == (8, 12, 10, *[3] * colour)


def test_full_basis_reconstructs_training_faces(faces):
    space = kinlens.Eigenfaces(len(faces)).fit(faces.faces)
    assert len(space.axes_) == len(faces) - 1
    assert np.abs(space.inverse_transform(space.transform(faces.faces)) - faces.faces).max() < 0.5


@pytest.mark.parametrize("k", [1, 3, 12])
def test_predictions_match_scikit_learn(faces, k):
    train, test = faces.split()
    space = kinlens.Eigenfaces(k).fit(train.faces)
    predictions = (
        kinlens.UserBase().fit(space, train.faces, train.people).predict(space, test.faces)
    )
    reference = make_pipeline(PCA(k, svd_solver="full"), KNeighborsClassifier(1))
    reference.fit(train.faces.reshape(len(train), -1), train.people)
    assert list(predictions) == list(reference.predict(test.faces.reshape(len(test), -1)))


def test_fisherfaces_outperform_eigenfaces_under_varying_illumination():
    rng, people = np.random.default_rng(0), np.repeat(np.arange(6), 10)
    lighting = np.tensordot(rng.normal(0, 7, (60, 4)), rng.normal(size=(4, 8, 8)), 1)
    stack = 128 + rng.normal(0, 3, (6, 8, 8))[people] + lighting + rng.normal(size=lighting.shape)
    train, test = kinlens.FaceSet(stack, people, people).split()

    def compute_accuracy(space):
        user_base = kinlens.UserBase().fit(
            space.fit(train.faces, train.people), train.faces, train.people
        )
        return np.mean(user_base.predict(space, test.faces) == test.people)

    assert (
        compute_accuracy(kinlens.Eigenfaces(20))
        < 0.8
        < 0.99
        < compute_accuracy(kinlens.Fisherfaces(20))
    )


def test_threshold_minimises_the_squared_rates():
    result = find_best_threshold(np.array([1.0, 2, 3, 4, 5, 6]), np.array([1, 1, 0, 0, 1, 0], bool))
    assert (result.value, result.false_positive_rate) == (2.5, 0)
    assert result.false_negative_rate == pytest.approx(1 / 3)


@given(st.lists(st.tuples(st.integers(0, 6), st.booleans()), max_size=20))
def test_threshold_counts_match_its_decisions(cases):
    costs, is_positive = map(np.array, zip((2.0, True), (3.0, False), *cases, strict=True))
    result = find_best_threshold(costs, is_positive)
    is_accepted = costs <= result.value
    assert result.false_positives == np.sum(is_accepted & ~is_positive)
    assert result.false_negatives == np.sum(~is_accepted & is_positive)
    assert (result.positives, result.negatives) == (is_positive.sum(), (~is_positive).sum())


@pytest.mark.slow
def test_matlab_file_round_trips_faces_and_split(invoke_cli, faces, tmp_path):
    rows, labels = faces.faces.transpose(0, 2, 1).reshape(40, -1), np.arange(40) // 5 + 1
    indices = np.arange(1, 41)
    split = {"trainIdx": indices[indices % 5 > 0], "testIdx": indices[indices % 5 == 0]}
    savemat(path := tmp_path / "faces.MAT", {"fea": rows.astype(float), "gnd": labels} | split)
    assert np.array_equal(kinlens.read_faces(path).faces, faces.faces)
    result = invoke_cli("eigen", "lab", path, "--split", path, "--json")
    assert {probe["photo"] for probe in result["probes"]} == {f"row {n}" for n in split["testIdx"]}


@given(st.integers(0, 400), st.binary(max_size=8))
def test_corrupt_matlab_file_returns_faces_or_raises_data_error(tmp_path_factory, offset, noise):
    savemat(path := tmp_path_factory.getbasetemp() / "f.mat", {"fea": np.eye(4), "gnd": [1] * 4})
    contents = path.read_bytes()
    path.write_bytes(
        contents[:offset] + noise + (contents[offset + len(noise) :] if noise else b"")
    )
    try:
        outcome = kinlens.read_faces(path)
    except kinlens.DataError as error:
        outcome = str(error)
    assert isinstance(outcome, kinlens.FaceSet) or "f.mat" in outcome


@pytest.mark.parametrize(
    "text",
    [
        "Åsa 0/0.png\nÅsa 1/0.png",
        "\ufeffMy faces\r\n\r\nÅsa 0\\0.png \r\nÅsa 1\\0.png\r\n",
        'path;name\n"Åsa 0/0.png";"Åsa 0"\nÅsa 1/0.png, Åsa 1\n',
    ],
)
def test_file_list_reader_accepts_common_dialects(face_directory, faces, text):
    (path := face_directory / "list.txt").write_bytes(text.encode())
    listed = kinlens.read_faces(path)
    assert list(listed.people) == ["Åsa 0", "Åsa 1"]
    assert np.array_equal(listed.faces, faces.faces[[0, 5]])


def test_aligned_read_crops_faces_and_reports_failures(hopper, collins, blank, tmp_path):
    (path := tmp_path / "list.txt").write_text(f"{hopper}\n{collins}\n{blank}\nlost\n")
    result = kinlens.read_faces(path, 64, aligned=True)
    assert ["sky.png" in result.left_out[0], "lost" in result.left_out[1]] == [True, True]
    assert [kinlens.faces(face)[0].size > 40 for face in result.faces] == [True, True]


@pytest.mark.slow
def test_lab_reports_every_experiment(invoke_cli, open_report, face_directory, tmp_path):
    report = tmp_path / "lab.html"
    result = invoke_cli(
        "eigen", "lab", face_directory, "--report", report, "--pictures", tmp_path, "--json"
    )
    assert len(result["accuracy_by_k"]) >= 10
    assert result["accuracy_by_k"]["1"] < result["accuracy_by_k"]["20"] > 0.9
    page = open_report(report)
    assert page.locator("img").count() == len(list(tmp_path.glob("*.png"))) >= 16
    assert "Passes by confidence" in page.inner_text("main")


@pytest.mark.slow
def test_lab_curve_of_each_size_matches_scikit_learn(faces):
    lab = kinlens.eigen_lab(faces, k_values=np.array([12, 2]), components=3)
    assert list(lab.accuracy_by_size_and_k["3x3"]) == [2, 3, 9]
    for side in (3, 8, 32):
        train, test = faces.resize_faces((side, side)).split()
        curve = lab.accuracy_by_size_and_k[size := f"{side}x{side}"]
        assert lab.accuracy_by_size[size] == curve[3]
        for k, accuracy in curve.items():
            reference = make_pipeline(PCA(k, svd_solver="full"), KNeighborsClassifier(1))
            reference.fit(train.faces.reshape(len(train), -1), train.people)
            assert accuracy == reference.score(test.faces.reshape(len(test), -1), test.people)
    first_row, *_, last_row = np.reshape(lab.exhibits.rebuilt["non-faces"].labels, (3, -1))
    assert (first_row[0], last_row[0][:11]) == ("original", "K = 12\nMSE ")
    assert lab.exhibits.test_faces[10].labels[0].startswith("Åsa 0\nas Åsa")


@pytest.mark.slow
def test_lab_uses_given_patches_and_k_values(invoke_cli, face_directory, faces, probe, tmp_path):
    (patches := tmp_path / "patches").mkdir()
    for index in range(3):
        kinlens.write_picture(patches / f"{index}.png", data.grass()[: 40 + index, :50])
    (patches / "broken.png").write_bytes(b"")
    (outside := tmp_path / "outside.txt").write_text(str(probe))
    options = "--non-faces", patches, "--outside-faces", outside, "--k-values", "1-3, 7"
    result = invoke_cli("eigen", "lab", face_directory, *options, "--json", status=1)
    assert list(result["accuracy_by_k"]) == ["1", "2", "3", "7", "20"]
    assert [threshold["negatives"] for threshold in result["face_or_not"].values()] == [3, 3]
    assert "broken.png" in result["left_out"][0]
    space = kinlens.Eigenfaces(7).fit(faces.split()[0].faces)
    for name, path in {"non-faces": patches, "outside faces": outside}.items():
        expected = space.errors(kinlens.read_faces(path).faces).mean()
        assert result["mean_mse"][name]["7"] == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(("text", "status"), [("0", 2), ("9-3", 2), ("2.5", 2), ("1-999", 1)])
def test_lab_rejects_invalid_k_values(invoke_cli, face_directory, text, status):
    result = invoke_cli("eigen", "lab", face_directory, "--k-values", text, status=status)
    assert "--k-values" in result.output


def test_montage_draws_each_label_within_its_cell():
    tiles = np.zeros((3, 8, 8), np.uint8)
    montage = draw_montage(tiles, 3, 32, ["", "Åsa Øberg-Иванова" * 50, ""])
    label_columns = np.flatnonzero((montage[34:] < 255).any((0, 2)))
    assert 35 <= label_columns.min() < 45 < 60 < label_columns.max() <= 68
    assert not montage[2:34, 36:68].any()


@pytest.mark.slow
def test_recognize_ranks_users_and_verify_checks_claims(invoke_cli, probe, model, users):
    options = "--model", model, "--users", users, "--json"
    result = invoke_cli("eigen", "recognize", probe, *options, "--truth", "Åsa 3")
    first, second, *_ = result["matches"]
    assert (first["name"], result["rank_of_truth"]) == ("Åsa 3", 1)
    assert result["confidence"] == pytest.approx((second["mse"] - first["mse"]) / second["mse"])
    results = [invoke_cli("eigen", "verify", probe, name, *options) for name in ("Åsa 3", "Åsa 4")]
    assert [result["accepted"] for result in results] == [True, False]


def test_is_face_accepts_dimmed_face_and_rejects_non_faces(probe, model):
    face = kinlens.read_photo(probe)
    assert all(kinlens.is_face(image, model).is_face for image in (face, face // 2))
    others = np.full((40, 40), 120, np.uint8), data.grass(), data.text(), face[::-1]
    assert not any(kinlens.is_face(image, model).is_face for image in others)


def test_morph_interpolates_reconstructions(face_directory, model):
    pair = face_directory / "Åsa 0/0.png", face_directory / "Åsa 1/0.png"
    ends = np.array([kinlens.project_face(image, model).reconstruction for image in pair], float)
    for share in (0, 0.25, 1):
        expected = (1 - share) * ends[0] + share * ends[1]
        assert np.abs(kinlens.morph_faces(*pair, model, share) - expected).mean() < 0.6


@pytest.mark.parametrize("colour", [False, True])
def test_fft_costs_match_per_window_projection(face_directory, face_crops, monkeypatch, colour):
    monkeypatch.setattr(windows, "TILE_SIDE", 16)
    space = kinlens.Eigenfaces(6).fit(
        kinlens.read_faces(face_directory, (9, 12), colour=colour).faces
    )
    pixels = face_crops[1][::4, ::3] if colour else face_crops[1][::4, ::3, 1]
    views = np.lib.stride_tricks.sliding_window_view(pixels, space.shape_)
    rows = views.reshape(-1, len(space.mean_))
    errors = space.errors(rows.reshape(-1, *space.shape_))
    expected = errors * np.linalg.norm(rows - space.mean_, axis=1) / rows.var(1)
    assert windows.compute_published_costs(space, pixels).ravel() == pytest.approx(
        expected, rel=1e-3
    )


@pytest.mark.parametrize("gain", [1, 0.4])
def test_find_locates_faces_on_flat_background_at_any_gain(face_crops, model, gain):
    photo = np.full((260, 520, 3), 128, np.uint8)
    photo[20:180, 30:190], photo[120:240, 350:470] = (
        face_crops[0],
        cv2.resize(face_crops[1], (120, 120)),
    )
    result = kinlens.find_regions((photo * gain).astype(np.uint8), model, top=6).regions
    boxes = np.array([region.box for region in result], float)
    centres = np.array(sorted(((boxes[:2, :2] + boxes[:2, 2:]) / 2).tolist()))
    assert centres == pytest.approx(np.array([[110, 100], [410, 180]]), abs=15)
    assert not np.triu(compute_intersections(boxes, boxes), 1).any()


@pytest.mark.slow
def test_find_marks_and_crops(invoke_cli, open_report, group, model, tmp_path):
    options = "eigen", "find", group, "--model", model, "-n", 2, "-o", tmp_path / "out.png"
    result = invoke_cli(
        *options, "--scales", 0.25, 0.55, 0.01, "--report", tmp_path / "r.html", "--json"
    )
    left, top, right, bottom = result["regions"][0]["box"]
    assert len(result["scales"]) == 31
    assert right - left == pytest.approx(32 / result["regions"][0]["scale"], abs=2)
    assert tuple(kinlens.read_photo(tmp_path / "out.png")[top, left]) == (0, 255, 0)
    assert open_report(tmp_path / "r.html").locator("tr").count() == 3
    invoke_cli(*options, "--scales", 0.25, 0.55, 0.01, "--crop")
    crop = kinlens.read_photo(tmp_path / "out-1.png")
    assert np.array_equal(crop, kinlens.read_photo(group)[top:bottom, left:right])


def test_blend_is_seamless_and_modifies_only_target_square():
    dark, light = np.full((100, 100, 3), 40, np.uint8), np.full((30, 50, 3), 200, np.uint8)
    output = kinlens.blend_squares(dark, (20, 10, 61), light, (5, 0, 30), levels=4).astype(int)
    assert output[40, 50, 0] > 185
    assert np.abs(np.diff(output, axis=1)).max() < 25
    output[10:71, 20:81] = 40
    assert (output == dark).all()
    assert (dark == 40).all()


@pytest.mark.slow
def test_washington_flags_run_the_course_project(
    invoke_cli, face_directory, group, tmp_path, monkeypatch
):
    def invoke_command(*arguments, status=0):
        return invoke_cli(*arguments, command=washington, status=status).output

    monkeypatch.chdir(tmp_path)
    for person in range(8):
        Image.open(face_directory / f"Åsa {person}/0.png").save(f"{person}.tga")
    (tmp_path / "list.txt").write_text("\n".join(f"{person}.tga" for person in range(8)))
    invoke_command("--eigenfaces", 6, 25, 25, "list.txt", "slow.face")
    invoke_command("--eigenfaces_fast", 6, 25, 25, "list.txt", "eig.face")
    direct, gram = (kinlens.load_eigen_model(name).space for name in ("slow.face", "eig.face"))
    assert direct.axes_ == pytest.approx(gram.axes_, abs=1e-3)
    assert Image.open("eigen_face_5.tga").size == Image.open("average_face.tga").size == (25, 25)
    assert "is the model" in invoke_command(
        "--constructuserbase", "eig.face", "list.txt", "eig.face", status=2
    )
    invoke_command("--constructuserbase", "eig.face", "list.txt", "base.user")
    assert "\n1     2  " in invoke_command("--recognizeface", "2.tga", "base.user", "eig.face", 3)
    assert "accepted" in invoke_command("--verifyface", "2.tga", "base.user", "2", "eig.face", 1)
    assert "rejected" in invoke_command("--verifyface", "2.tga", "base.user", "3", "eig.face", 1)
    assert "is a face" in invoke_command("--isface", "2.tga", "eig.face", 500)
    invoke_command("--projectface", "2.tga", "eig.face")
    invoke_command("--morphfaces", "2.tga", "3.tga", "eig.face", -0.5, "morph.tga")
    assert Image.open("reconstruction.tga").size == Image.open("morph.tga").size == (25, 25)
    search = "eig.face", 0.2, 0.3, 0.01
    expected = kinlens.find_regions(group, "eig.face", top=2, scales=search[1:], score="published")
    assert kinlens.render(expected) in invoke_command(
        "--findface", group, *search, "mark", 2, "marked.tga"
    )
    Image.new("L", (200, 200)).save("flat.tga")
    assert "no region" in invoke_command(
        "--findface", "flat.tga", *search, "crop", 1, "crop.tga", status=1
    )
    invoke_command("--blend", 4, "marked.tga", 10, 20, 50, "2.tga", 0, 0, 48, "out.tga")
    assert Image.open("out.tga").size == (320, 160)


@pytest.mark.slow
def test_invalid_arguments_report_specific_errors(
    invoke_cli, face_directory, probe, model, users, tmp_path
):
    (empty := tmp_path / "empty").mkdir()
    small, output = tmp_path / "small", tmp_path / "out.png"
    invoke_cli("eigen", "train", face_directory, "--size", "12x16", "--fisher", "-o", small)
    before = probe.read_bytes()
    cases = {
        "components must be between 1 and 39": (2, "train", face_directory, "-k", 41, "-o", small),
        "holds no photos": (1, "lab", empty),
        "two photos or more": (1, "lab", face_directory / "Åsa 0"),
        "of 32x32 faces; this one is of 12x16": (
            *(1, "recognize", probe, "--users", users, "--model", small),
        ),
        "Nobody is enrolled": (2, "verify", probe, "Asa 1", "--users", users, "--model", model),
        "holds a UserBase": (1, "project", probe, "--model", users),
        "which is 64x64": (2, "blend", probe, 40, 0, 30, probe, 0, 0, 30, "-o", output),
        "one of the originals": (2, "project", probe, "--model", model, "-o", probe),
        "smaller than the model": (2, "find", probe, "--model", model, "--scales", 0.1, 0.2, 0.1),
        "over 200,000,000 windows": (1, "find", probe, "--model", model, "--scales", 900, 900, 1),
    }
    for message, (status, *arguments) in cases.items():
        assert message in invoke_cli("eigen", *arguments, status=status).output
    assert probe.read_bytes() == before


def test_aligned_batches_use_the_callers_networks(fake_networks, tmp_path):
    for person in range(4):
        kinlens.write_picture(tmp_path / f"{person}.png", draw_fake_face(person))
    faces = kinlens.read_faces(tmp_path, 16, aligned=True)
    assert (len(faces), faces.left_out) == (4, ())
    model = kinlens.EigenModel(space=kinlens.Eigenfaces().fit(faces.faces), aligned=True)
    enrolled = kinlens.enroll(tmp_path, model, probes=tmp_path)
    assert (enrolled.faces, enrolled.left_out) == (4, ())
    assert kinlens.recognize_face(draw_fake_face(2), enrolled.product, model).matches[0].name == "2"


def test_aligned_read_decodes_photo_once(fake_networks, tmp_path, monkeypatch):
    kinlens.write_picture(tmp_path / "face.png", draw_fake_face(0))
    monkeypatch.setattr(Image, "open", open_image := Mock(wraps=Image.open))
    assert len(kinlens.read_faces(tmp_path, aligned=True)) == open_image.call_count == 1
