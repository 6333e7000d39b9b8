"""From photos of people to calibrated evidence of kinship or identity."""
