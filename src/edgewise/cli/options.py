"""The groups of flags that several commands share. Their names and help come from `settings`."""

from typing import Annotated

from cyclopts import Group, Parameter

from edgewise.settings import ReadOptions, Settings

Reading = Annotated[ReadOptions, Parameter(name="*", group=Group("Data", sort_key=2), negative_iterable=())]
Training = Annotated[Settings, Parameter(name="*", group=Group("Model", sort_key=1), negative_iterable=())]
