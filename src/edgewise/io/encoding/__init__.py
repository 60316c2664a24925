"""Columns to numbers and back: `Schema` for features, `Target` for labels."""

from edgewise.io.encoding.leaks import giveaways
from edgewise.io.encoding.matrices import first_columns
from edgewise.io.encoding.schema import Schema
from edgewise.io.encoding.target import Target, known

__all__ = ["Schema", "Target", "first_columns", "giveaways", "known"]
