"""One reader for each data set. All give the same `Dataset`."""
