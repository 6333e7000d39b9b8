import hashlib
import json
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import onnx
import onnxruntime
import pytest

import kinlens
from kinlens.inference.external import load_network
from kinlens.inference.registry import WEIGHTS_DIRECTORY
from kinlens.inference.session import Network


def write_network(directory, model, **input_spec):
    directory.mkdir(exist_ok=True)
    onnx.save(model, directory / "net.onnx")
    (directory / "net.json").write_text(json.dumps(input_spec))
    return directory


def build_pooling_network():
    """Return a network that outputs the mean colour of each of 4x4 cells."""
    return onnx.parser.parse_model("""
        <ir_version: 9, opset_import: ["": 18]>
        pool (float[n, 3, 32, 32] x) => (float[n, 3, 4, 4] y) {
            y = AveragePool <kernel_shape = [8, 8], strides = [8, 8]> (x)
        }""")


@pytest.fixture
def descriptor(tmp_path):
    return write_network(
        tmp_path / "netværk", build_pooling_network(), side=32, mean=127.5, std=[60, 60, 60]
    )


def test_channel_order_and_scaling_follow_the_input_spec(tmp_path):
    red = kinlens.AlignedFace(np.full((112, 112, 3), (200, 100, 0), np.uint8), None, {})
    directory = write_network(
        tmp_path / "bgr", build_pooling_network(), Side=32, channels="bgr", mean=100, std=[1, 1, 2]
    )
    vector = kinlens.OnnxDescriptor.at(directory).describe(red)[::16]
    assert vector / vector[2] == pytest.approx([-2, 0, 1])


def test_without_a_calibration_there_is_a_similarity_and_no_evidence(
    invoke_cli, descriptor, hopper, collins, tmp_path
):
    given = ("--descriptor", descriptor)
    result = invoke_cli("compare", hopper, collins, *given, "--json")
    assert (result["log10_lr"], result["verdict"]) == (None, "not evidence")
    assert -1 < result["similarity"] < 1
    ranked = invoke_cli("rank", hopper, collins, hopper, *given, "--json")
    assert [row["similarity"] for row in ranked] == [1, result["similarity"]]
    assert "not evidence" in invoke_cli("trio", hopper, collins, hopper, *given).stdout
    (tmp_path / "pairs.csv").write_text(f"a,b\n{hopper},{collins}\n")
    assert "kinlens train" in invoke_cli("score", tmp_path / "pairs.csv", *given, status=1).stderr


@pytest.mark.slow
def test_a_calibration_belongs_to_one_descriptor(invoke_cli, descriptor, families, tmp_path):
    model = tmp_path / "model.npz"
    invoke_cli("train", families, "--descriptor", descriptor, "-o", model)
    pair = ("compare", families / "F0/father.jpg", families / "F2/son.jpg", "--model", model)
    ratio = invoke_cli(*pair, "--json")["log10_lr"]
    moved = shutil.copytree(descriptor, tmp_path / "moved")
    assert invoke_cli(*pair, "--descriptor", moved, "--json")["log10_lr"] == ratio
    other = write_network(tmp_path / "other", build_pooling_network(), side=32, channels="BGR")
    assert "not calibrated" in invoke_cli(*pair, "--descriptor", other, status=1).stderr
    assert (
        invoke_cli("bench", "folder", families, "--descriptor", moved, "--json")["accuracy"] > 0.7
    )


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("net.json", None, "net.json is missing"),
        ("net.json", "[1]", "not a description"),
        ("net.json", '{"sides": 32}', "`sides`"),
        ("net.json", '{"std": 0}', "above 0"),
        ("net.json", '{"side": 64}', "does not fit its description"),
        ("net.onnx", "text", "cannot be loaded"),
        ("net.onnx", None, "not an ONNX file"),
    ],
)
def test_invalid_network_error_names_the_cause(
    invoke_cli, descriptor, hopper, file, content, cause
):
    (descriptor / file).unlink() if content is None else (descriptor / file).write_text(content)
    assert (
        cause in invoke_cli("compare", hopper, hopper, "--descriptor", descriptor, status=1).stderr
    )


def test_external_detector_replaces_the_bundled_one(invoke_cli, tmp_path, hopper, descriptor):
    front = onnx.parser.parse_model("""
        <ir_version: 9, opset_import: ["": 18]>
        front (float[n, 3, h, w] x) => (uint8[n, h, w, 4] bytes) <int64[8] pads = {0,0,0,0,0,0,0,1}>
        {
            last = Transpose <perm = [0, 2, 3, 1]> (x)
            four = Pad (last, pads)
            bytes = Cast <to = 2> (four)
        }""")
    shipped = onnx.load(WEIGHTS_DIRECTORY / "detector.onnx")
    front.ir_version = shipped.ir_version
    front.opset_import[0].version = next(o.version for o in shipped.opset_import if not o.domain)
    model = onnx.compose.merge_models(front, shipped, [("bytes", "pixels")], prefix1="front_")
    own = invoke_cli("faces", hopper, "--json")
    same = write_network(tmp_path / "same", model, format="kinlens")
    assert invoke_cli("faces", hopper, "--detector", same, "--json") == own
    blind = write_network(tmp_path / "blind", model, format="kinlens", std=1e6)
    assert invoke_cli("faces", hopper, "--detector", blind, "--json")[0]["faces"] == []
    assert "no detector" in invoke_cli("faces", hopper, "--detector", descriptor, status=1).stderr


@pytest.fixture
def hub(tmp_path):
    """Serve a mock hub on loopback; yield a Python runner that uses it, and the request log."""
    content, requests = build_pooling_network().SerializeToString(), []

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            requests.append(self.path)
            self.send_response(200 if self.path.endswith("/net.onnx") else 404)
            self.send_header("X-Repo-Commit", "a" * 40)
            self.send_header("ETag", '"' + "b" * 64 + '"')
            self.send_header("Content-Length", len(content))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(content)

        def log_message(self, *_):
            pass

    def run_python(code, sha256=hashlib.sha256(content).hexdigest()):  # noqa: B008
        preamble = (
            "import kinlens; from kinlens.inference.external import *\n"
            f"HUB['sface'] = HubModel('maker/net', 'net.onnx', '{sha256}', InputSpec(side=32))\n"
        )
        env = {k: v for k, v in os.environ.items() if not k.upper().startswith(("HF_", "HTTP"))}
        env |= {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": str(tmp_path)}
        process = subprocess.run(
            [sys.executable, "-c", preamble + code], env=env, capture_output=True
        )
        return (process.stdout + process.stderr).decode()

    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield run_python, requests
        server.shutdown()


@pytest.mark.slow
def test_a_hub_model_is_downloaded_only_when_named_and_its_hash_is_checked(hub):
    run_python, requests = hub
    assert "No valid copy" in run_python(
        "load_network('sface')"
    )  # as a model file would ask for it
    assert not requests
    call = "print('length', kinlens.OnnxDescriptor.at('SFace').length)"
    assert "SHA-256 differs" in run_python(call, sha256="0" * 64)
    assert "length 48" in run_python(call)


def test_cuda_is_used_or_reports_an_error(invoke_cli, hopper):
    absent = "CUDAExecutionProvider" not in onnxruntime.get_available_providers()
    result = invoke_cli("faces", hopper, "--device", "cuda", status=2 * absent)
    assert ("onnxruntime-gpu" if absent else "1 face") in result.output


@pytest.mark.slow
def test_demo_writes_nothing_to_the_home_directory(tmp_path):
    """ONNX Runtime would keep a device identifier and a queue of reports there."""
    env = {k: v for k, v in os.environ.items() if not k.startswith(("ORT_", "XDG_", "CI"))}
    command = [sys.executable, "-m", "kinlens", "demo"]
    subprocess.run(command, env=env | {"HOME": str(tmp_path)}, check=True, capture_output=True)
    assert not list(tmp_path.iterdir())


def write_scaling_network(directory, factor, **save_options):
    model = onnx.parser.parse_model("""
        <ir_version: 9, opset_import: ["": 18]>
        scale (float[n, 3, 32, 32] x) => (float[n, 3, 32, 32] y) { y = Mul(x, w) }""")
    weights = np.full((3, 32, 32), factor, np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    onnx.helper.set_model_props(model, {"location": "not a file"})
    directory.mkdir()
    onnx.save(model, path := directory / "net.onnx", **save_options)
    return path


@pytest.mark.parametrize("location", ["net.onnx.data", "é" * 100])
def test_digest_covers_external_weights(tmp_path, location):
    options = {"save_as_external_data": True, "location": location}
    first, second, copy = (
        write_scaling_network(tmp_path / name, factor, **options)
        for name, factor in [("first", 1), ("second", 2), ("copy", 1)]
    )
    assert first.read_bytes() == second.read_bytes()
    assert Network(first).digest == Network(copy).digest != Network(second).digest
    (first.parent / location).unlink()
    with pytest.raises(kinlens.ModelError, match=location):
        _ = Network(first).digest


def test_digest_of_a_self_contained_file_is_its_sha256_prefix(tmp_path):
    path = write_scaling_network(tmp_path / "network", 1)
    assert Network(path).digest == hashlib.sha256(path.read_bytes()).hexdigest()[:16]


def test_format_1_digest_of_a_network_with_external_weights_still_resolves(tmp_path):
    path = write_scaling_network(tmp_path / "network", 2, save_as_external_data=True)
    path.with_suffix(".json").write_text(json.dumps({"side": 32}))
    current = kinlens.OnnxDescriptor.at(path)
    stored = kinlens.OnnxDescriptor(current.source, load_network(current.source).stored_digests[1])
    assert stored.network != current.network
    assert stored.length == current.length
    assert current.can_replace(stored)
