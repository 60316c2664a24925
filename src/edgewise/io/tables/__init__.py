"""Tables as people keep them, read into graphs."""

from edgewise.io.tables.attaching import attach_nodes
from edgewise.io.tables.building import read_tables
from edgewise.io.tables.roles import column_roles
from edgewise.io.tables.sources import read_table

__all__ = ["attach_nodes", "column_roles", "read_table", "read_tables"]
