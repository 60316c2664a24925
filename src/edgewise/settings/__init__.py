"""The options of reading and training: the one source of keywords, flags and TOML keys. No torch here."""

from edgewise.settings.reading import ReadOptions
from edgewise.settings.training import Settings

__all__ = ["ReadOptions", "Settings"]
