"""Readers and writers of files. They convert at the edge, to the types of `arrays`."""
