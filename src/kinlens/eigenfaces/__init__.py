"""Eigenfaces (Turk and Pentland 1991): face space, recognition, search and blending."""
