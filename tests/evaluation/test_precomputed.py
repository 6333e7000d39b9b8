import csv
import io
import json
from statistics import NormalDist

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import kinlens

pytestmark = pytest.mark.slow

FAMILY_COUNT = 1000
EXPECTED_AUC = 0.85


def read_rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.fixture
def scores():
    """Binormal scores, kin first, whose population AUC is `EXPECTED_AUC`."""
    separation = 2**0.5 * NormalDist().inv_cdf(EXPECTED_AUC)
    return np.random.default_rng(0).normal([[separation], [0]], 1, (2, FAMILY_COUNT)).ravel() / 10


@pytest.fixture
def kin():
    return np.arange(2 * FAMILY_COUNT) < FAMILY_COUNT


@pytest.fixture
def table(tmp_path, scores, kin):
    """A pair table whose photos do not exist, and embeddings whose cosines are `scores`."""
    rows, paths, vectors = ["parent,child,kin,relation,score"], [], []
    for index, score in enumerate(scores):
        family, relation = index % FAMILY_COUNT, ("fs", "fd", "ms", "md")[index % 4]
        parent, child = f"faces/é {family}.jpg", f"faces/c{index}.jpg"
        rows.append(f"{parent},{child},{int(kin[index])},{relation},{score}")
        paths += [parent, child]
        vectors += [[1, 0], [score, (1 - score**2) ** 0.5]]
    np.savez(tmp_path / "mine.npz", paths=paths, embeddings=vectors)
    (path := tmp_path / "pairs.csv").write_text("\n".join(rows))
    return path


def test_embeddings_come_back_with_their_known_auc(invoke_cli, table, scores, kin):
    result = invoke_cli("bench", "csv", table, "--embeddings", table.parent / "mine.npz", "--json")
    assert result["auc"] == pytest.approx(roc_auc_score(kin, scores), abs=1e-5)
    assert result["intervals"]["auc"][0] < EXPECTED_AUC < result["intervals"]["auc"][1]
    assert (result["trials"], result["colour_only"], result["faces_found"]) == (2000, None, None)
    assert result["min_cllr"] < result["cllr"] < result["min_cllr"] + 0.05


def test_embedding_paths_match_in_any_spelling_and_gaps_are_reported(table):
    with np.load(path := table.parent / "mine.npz") as arrays:
        names, vectors = arrays["paths"], arrays["embeddings"]
    names = [".\\" + name.replace("/", "\\").replace("é", "e\u0301") for name in names]
    vectors[1] = np.nan
    np.savez(path, paths=names[:-1], embeddings=vectors[:-1])
    (result,) = kinlens.bench("csv", table, embeddings=path)
    assert result.trials == 1998
    assert [error.split(" has ")[1] for error in result.left_out] == [
        "a non-finite embedding for faces/c0.jpg.",
        "no embedding for faces/c1999.jpg.",
    ]


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"names": ["a"], "embeddings": [[1]]}, "got the arrays"),
        ({"paths": np.array(["a"], object), "embeddings": [[1]]}, "Python objects are not read"),
        ({"paths": ["a", "b"], "embeddings": [[1]]}, r"`embeddings` \(1, 1\)"),
        ({"paths": ["a"], "embeddings": [[1]]}, "must be relative to its root, as in faces/"),
        ({"paths": ["faces/c0.jpg"] * 2, "embeddings": [[1], [2]]}, "two different embeddings"),
    ],
)
def test_invalid_embeddings_name_the_cause(table, arrays, message):
    np.savez(path := table.parent / "bad.npz", **arrays)
    with pytest.raises(kinlens.DataError, match=rf"bad\.npz.*{message}"):
        kinlens.bench("csv", table, embeddings=path)


def test_test_only_table_is_scored_but_never_trained_on(table, scores, kin):
    header, *rows = table.read_text().splitlines()
    table.write_text("\n".join([f"{header},split", *(f"{row},test" for row in rows)]))
    (result,) = kinlens.bench("csv", table, embeddings=table.parent / "mine.npz")
    assert result.auc == pytest.approx(roc_auc_score(kin, scores), abs=1e-5)
    assert result.accuracy > 0.74
    for function, arguments in ((kinlens.bench, ("csv", table, "head")), (kinlens.train, [table])):
        with pytest.raises(kinlens.DataError, match="no `train` rows"):
            function(*arguments)


def test_scores_round_trip_through_the_trials_file(invoke_cli, table, scores, kin):
    trials = table.parent / "trials.csv"
    inputs = "--embeddings", table.parent / "mine.npz", "--scores", table
    results = invoke_cli("bench", "csv", table, *inputs, "--trials", trials, "--json")
    assert [result["method"] for result in results] == ["cosine", "pairs"]
    assert results[1]["auc"] == pytest.approx(roc_auc_score(kin, scores))
    assert results[1]["differences"]["auc"]["estimate"] == pytest.approx(0, abs=1e-5)
    rows = read_rows(trials)
    assert len(rows) == 4000
    assert {row["fold"] for row in rows} == {str(number) for number in range(1, 11)}
    assert len({row["family"] for row in rows}) == FAMILY_COUNT
    reloaded = invoke_cli("bench", "csv", table, "--scores", trials, "--json")
    for result in (*results, *reloaded):
        del result["protocol"]
    assert json.dumps(reloaded) == json.dumps(results)
    invoke_cli("bench", "csv", table, "--scores", trials, "--trials", trials, status=2)


def test_incomplete_or_invalid_scores_name_the_row(table):
    *lines, last = table.read_text().splitlines()
    (path := table.parent / "scores.csv").write_text("\n".join(lines))
    with pytest.raises(kinlens.DataError, match=r"1 of the 2,000 test trials.*faces/c1999\.jpg"):
        kinlens.bench("csv", table, scores=path)
    path.write_text("\n".join([*lines, last.rpartition(",")[0] + ",nan"]))
    with pytest.raises(kinlens.DataError, match="line 2001: `score` must be a finite number"):
        kinlens.bench("csv", table, scores=path)


def test_tables_may_be_in_memory(table, scores, kin):
    root, given = (io.StringIO(table.read_text()) for _ in range(2))
    (result,) = kinlens.bench(None, root, scores=given)
    assert result.auc == pytest.approx(roc_auc_score(kin, scores))


def test_limit_tests_a_balanced_sample(table):
    (result,) = kinlens.bench("csv", table, scores=table, limit=50)
    assert (result.trials, result.outcomes.trials.kin.sum()) == (50, 25)


def test_paper_outputs_mark_the_best_method_and_hold_vectors(invoke_cli, table, tmp_path):
    def score_at_random(child, parent):
        return np.sin(1e4 * child[0])

    methods = ["cosine", kinlens.Method("50%_$", kinlens.Embedding(), score_at_random)]
    results = kinlens.bench("csv", table, methods, embeddings=tmp_path / "mine.npz")
    assert results[1].differences["auc"].p_value < 0.001
    assert "Paired family bootstrap" in kinlens.render(results)
    assert "Tippett" in kinlens.report(results)
    kinlens.write_comparison(results, latex := tmp_path / "table.tex")
    header, _, best, worst = latex.read_text().splitlines()[3:7]
    assert header.startswith("Method & F-S & F-D & M-S & M-D & Mean & AUC")
    assert (best.count(r"\textbf"), worst.count(r"\textbf")) == (8, 0)
    assert worst.startswith(r"50\%\_\$ & ")
    invoke_cli("bench", "csv", table, "--scores", table, "--figures", figures := tmp_path / "plots")
    for name in ("roc", "det", "tippett", "reliability"):
        assert b"<image" not in (figures / f"{name}.svg").read_bytes()
        content = (figures / f"{name}.pdf").read_bytes()
        assert content.startswith(b"%PDF")
        assert b"/Type3" not in content


def test_evaluate_scores_is_invariant_to_the_scale_of_raw_scores(scores, kin):
    metrics = kinlens.evaluate_scores(scores, kin, reference=1e-9 * scores + 5e-9)
    assert metrics.auc == pytest.approx(roc_auc_score(kin, scores))
    assert metrics.accuracy == pytest.approx(1 - metrics.eer, abs=0.02)
    assert [d.estimate for d in metrics.differences.values()] == pytest.approx([0] * 3, abs=1e-6)
    calibrated = kinlens.evaluate_scores(
        [1, -1, 1, -1], [1, 1, 0, 0], list("abab"), calibrated=True
    )
    assert (calibrated.accuracy, calibrated.min_cllr) == (0.5, 1)


@pytest.mark.parametrize(
    ("arguments", "parameter"),
    [
        (([1, 2], [1, 1]), "kin"),
        (([1, 2], [1, 2]), "kin"),
        (([1, np.nan], [1, 0]), "scores"),
        (([1], [1, 0]), "scores"),
        (([1, 2], [1, 0], ["a"]), "families"),
    ],
)
def test_evaluate_scores_names_the_invalid_parameter(arguments, parameter):
    with pytest.raises(kinlens.SettingError) as raised:
        kinlens.evaluate_scores(*arguments)
    assert raised.value.parameter == parameter
