"""From a photo to its faces, aligned."""
