"""Which file in a folder is which."""

import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from edgewise.errors import InputError
from edgewise.io import archives, formats
from edgewise.settings import ReadOptions

TABLES = (".csv", ".tsv", ".txt", ".dat", ".edges", ".edgelist", ".parquet", ".jsonl", ".ndjson", ".xlsx")
NOT_DATA = re.compile(r"[.~]|__MACOSX|readme|(licen[cs]e|citing|release_v\d+)(\.txt|\.md)?$", re.I)
# The last of these words in a file's name gives its role.
WORDS = {
    "edges": "edges edge edgelist adj adjacency",
    "nodes": "nodes node vertices target targets labels label",
    "graphs": "graphs",
    "features": "features feats",
}
ROLES = {word: role for role, words in WORDS.items() for word in words.split()}


class Contents(NamedTuple):
    """The files to read as a graph each, the options that name the others, and what to tell the user."""

    files: list[Path]
    options: ReadOptions
    notes: tuple[str, ...] = ()


def contents(folder: Path, options: ReadOptions) -> Contents:
    entries = sorted(path for path in folder.iterdir() if not NOT_DATA.match(path.name))
    if found := [pair for pair in formats.markers(folder) if options.format in (None, pair[1])]:
        if len(found) > 1:
            raise _ambiguous(folder, [path for path, _ in found], "Put each set in a folder of its own.")
        return Contents([found[0][0]], replace(options, format=found[0][1]))
    if len(entries) == 1 and (entries[0].is_dir() or archives.is_archive(entries[0])):
        return Contents(entries, options)
    files = [path for path in entries if path.is_file()]
    graphs = {path: name for path in files if (name := formats.of_file(path)) and _role(path) != "features"}
    graphs = {path: name for path, name in graphs.items() if options.format in (None, name)}
    tables = [path for path in files if path not in graphs and _is_table(path)]
    if graphs and not any(_role(path) == "edges" for path in tables):
        return _graph_files(folder, graphs, tables, options)
    if tables:
        return _tables(folder, tables, list(graphs), options)
    raise _ambiguous(folder, entries, "Give the graph file, the edge table or the folder of one set.")


def _graph_files(folder: Path, graphs: dict[Path, str], tables: list[Path], options: ReadOptions) -> Contents:
    if len({formats.stem(path).lower() for path in graphs}) == 1:
        first = min(graphs, key=lambda path: list(formats.FORMATS).index(graphs[path]))
        return Contents([first], options, _unread([*(path for path in graphs if path != first), *tables]))
    if len(set(graphs.values())) > 1:
        raise _ambiguous(folder, list(graphs), "Give one of them, or choose a format with --format.")
    return Contents(
        list(graphs), options, (f"Each of the {len(graphs):,} files is a graph.", *_unread(tables))
    )


def _tables(folder: Path, tables: list[Path], others: list[Path], options: ReadOptions) -> Contents:
    by_role = {role: [path for path in tables if _role(path) == role] for role in (*WORDS, None)}
    edges = tables if len(tables) == 1 else by_role["edges"] or by_role[None]
    companions = {role: by_role[role] for role in WORDS if role != "edges" and not _given(options, role)}
    companions = {role: paths for role, paths in companions.items() if paths and paths != edges}
    if len(edges) != 1 or any(len(paths) > 1 for paths in companions.values()):
        raise _ambiguous(
            folder, tables, "Give the edge table itself, and the others with --nodes or --features."
        )
    chosen = {role: path for role, (path,) in companions.items()}
    notes = [f"The {role} are in {path.name}." for role, path in {"edges": edges[0], **chosen}.items()]
    unread = _unread([*(path for path in tables if path not in (*edges, *chosen.values())), *others])
    named = replace(options, **{role: str(path) for role, path in chosen.items()})  # type: ignore[arg-type]
    return Contents(edges, named, (*(notes if len(tables) > 1 else ()), *unread))


def _given(options: ReadOptions, role: str) -> bool:
    value = getattr(options, role)
    return bool(value) if isinstance(value, tuple) else value is not None


def _is_table(path: Path) -> bool:
    return formats.suffix(path) in TABLES or _role(path) is not None


def _role(path: Path) -> str | None:
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", path.name).lower())
    roles = [ROLES[word] for word in words if word in ROLES]
    if "edges" in roles and roles[-1] != "edges":  # such as `edge_features`
        return None
    role = roles[-1] if roles else None
    if formats.suffix(path) in (".npy", ".npz", ".mtx") and role == "features":
        return role
    if formats.suffix(path) == ".json" and formats.of_file(path) is None:
        return role or "features"
    return role if formats.suffix(path) in TABLES else None


def _unread(paths: list[Path]) -> tuple[str, ...]:
    return (f"Not read: {_listed(paths)}.",) if paths else ()


def _listed(paths: list[Path]) -> str:
    return ", ".join(path.name for path in paths[:10]) + ", ..." * (len(paths) > 10)


def _ambiguous(folder: Path, paths: list[Path], remedy: str) -> InputError:
    return InputError(
        f"Cannot tell what to read in {folder}, which holds {_listed(paths) or 'no data'}. {remedy}"
    )
