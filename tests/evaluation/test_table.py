from collections import Counter
from itertools import permutations

import numpy as np
import pytest
from fakes import draw_fake_face
from PIL import Image

import kinlens
from kinlens.datasets.registry import read_dataset


def list_kin_rows(family_count):
    return [
        (f"F{family}/{parent}.jpg", f"F{family}/{child}.jpg", 1)
        for family in range(family_count)
        for parent in ("father", "Mother")
        for child in ("son", "daughter 1")
    ]


def list_non_kin_rows(family_count, row_count=None):
    pairs = np.random.default_rng(0).permutation(list(permutations(range(family_count), 2)))
    return [(f"F{a}/father.jpg", f"F{b}/son.jpg", 0) for a, b in pairs[:row_count]]


def write_table(directory, rows, header="a,b,kin"):
    path = directory / "pairs.csv"
    path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]))
    return path


def count_test_rows(dataset, directory):
    names = [photo.relative_to(directory).as_posix() for photo in dataset.photos]
    return Counter(
        (names[parent], names[child], int(kin))
        for split in dataset.splits
        for (child, parent), kin in zip(split.test.photos, split.test.kin, strict=True)
    )


@pytest.mark.parametrize(
    ("family_count", "non_kin_count"), [(30, 106), (30, 1), (30, None), (15, None), (4, 5)]
)
def test_each_row_is_tested_once_without_its_families(tmp_path, family_count, non_kin_count):
    rows = list_kin_rows(family_count) + list_non_kin_rows(family_count, non_kin_count)
    rows += [("F0/father.jpg", "F0/Mother.jpg", 0), ("x.jpg", "y.jpg", 0), rows[0]]
    dataset, _ = read_dataset("csv", write_table(tmp_path, rows), None, 0)
    assert count_test_rows(dataset, tmp_path) == Counter(rows)
    for split in dataset.splits:
        train, test = (set(dataset.family[t.photos].ravel()) for t in (split.train, split.test))
        assert not train & test
        if family_count >= 15:
            assert dataset.count_families(split.train) >= 0.6 * family_count
            assert not split.train.kin.all()


def test_fold_without_non_kin_rows_gets_no_drawn_test_rows(tmp_path):
    rows = [(*row, index // 40) for index, row in enumerate(list_kin_rows(30))]
    rows.append(("F0/father.jpg", "F1/son.jpg", 0, 0))
    dataset, _ = read_dataset("csv", write_table(tmp_path, rows, "a,b,kin,fold"), None, 0)
    assert count_test_rows(dataset, tmp_path) == Counter(row[:3] for row in rows)


@pytest.mark.slow
def test_bench_scores_the_given_rows_and_reports_a_missing_photo(families, tmp_path):
    rows = [*list_kin_rows(30), *list_non_kin_rows(30, 106), ("F0/father.jpg", "absent.jpg", 0)]
    path = write_table(tmp_path, [(families / a, families / b, kin) for a, b, kin in rows])
    (result,) = kinlens.bench("csv", path, "head")
    assert (result.trials, result.outcomes.trials.kin.sum()) == (226, 120)
    assert result.auc > 0.8
    assert ["absent.jpg" in error for error in result.left_out] == [True]


@pytest.mark.slow
@pytest.mark.usefixtures("fake_networks")
def test_pages_of_one_file_are_cached_separately(tmp_path):
    first, *others = (Image.fromarray(draw_fake_face(person)) for person in (0, 0, 1))
    first.save(tmp_path / "scans.tif", save_all=True, append_images=others)
    rows = [("scans.tif#page=1", f"scans.tif#page={page}", int(page == 2)) for page in (2, 3)]
    path = write_table(tmp_path, rows)
    cold, warm = (kinlens.bench("csv", path, "cosine")[0].outcomes.scores for _ in range(2))
    assert cold.tolist() == warm.tolist()
    assert warm[0] > warm[1]
