"""Pieces of HTML in which the user's text stays text."""

from collections.abc import Container, Iterable, Sequence
from html import escape
from itertools import repeat


def tag(name: str, text: object, kind: str = "") -> str:
    start = f'<{name} class="{kind}">' if kind else f"<{name}>"
    return f"{start}{escape(str(text))}</{name}>"


def each(name: str, texts: Iterable[object]) -> str:
    return "".join(tag(name, text) for text in texts)


def table(
    header: Iterable[object],
    rows: Iterable[Iterable[object]],
    kinds: Sequence[str] = (),
    marked: Container[int] = (),
) -> str:
    """`kinds` are the columns' classes. The rows at the `marked` positions get the class of that name."""

    def row(name: str, cells: Iterable[object], mark: bool = False) -> str:
        start = '<tr class="marked">' if mark else "<tr>"
        return start + "".join(map(tag, repeat(name), cells, kinds or repeat(""))) + "</tr>"

    body = "".join(row("td", cells, k in marked) for k, cells in enumerate(rows))
    return f"<table><thead>{row('th', header)}</thead><tbody>{body}</tbody></table>"


def untypeset(html: str) -> str:
    """Keeps a notebook from typesetting whatever lies between two dollar signs."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'
