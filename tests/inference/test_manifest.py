"""The manifest ties each threshold and fitted file to the networks that are bundled."""

from dataclasses import replace

import pytest

import kinlens
from kinlens.inference.registry import WEIGHTS_DIRECTORY, get_current_digest, read_manifest
from kinlens.inference.session import Network

MANIFEST = read_manifest()
CURRENT_DIGESTS = {get_current_digest("detector"), get_current_digest("embedder")}


def test_manifest_lists_every_weight_file_with_its_digest():
    recorded = MANIFEST["networks"] | {n: e["digest"] for n, e in MANIFEST["fitted"].items()}
    files = [path for path in WEIGHTS_DIRECTORY.iterdir() if path.suffix != ".json"]
    assert {path.name: Network(path).digest for path in files} == recorded


@pytest.mark.parametrize("section", ["thresholds", "fitted"])
def test_every_entry_belongs_to_the_current_networks(section):
    entries = MANIFEST[section].items()
    assert [name for name, entry in entries if set(entry["networks"]) - CURRENT_DIGESTS] == []
    assert [name for name, entry in entries if not entry["networks"]] in ([], ["codebook.npy"])


def test_model_of_an_unknown_embedder_is_refused():
    with pytest.raises(kinlens.ModelError, match="network 0123456789abcdef, which this kinlens"):
        kinlens.Embedding("0123456789abcdef")


@pytest.mark.slow
def test_new_model_records_both_networks(families, tmp_path, hopper, collins):
    kinlens.train(families, "cosine").model.save(tmp_path / "model.npz")
    model = kinlens.load_model(tmp_path / "model.npz")
    assert {model.detector, model.describer.network} == CURRENT_DIGESTS
    assert kinlens.compare(hopper, collins, model=model).cautions == ()
    evidence = kinlens.compare(hopper, collins, model=replace(model, detector="other"))
    assert "another detector" in evidence.cautions[0]
