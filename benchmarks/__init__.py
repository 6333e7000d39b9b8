"""Times kinlens beside its peers. See docs/speed.md."""
