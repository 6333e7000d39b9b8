"""Makes every shipped weight. Needs the `train` extra; run as `python -m kinlens.training`."""
