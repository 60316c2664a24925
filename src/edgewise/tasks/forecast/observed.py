"""Reading a graph together with its series."""

from typing import Any, NamedTuple

from edgewise.errors import InputError
from edgewise.graph import Graph
from edgewise.io import read
from edgewise.io.readings import SPELLING
from edgewise.io.series import Series, read_series
from edgewise.io.tables.roles import repeatable
from edgewise.io.timeline import Timeline
from edgewise.settings import ReadOptions


class Observed(NamedTuple):
    """A graph with its series, and the read options that would read more like them."""

    graph: Graph
    series: Series
    reading: dict[str, dict[str, Any]]

    @property
    def notes(self) -> tuple[str, ...]:
        """What the readers guessed. The series may be the list that the graph's reader passed over."""
        return *(note for note in self.graph.notes if "'FX' was not read" not in note), *self.series.notes


def observe(
    data: Any,
    source: Any,
    options: ReadOptions | None,
    target: str | None,
    fitted: tuple[dict[str, Any], Timeline, tuple[str, ...]] | None = None,
) -> Observed:
    """`time`, `id` and `ignore` are about the series. How cells are spelled holds for both tables.

    Args:
        fitted: The `reading`, `timeline` and `places` of what a model was fitted on.
    """
    if isinstance(data, Observed):
        return data
    if source is None:
        raise InputError(
            "A forecast needs the readings on the graph. Give them with --series, or as `series`."
        )
    given = (options or ReadOptions()).given()
    saved, like, places = fitted or ({"graph": {}, "series": {}}, None, ())
    own = {name: given.pop(name) for name in ("time", "id", "ignore") if name in given}
    shared = {name: given.pop(name) for name in SPELLING if name in given}
    shared |= {"skip_absent": True} if fitted else {}
    as_it_is = isinstance(data, Graph) and given.keys() <= shared.keys()
    graph = data if as_it_is else read(data, **saved["graph"] | given | shared)
    series = read_series(source, graph, ReadOptions(**saved["series"] | own | shared), target, like, places)
    of_graph = repeatable(graph)
    spelling = {name: shared[name] for name in ("decimal", "date_order", "missing") if name in shared}
    reading = {"graph": of_graph | {"directed": graph.directed}, "series": series.reading | own | spelling}
    return Observed(graph, series, reading)
