"""Write the format-1 files beside this script, and their answers. Run it at commit 03bc4be only.

Every face derives from the public-domain portraits of Grace Hopper and Eileen Collins.
"""

import json
import os
import tempfile
from dataclasses import replace
from pathlib import Path

import av
import cv2
import numpy as np
import onnx
from PIL import Image

import kinlens

HOPPER, COLLINS = kinlens.demo_portraits().values()
CROPS = [
    np.asarray(Image.open(path).convert("RGB").crop(box).resize((160, 160)))
    for path, box in ((HOPPER, (90, 40, 430, 380)), (COLLINS, (135, 30, 315, 210)))
]
# Few dimensions keep the files small.
METHOD_SETTINGS = {
    "sbm": {"dimensions": 2},
    "abm": {"dimensions": 2},
    "rsbm": {"dimensions": 2, "keep": 3},
    "mtl": {"dimensions": 2},
    "nrml": {"dimensions": 3, "directions": 2},
    "mnrml": {"dimensions": 2, "directions": 2},
    "eigenfaces": {"components": 2},
}
TREE = (
    "0 HEAD|0 @I1@ INDI|1 NAME Grace /Hopper/|1 SEX F|1 BIRT|2 DATE 9 DEC 1906|"
    "0 @I2@ INDI|1 NAME Mary /Murray/|1 SEX F|0 @I3@ INDI|1 NAME Roger /Murray/|1 SEX M|"
    "0 @F1@ FAM|1 CHIL @I1@|1 CHIL @I2@|1 CHIL @I3@|0 TRLR|"
)
POOLING_NETWORK = """
    <ir_version: 9, opset_import: ["": 18]>
    pool (float[n, 3, 32, 32] x) => (float[n, 3, 4, 4] y) {
        y = AveragePool <kernel_shape = [8, 8], strides = [8, 8]> (x)
    }"""


def make_face(family, member):
    shared_rng, own_rng = np.random.default_rng(family), np.random.default_rng([family, member])
    offsets = shared_rng.normal(0, 3, (5, 5, 2)) + own_rng.normal(0, 1.5, (5, 5, 2))
    grid = np.dstack(np.meshgrid(np.arange(160), np.arange(160)))
    field = (grid + cv2.resize(offsets, (160, 160), interpolation=cv2.INTER_CUBIC)).astype("f")
    face = cv2.remap(CROPS[family % 2], field, None, 1, borderMode=cv2.BORDER_REPLICATE)
    tint = shared_rng.uniform(0.7, 1.1, 3) + own_rng.normal(0, 0.03, 3)
    return Image.fromarray((face * tint).clip(0, 255).astype(np.uint8))


def write_album():
    Path("photos").mkdir()
    Image.fromarray(CROPS[0]).save("photos/hopper.jpg", quality=92)
    Image.fromarray(CROPS[0][:, ::-1]).save("photos/mirrored.jpg", quality=92)
    Image.fromarray(np.hstack(CROPS)).save("photos/reunion.jpg", quality=92)
    make_face(4, 0).save("photos/mary.jpg", quality=92)
    with av.open("photos/film.mp4", "w") as video:
        stream = video.add_stream("mpeg4", 1, width=160, height=160, bit_rate=10**6)
        # The second person moves, so another detector may prefer another frame.
        for person, shift in ((0, 0), (0, 3), (1, 0), (1, 14), (1, -14)):
            frame = av.VideoFrame.from_ndarray(np.roll(CROPS[person], shift, 1), "rgb24")
            video.mux(stream.encode(frame))
        video.mux(stream.encode())
    Path("family.ged").write_text(TREE.replace("|", "\n"))
    album = kinlens.open_album("album.kinlens")
    album.add("photos")
    album.import_tree("family.ged")
    album.name("Eileen Collins", group=album.face("photos/reunion.jpg#2").group)
    assert album.group("Eileen Collins").faces == 2
    album.forget("Eileen Collins")
    album.split(["photos/mary.jpg"])
    album.name("Mary Murray", faces=["photos/mary.jpg"])
    (video_face,) = album.photo("photos/film.mp4").faces
    album.name("Grace Hopper", faces=["photos/hopper.jpg", "photos/reunion.jpg", video_face.id])
    album.date(["photos/hopper.jpg"], "1980s")
    return {
        "summary": album.summary(),
        "tree": album.tree(),
        "faces": {
            path.name: [replace(face, path=None) for face in album.photo(path).faces]
            for path in sorted(Path("photos").iterdir())
        },
        "who": album.who("photos/mirrored.jpg").candidates[0].name,
    }


def write_kinship_models(families):
    Path("network").mkdir()
    onnx.save(onnx.parser.parse_model(POOLING_NETWORK), "network/pool.onnx")
    Path("network/pool.json").write_text('{"side": 32, "mean": 127.5, "std": 60}\n')
    models = {}
    for name in kinlens.method_names():
        method = kinlens.method_named(name)
        if isinstance(method.scorer, kinlens.Fusion):
            for scorer in method.scorer.scorers:
                if isinstance(scorer, kinlens.MultiTask):
                    scorer.set_params(dimensions=2)
        task = "trio" if name in ("sbm", "abm", "rsbm", "relative") else "pair"
        settings = METHOD_SETTINGS.get(name)
        models[name] = kinlens.train(families, method, task=task, settings=settings).model
    model = kinlens.train(families, descriptor="network").model
    models["onnx"] = replace(model, describer=replace(model.describer, source="network"))
    answers = {}
    for name, model in models.items():
        model.save(f"models/{name}.npz")
        rows = [model.describer.describe(face) for face in load_aligned_faces()]
        pairs = np.array([[rows[0], rows[1]], [rows[0], rows[2]]])
        answers[name] = {
            "scores": model.scorer.decision_function(pairs),
            "log10_lr": [
                kinlens.compare("photos/hopper.jpg", other, model=model).log10_lr
                for other in ("photos/mirrored.jpg", "photos/reunion.jpg#2")
            ],
        }
    return answers


def load_aligned_faces():
    stored = np.load("aligned.npz")
    return [
        kinlens.AlignedFace(pixels, points, {})
        for pixels, points in zip(stored["pixels"], stored["points"], strict=True)
    ]


def write_aligned_faces():
    from kinlens.detection.align import align

    photos = [CROPS[0], np.asarray(make_face(4, 0)), CROPS[1]]
    faces = [align(photo, kinlens.faces(photo)[0]) for photo in photos]
    np.savez_compressed(
        "aligned.npz", pixels=[f.pixels for f in faces], points=[f.points for f in faces]
    )


def write_other_models(scratch):
    answers, photo = {}, "photos/reunion.jpg"
    for name in ("skin", "masks", "flagged", "ordinary"):
        (scratch / name).mkdir()
    for index in range(10):
        make_face(index, 0).save(scratch / f"skin/{index}.png")
        Image.fromarray(np.pad(np.full((60, 50), 255, "B"), [(55, 45), (55, 55)])).save(
            scratch / f"masks/{index}.png"
        )
        for name, color, word in (("flagged", 224, "restricted"), ("ordinary", 40, "garden")):
            pixels = np.random.default_rng(index).normal((color, 172, 140), 25, (64, 64, 3))
            pixels[:8] = (20, 60, 200)
            Image.fromarray(pixels.clip(0, 255).astype("B")).save(scratch / f"{name}/{index}.png")
            (scratch / f"{name}/{index}.html").write_text(f"<p>{word} page {index}</p>")
    for kind in ("histogram", "mixture"):
        data = kinlens.SkinData(photos=scratch / "skin", masks=scratch / "masks")
        model = kinlens.train_skin(data, kind=kind, bins=16).model
        model.save(f"models/skin-{kind}.npz")
        answers[f"skin-{kind}"] = kinlens.skin_mask(photo, model=model, adapt=False).skin_fraction
    screen = kinlens.train_screen(scratch / "flagged", scratch / "ordinary").model
    screen.save("models/screen.npz")
    Path("page.html").write_text("<p>restricted page</p>\n")
    answers["screen"] = kinlens.screen(["page.html", photo], screen)
    for person in range(4):
        (scratch / f"people/person{person}").mkdir(parents=True)
        for index in range(6):
            face = make_face(person, index).convert("L").resize((32, 32))
            face.save(scratch / f"people/person{person}/{index}.png")
    make_face(2, 9).convert("L").resize((32, 32)).save("probe.png")
    for name, space in (("eigen", kinlens.Eigenfaces(8)), ("fisher", kinlens.Fisherfaces(8))):
        model = kinlens.train_eigenfaces(scratch / "people", space).product
        model.save(f"models/{name}.npz")
        users = kinlens.enroll(scratch / "people", model).product
        users.save(f"models/{name}-users.npz")
        answers[name] = kinlens.recognize_face("probe.png", users, model)
    return answers


def main():
    os.chdir(Path(__file__).parent)
    Path("models").mkdir()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        os.environ["KINLENS_CACHE"] = name
        for family in range(30):
            (directory := scratch / f"families/F{family}").mkdir(parents=True)
            for member, role in enumerate(["father", "mother", "son", "daughter"]):
                make_face(family, member).save(directory / f"{role}.jpg", quality=92)
        write_aligned_faces()
        answers = {"album": write_album(), "kinship": write_kinship_models(scratch / "families")}
        answers |= write_other_models(scratch)
    answers["landmarks"] = kinlens.guess_landmarks(kinlens.faces("photos/hopper.jpg")[0])
    kinlens.write_landmarks("hopper.jpg.landmarks.txt", answers["landmarks"])
    Path("answers.json").write_text(json.dumps(kinlens.plain(answers), indent=1) + "\n")


main()
