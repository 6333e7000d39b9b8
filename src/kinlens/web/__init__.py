"""The local page. It calls only the public API."""
