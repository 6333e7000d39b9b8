"""The album's results as text. Importing a module registers its renderers."""

from kinlens.reports.album_text import exchange, listings, naming

__all__ = ["exchange", "listings", "naming"]
