"""From an aligned face to a vector. Describers learn nothing, so their output can be cached."""
