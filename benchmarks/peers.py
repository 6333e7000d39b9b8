"""Run a peer library's job in the peers' virtual environment: `python peers.py JOB YUNET FILE...`.

Prints JSON with the job's time in seconds, excluding model loading, and its outputs.
"""

import json
import sys
import time

import cv2
import dlib
import face_recognition
import numpy as np
from face_recognition.api import face_encoder, pose_predictor_5_point

assert dlib.DLIB_USE_BLAS, "this dlib was built without BLAS"
job, yunet_path, *files = sys.argv[1:]
cv2.setNumThreads(1)
yunet = cv2.FaceDetectorYN.create(yunet_path, "", (320, 320), 0.6)


def detect_boxes(bgr):
    yunet.setInputSize(bgr.shape[1::-1])
    rows = yunet.detect(bgr)[1]
    return [] if rows is None else [[x, y, x + w, y + h] for x, y, w, h in rows[:, :4].tolist()]


def run_face_recognition(file):
    photo = face_recognition.load_image_file(file)
    locations = face_recognition.face_locations(photo)
    face_recognition.face_encodings(photo, locations)
    return [[left, top, right, bottom] for top, right, bottom, left in locations]


def run_yunet_dlib(file, scale=1):
    bgr = cv2.imread(file, {1: cv2.IMREAD_COLOR, 4: cv2.IMREAD_REDUCED_COLOR_4}[scale])
    boxes, rgb = detect_boxes(bgr), cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)
    shapes = [pose_predictor_5_point(rgb, dlib.rectangle(*map(int, box))) for box in boxes]
    if shapes:
        face_encoder.compute_face_descriptor(rgb, dlib.full_object_detections(shapes))
    return np.multiply(boxes, scale).tolist()


def embed_crop(file):
    photo = face_recognition.load_image_file(file)
    locations = face_recognition.face_locations(photo)[:1] or [(0, *photo.shape[1::-1], 0)]
    return face_recognition.face_encodings(photo, locations)[0].tolist()


process, load_input = {
    "plain": (run_face_recognition, str),
    "tuned": (run_yunet_dlib, str),
    "reduced": (lambda file: run_yunet_dlib(file, 4), str),
    "crop": (embed_crop, str),
    "detect": (detect_boxes, cv2.imread),
    "describe": (
        lambda chip: len(face_encoder.compute_face_descriptor(chip)),
        lambda file: cv2.resize(cv2.imread(file), (150, 150)),
    ),
}[job]
items = list(map(load_input, files))
process(items[0])  # warm-up
start = time.perf_counter()
outputs = list(map(process, items))
print(json.dumps({"seconds": time.perf_counter() - start, "outputs": outputs}))
