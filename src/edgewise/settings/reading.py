"""How to read a user's data."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Each option overrides one of the reader's guesses."""
