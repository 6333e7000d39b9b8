"""ONNX networks: sessions, the bundled registry, external files and Dask."""
