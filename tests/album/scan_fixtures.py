"""Scans for `fake_networks`: prints too dark for the fake detector, each with fake faces."""

import cv2
import numpy as np
from fakes import draw_fake_face
from PIL import Image

# Left, top, right and bottom. Person 1 is in both of the first two prints.
PRINT_BOXES = (30, 30, 370, 250), (420, 40, 620, 270), (60, 300, 300, 460)
FACES = (1, 60, 80), (2, 220, 80), (1, 460, 90)  # the person, left and top
FACE_BOXES = [(left, top, left + 112, top + 112) for _, left, top in FACES]


def get_corners(box):
    left, top, right, bottom = box
    return [(left, top), (right, top), (right, bottom), (left, bottom)]


def draw_scan():
    pixels, rng = np.zeros((500, 660, 3), np.uint8), np.random.default_rng(0)
    for left, top, right, bottom in PRINT_BOXES:
        texture = rng.choice(np.uint8([12, 26]), (6, 6, 3))
        pixels[top:bottom, left:right] = cv2.resize(texture, (right - left, bottom - top))
    for person, left, top in FACES:
        face = draw_fake_face(person)[24:-24, 24:-24]
        noise = rng.integers(70, 256, (14, 14, 3), np.uint8).repeat(8, 0).repeat(8, 1)
        pixels[top : top + 112, left : left + 112] = cv2.addWeighted(face, 0.75, noise, 0.25, 0)
    return Image.fromarray(pixels)
