"""The family album: an index of photos and faces, a family tree, and "who is this?"."""
