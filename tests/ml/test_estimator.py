import json
import subprocess
import sys

import numpy as np
import pytest

import kinlens
from kinlens.ml.estimator import Estimator


class Unannotated(Estimator):
    def __init__(self, rate=0.5, seed=0):
        self.rate, self.seed = rate, seed


def test_set_params_validates_against_declared_type_not_current_value():
    assert kinlens.Bilinear(dimensions=12).set_params(dimensions=None).dimensions is None
    assert kinlens.KinshipHead(shrinkage=1).set_params(shrinkage=0.5).shrinkage == 0.5
    assert kinlens.Bilinear().set_params(penalty=1).set_params(penalty=0.2).penalty == 0.2


def test_set_params_falls_back_to_type_of_default():
    estimator = Unannotated(rate=1, seed=3).set_params(rate=0.25, seed=0)
    assert estimator.get_params() == {"rate": 0.25, "seed": 0}
    with pytest.raises(kinlens.SettingError, match="rate must be a finite number >= 0, got 'x'"):
        estimator.set_params(rate="x")


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"keep": 0}, "keep must be a positive integer, got 0"),
        ({"keep": None}, "keep must be a positive integer, got None"),
        ({"dimensions": 1.5}, "dimensions must be a positive integer or None, got 1.5"),
        ({"penalty": float("nan")}, "penalty must be a finite number >= 0, got nan"),
        ({"blocks": 1}, "blocks must be bool, got 1"),
        ({"kind": "x"}, "kind must be one of sbm, abm, rsbm, got 'x'"),
        ({"unknown": 1}, "Bilinear has no `unknown`. Parameters: kind, blocks"),
    ],
)
def test_set_params_rejects_invalid_value(params, message):
    with pytest.raises(kinlens.SettingError, match=message):
        kinlens.Bilinear().set_params(**params)


def test_user_estimator_round_trips(tmp_path):
    estimator = Unannotated(rate=2.0)
    estimator.state_ = {"weights": np.arange(3), "shape": (1, 2)}
    estimator.save(path := tmp_path / "model")
    loaded = Unannotated.load(path)
    assert (loaded.rate, loaded.state_["shape"]) == (2.0, (1, 2))
    assert loaded.state_["weights"].tolist() == [0, 1, 2]
    with pytest.raises(kinlens.ModelError, match="holds a Unannotated, not a Scorer"):
        kinlens.Scorer.load(path)


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ({"format": 99}, "from a later kinlens"),
        ({"format": 2}, "is damaged"),
        ({"format": 2, "part": {"part": ["own.Absent", {}, {}]}}, "needs the class Absent"),
    ],
)
def test_load_rejects_invalid_header(tmp_path, header, message):
    np.savez(path := tmp_path / "m.npz", kinlens=np.frombuffer(json.dumps(header).encode(), "B"))
    with pytest.raises(kinlens.ModelError, match=message):
        Estimator.load(path)


@pytest.mark.slow
def test_stored_names_match_estimator_classes():
    script = """
import importlib, kinlens
from kinlens.ml.serialization import ESTIMATOR_CLASSES, STORED_NAMES

listed = {"Describer", "Scorer", "SkinModel"}  # abstract
for module, names in STORED_NAMES.items():
    importlib.import_module(f"kinlens.{module}")
    assert set(names.split()) <= ESTIMATOR_CLASSES.keys(), module
    listed.update(names.split())
for name in kinlens.__all__:
    getattr(kinlens, name)
assert listed == ESTIMATOR_CLASSES.keys(), listed ^ ESTIMATOR_CLASSES.keys()
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
