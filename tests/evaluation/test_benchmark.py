import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat

import kinlens
from kinlens.datasets.registry import read_dataset

pytestmark = pytest.mark.slow


def copy_face(families, family, role, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(next((families / f"F{family}").glob(f"{role}*")), path)


def assert_families_disjoint(dataset):
    for split in dataset.splits:
        train, test = (set(dataset.family[t.photos].ravel()) for t in (split.train, split.test))
        assert train
        assert not train & test
        negatives = dataset.family[split.test.photos[~split.test.kin]]
        assert len(negatives)
        assert (negatives[:, 0] != negatives[:, 1]).all()


@pytest.fixture(scope="module")
def tinted_families(create_synthetic_face, tmp_path_factory):
    """Families that are separable by colour alone."""
    root = tmp_path_factory.mktemp("tinted")
    for family in range(30):
        (directory := root / f"F{family}").mkdir()
        for member, role in enumerate(["father", "Mother", "son", "daughter 1"]):
            face = create_synthetic_face(family, member, shared_tint=True)
            face.save(directory / f"{role}.jpg", quality=92)
    return root


@pytest.fixture
def training_sets(monkeypatch):
    """Record the examples of every `Cosine` fit."""
    recorded, learn = [], kinlens.Cosine.learn

    def record_examples(self, examples):
        recorded.append(examples)
        learn(self, examples)

    monkeypatch.setattr(kinlens.Cosine, "learn", record_examples)
    return recorded


@pytest.fixture(scope="module")
def fiw(tinted_families, tmp_path_factory):
    root, roles = tmp_path_factory.mktemp("fiw"), ["father", "Mother", "son"]
    face = {}
    for family in range(30):
        for member, role in enumerate(roles, 1):
            part = "Train/train-faces" if family < 8 else "Validation/val-faces"
            name = f"{part}/F{family:04}/MID{member}/P{family}{member}_face0.jpg"
            face[family, member] = (
                name if family < 24 else f"Test/test-faces/face{family}{member}.jpg"
            )
            copy_face(tinted_families, family, role, root / face[family, member])
    lists = {
        "Train/train-pairs.csv": ["p1,p2,ptype"]
        + [f"F{f:04}/MID{m},F{f:04}/MID3,{r}" for f in range(8) for m, r in ((1, "fs"), (2, "ms"))],
        "Track1/val_choose.txt": [f"0 {face[f, 1]} {face[f, 3]} fs 1" for f in range(8, 24)],
        "Track1/test.txt": [
            f"0 {face[f, 1]} {face[f - 1 + k, 3]} fs {k}" for f in range(25, 30) for k in (0, 1)
        ],
        "Track2/val.txt": [
            f"./{face[f, 1]} ./{face[f, 2]} ./{face[f - 1 + k, 3]} FMS {k}"
            for f in range(9, 24)
            for k in (0, 1)
        ],
    }
    for name, lines in lists.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text("\n".join(lines))
    return root


@pytest.mark.parametrize(("task", "trials"), [("pair", 10), ("trio", 30)])
def test_fiw_verification_reports_metrics(invoke_cli, fiw, task, trials):
    result = invoke_cli("bench", "fiw", fiw, "--task", task, "--json")
    assert (result["trials"], result["faces_found"]) == (trials, 1)
    assert min(result["auc"], result["colour_only"]) > 0.75
    assert {
        "accuracy",
        "cllr",
        "eer",
        "by_relation",
        "intervals",
        "leak_controlled",
    } <= result.keys()


def test_fiw_retrieval_uses_validation_or_official_probes(invoke_cli, fiw, tmp_path):
    result = invoke_cli("bench", "fiw", fiw, "--task", "rank", "--json")
    assert result["probes"] == 16
    assert result["map"] > 2 * result["chance_map"]
    root = shutil.copytree(fiw, tmp_path / "fiw")
    (root / "Track3").mkdir()
    rows = [f"../Test/test-faces/face{f}1.jpg,{f}" for f in range(24, 30)]
    (root / "Track3/s0").mkdir()
    shutil.copy(root / "Test/test-faces/face243.jpg", root / "Track3/s0")
    (root / "Track3/families.csv").write_text("\n".join(["path,family", "s0,24", *rows]))
    official = invoke_cli("bench", "fiw", root, "--task", "rank", "--json")
    assert (official["probes"], official["gallery"], official["rank"]["5"]) == (1, 6, 1)


def test_pretrained_model_embeds_only_test_faces(fiw, monkeypatch):
    calls, describe = [], kinlens.Embedding.describe
    combined = kinlens.bench("fiw", fiw, ["learned", "head"])[0]
    monkeypatch.setattr(kinlens.Embedding, "describe", lambda *a: calls.append(1) or describe(*a))
    (alone,) = kinlens.bench("fiw", fiw, cache=False)
    assert len(calls) == 11
    assert kinlens.plain(alone) == kinlens.plain(combined)


def test_training_on_fiw_never_reads_the_test_faces(fiw):
    dataset, _ = read_dataset(None, fiw, None, 0)
    used = np.r_[dataset.training_split.train.photos, dataset.training_split.calibration.photos]
    assert not any("test-faces" in str(dataset.photos[photo]) for photo in used.ravel())


def test_kinfacew_reads_official_folds(families, tmp_path):
    root = tmp_path / "KinFaceW-I"
    (root / "meta_data").mkdir(parents=True)
    for relation, directory in {
        "fs": "father-son",
        "fd": "father-dau",
        "ms": "mother-son",
        "md": "mother-dau",
    }.items():
        rows = []
        for n in range(10):
            for index, role in enumerate(["father", "son"], 1):
                copy_face(
                    families,
                    n,
                    role,
                    root / "images" / directory / f"{relation}_{n:03}_{index}.jpg",
                )
            rows += [
                [
                    n // 2 + 1,
                    kin,
                    f"{relation}_{n:03}_1.jpg",
                    f"{relation}_{n ^ (1 - kin):03}_2.jpg",
                ]
                for kin in (1, 0)
            ]
        savemat(root / "meta_data" / f"{relation}_pairs.mat", {"pairs": np.array(rows, object)})
    dataset, task = read_dataset("KinFaceW-I", tmp_path, None, 0)
    assert (task, [len(split.test) for split in dataset.splits]) == ("pair", [16] * 5)
    assert_families_disjoint(dataset)
    (root / "meta_data/md_pairs.mat").write_text("corrupt")
    with pytest.raises(kinlens.DataError, match=r"md_pairs\.mat is malformed. Expected layout"):
        read_dataset("kinfacew", root, None, 0)


def test_tskinface_keeps_parents_of_two_children_on_one_side(families, tmp_path):
    for kind, children, count in (("FMS", "S", 14), ("FMD", "D", 5), ("FMSD", "SD", 10)):
        for n in range(1, count + 1):
            for role in f"FM{children}":
                copy_face(
                    families,
                    n,
                    "son",
                    tmp_path / "TSKinFace_cropped" / kind / f"{kind}-{n}-{role}.jpg",
                )
    dataset, task = read_dataset("tskinface", tmp_path, None, 0)
    assert (task, sum(split.test.kin.sum() for split in dataset.splits)) == ("trio", 39)
    assert_families_disjoint(dataset)
    assert set(read_dataset("tskinface", tmp_path, "pair", 0)[0].splits[0].test.relation) == {
        "fs",
        "fd",
        "ms",
        "md",
    }
    (tmp_path / "TSKinFace_cropped/FMS/FMS-3-M.jpg").unlink()
    with pytest.raises(kinlens.DataError, match=r"FMS-3-M\.jpg is missing"):
        read_dataset("tskinface", tmp_path, None, 0)


@pytest.mark.parametrize(
    ("name", "directories"), [("cornell", ["Children", "Parents"]), ("ub", ["01", "02", "03"])]
)
def test_paired_directories_match_by_number(families, tmp_path, name, directories):
    for n in range(20):
        for directory, role in zip(directories, ["son", "father", "Mother"], strict=False):
            copy_face(families, n, role, tmp_path / directory / f"{n + 1}.jpg")
    assert_families_disjoint(read_dataset(name, tmp_path, None, 0)[0])
    assert kinlens.bench(name, tmp_path, "cosine")[0].auc > 0.8
    (tmp_path / directories[1] / "7.jpg").unlink()
    with pytest.raises(kinlens.DataError, match=r"7\.jpg has no partner"):
        read_dataset(name, tmp_path, None, 0)


@pytest.mark.parametrize("task", ["pair", "trio"])
def test_family_directories_split_by_family(families, task):
    assert_families_disjoint(read_dataset("folder", families, task, 0)[0])


def write_pair_table(families, tmp_path, rows):
    lines = [
        f"{families}/F{a}/father.jpg;{families}/F{b}/son.jpg;{kin};Family {a};{split}"
        for a, b, kin, split in rows
    ]
    (path := tmp_path / "pairs.csv").write_text("\n".join(["A;B;Kin;Family;Split", *lines]))
    return path


def test_csv_split_column_defines_test_set(families, tmp_path):
    path = write_pair_table(
        families, tmp_path, [(f, f, "yes", "train" if f < 22 else "TEST") for f in range(30)]
    )
    assert kinlens.bench("csv", path, "head")[0].trials == 16


@pytest.mark.parametrize("leak", [(3, 3, 1, "test"), (25, 3, 0, "test")])
def test_csv_split_rejects_overlapping_families(families, tmp_path, leak):
    path = write_pair_table(
        families, tmp_path, [(f, f, 1, "train" if f < 22 else "test") for f in range(30)] + [leak]
    )
    with pytest.raises(kinlens.DataError, match="Family 3 is in both"):
        kinlens.bench("csv", path)


def test_corrupt_photo_is_reported_and_skipped(invoke_cli, families, tmp_path):
    root = shutil.copytree(families, tmp_path / "own")
    (root / "F2/son.jpg").write_bytes(b"corrupt")
    result = invoke_cli("bench", "folder", root, "--method", "cosine", "--json", status=1)
    assert "son.jpg" in result["left_out"][0]
    assert result["trials"] > 280


def test_results_are_identical_with_and_without_cache(families):
    cold, warm = (
        kinlens.plain(kinlens.bench("folder", families, "head", cache=c)) for c in (False, True)
    )
    assert cold == warm == kinlens.plain(kinlens.bench("folder", families, "head"))


def test_cache_is_keyed_by_file_content(families, tmp_path):
    root = shutil.copytree(families, tmp_path / "own")
    before = kinlens.bench("folder", root, "cosine")[0].auc
    for family in range(15):
        shutil.copy(families / f"F{29 - family}/son.jpg", root / f"F{family}/son.jpg")
    assert kinlens.bench("folder", root, "cosine")[0].auc < before - 0.05


@pytest.mark.browser
def test_comparison_writes_csv_latex_and_html(invoke_cli, open_report, tinted_families, tmp_path):
    outputs = [
        "--table",
        tmp_path / "t.csv",
        "--table",
        tmp_path / "t.tex",
        "--report",
        tmp_path / "r.html",
    ]
    results = invoke_cli(
        "bench",
        "folder",
        tinted_families,
        "--method",
        "fang,colour-only",
        "--set",
        "features=3",
        *outputs,
        "--json",
    )
    rows = list(csv.DictReader((tmp_path / "t.csv").read_text().splitlines()))
    assert [row["accuracy"] for row in rows] == [f"{100 * r['accuracy']:.1f}" for r in results]
    assert r"\toprule" in (tmp_path / "t.tex").read_text()
    assert len(results[0]["findings"]["each_feature_alone"]) == 26
    assert (
        results[1]["accuracy"]
        == results[1]["colour_only"]
        > results[1]["leak_controlled"]["accuracy"]
    )
    findings = results[0]["findings"]
    sweep = {row["neighbours"]: row["accuracy"] for row in findings["neighbour_sweep"]}
    assert len(sweep) == 10
    assert sweep[11] == pytest.approx(findings["greedy_selection"][2]["accuracy"], abs=0.005)
    page = open_report(tmp_path / "r.html")
    assert page.locator("img[alt='Neighbour sweep'], img[alt='k-NN on toy data']").count() == 2
    page.click("#next")
    assert page.inner_text("#place") == f"25 to 48 of {results[0]['trials']}"
    page.select_option("#show", "wrong")
    assert page.inner_text("#place").endswith(
        f"of {round(results[0]['trials'] * (1 - results[0]['accuracy']))}"
    )
    assert page.locator("#worst .wrong").count() > 0


@pytest.mark.parametrize("method", kinlens.method_names())
def test_trained_model_supports_rank_compare_and_trio(request, invoke_cli, tmp_path, method):
    uses_colour = method in ("fang", "colour-only")
    families = request.getfixturevalue("tinted_families" if uses_colour else "families")
    task = "trio" if method in ("sbm", "abm", "rsbm", "relative") else "pair"
    options = (
        ["--set", "dimensions=12"]
        if method in ("sbm", "abm", "rsbm", "mtl", "nrml", "mnrml")
        else []
    )
    invoke_cli(
        "train",
        families,
        "--method",
        method,
        "--task",
        task,
        *options,
        "-o",
        model := tmp_path / "own.model",
    )
    father, mother, son, stranger = (
        families / name for name in ("F0/father.jpg", "F0/Mother.jpg", "F0/son.jpg", "F1/son.jpg")
    )
    ranking = invoke_cli("rank", father, stranger, son, "--model", model, "--json")
    assert Path(ranking[0]["candidate"]) == son
    assert invoke_cli("compare", son, father, "--model", model, "--json")[
        "log10_lr"
    ] == pytest.approx(ranking[0]["log10_lr"], abs=1e-3)
    own, other = (
        invoke_cli("trio", father, mother, child, "--model", model, "--json")["log10_lr"]
        for child in (son, stranger)
    )
    assert own > other


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("nothing=1", "Unknown setting `nothing`. These methods accept: features, lengths"),
        ("features=-2", "features must be a positive integer or None, got -2."),
        ("features=many", "features must be a positive integer or None, got 'many'."),
        ("features=99", "features must be between 1 and 26, got 99."),
    ],
)
def test_invalid_setting_is_a_usage_error(invoke_cli, families, setting, message):
    result = invoke_cli("bench", "folder", families, "--method", "fang", "--set", setting, status=2)
    assert message in result.stderr


def test_per_relation_fits_each_model_on_one_relation(invoke_cli, families, training_sets):
    arguments = "bench", "folder", families, "--method", "cosine", "--set", "centred=true", "--json"
    pooled = invoke_cli(*arguments)
    pooled_fit_count = len(training_sets)
    assert all(len(set(examples.relation)) == 5 for examples in training_sets)
    training_sets.clear()
    result = invoke_cli(*arguments, "--per-relation")
    assert all(len(set(examples.relation)) == 1 for examples in training_sets)
    assert len(training_sets) == 5 * pooled_fit_count
    assert result["trials"] == pooled["trials"]
    assert result["cllr"] != pooled["cllr"]
    assert result["protocol"] == pooled["protocol"] + "; one model a relation"


def test_train_pairs_limits_positives_per_relation_but_not_test_trials(
    invoke_cli, families, training_sets
):
    def count_positives():
        examples = training_sets[0]
        return np.unique(examples.relation[examples.kin], return_counts=True)[1].tolist()

    arguments = "bench", "folder", families, "--method", "cosine", "--set", "centred=true", "--json"
    full = invoke_cli(*arguments)
    assert count_positives() == [24] * 5
    training_sets.clear()
    limited = invoke_cli(*arguments, "--train-pairs", 10)
    assert count_positives() == [10] * 5
    assert limited["trials"] == full["trials"]
    assert limited["protocol"] == full["protocol"] + "; 10 training pairs a relation"
    with pytest.raises(kinlens.SettingError, match="train_pairs must be at least 1, got 0"):
        kinlens.bench("folder", families, train_pairs=0)


def test_photo_is_rejected_as_model_input_and_output(invoke_cli, families):
    photo = families / "F0/son.jpg"
    assert "not a model" in invoke_cli("train", families, "-o", photo, status=2).stderr
    assert (
        "not a kinlens model"
        in invoke_cli("compare", photo, photo, "--model", photo, status=1).stderr
    )


@pytest.mark.browser
def test_fang_report_uses_landmark_file_and_lists_features(
    invoke_cli, open_report, families, hopper, collins, tmp_path
):
    kinlens.train(families, "fang", settings={"features": 4}).model.save(model := tmp_path / "fang")
    photo = shutil.copy(hopper, tmp_path / "h.jpg")
    points = (
        "Marks\r\n\r\nRight Eye;222,5;191\r\nleft_eye\t307 "
        "190\r\nnose,267.25,236\r\nright_mouth 229 276\r\nleft_mouth 301 275\r\nhair_a "
        "160 150\r\nhair_b 170 180\r\n"
    )
    Path(f"{photo}.landmarks.txt").write_text(points)
    evidence = invoke_cli(
        "compare", photo, collins, "--model", model, "--report", tmp_path / "r.html", "--json"
    )
    assert evidence["people"][0][0]["face"]["points"][0] == [223, 191.5]
    page = open_report(tmp_path / "r.html")
    assert (page.locator("#reasons tr").count(), page.locator("img.face").count()) == (4, 4)


def test_landmarks_round_trip_and_errors_name_the_line(tmp_path):
    marks = {
        name: [10.125 * n, 3.5]
        for n, name in enumerate(
            ["right_eye", "left_eye", "nose", "right_mouth", "left_mouth", "chin"]
        )
    }
    kinlens.write_landmarks(path := tmp_path / "m.txt", marks)
    assert kinlens.plain(kinlens.read_landmarks(path)) == marks
    path.write_text(path.read_text().replace("chin", "chinn"))
    with pytest.raises(kinlens.DataError, match=r"m\.txt, line 6"):
        kinlens.read_landmarks(path)
