"""Unpacking zip and tar archives. Every entry is checked before the first is written."""

import io
import shutil
import tarfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path, PureWindowsPath
from typing import Any

from edgewise.errors import InputError
from edgewise.io.formats.guards import check_unpacked, open_zip, parsing, read_bytes

SUFFIXES = (".zip", ".tar", ".tgz", ".tar.gz")
MAX_ENTRIES = 200_000
MAX_DEPTH = 32


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith(SUFFIXES)


def unpack(path: Path, folder: Path) -> None:
    """Write the files of the archive at `path` into `folder`."""
    with parsing(path, "an archive"), ExitStack() as stack:
        entries: Iterator[tuple[str, int, Any]]
        opened: Any
        if path.suffix.lower() == ".zip":
            zipped = stack.enter_context(open_zip(path))
            entries, opened = ((e.filename, e.file_size, e) for e in zipped.infolist()), zipped.open
        else:
            tarred = stack.enter_context(tarfile.open(fileobj=io.BytesIO(read_bytes(path)), mode="r:"))
            entries, opened = map(_tar_entry, tarred), tarred.extractfile
        for target, entry in _checked(entries, folder, path.stat().st_size):
            target.parent.mkdir(parents=True, exist_ok=True)
            with opened(entry) as source, target.open("wb") as copy:
                shutil.copyfileobj(source, copy)


def _tar_entry(entry: tarfile.TarInfo) -> tuple[str, int, tarfile.TarInfo]:
    if not (entry.isfile() or entry.isdir()):
        raise InputError(
            f"Its entry {entry.name!r} is a link or device. If you trust it, unpack it yourself."
        )
    return entry.name + "/" * entry.isdir(), abs(entry.size), entry


def _checked(entries: Iterator[tuple[str, int, Any]], folder: Path, size: int) -> list[tuple[Path, Any]]:
    """Where each file goes."""
    files, total = [], 0
    for count, (name, length, entry) in enumerate(entries, 1):
        place = PureWindowsPath(name)  # which knows both slashes, and drives
        # Windows drops the dots and spaces that end a name.
        if place.anchor or any(not part.rstrip(". ") or ":" in part for part in place.parts):
            raise InputError(f"Its entry {name!r} would be written outside its folder. Nothing was unpacked.")
        if count > MAX_ENTRIES or len(place.parts) > MAX_DEPTH:
            raise InputError("It has too many entries or levels. If you trust it, unpack it yourself.")
        total += length
        check_unpacked(total, size)
        if place.parts and not name.endswith(("/", "\\")):
            files.append((folder.joinpath(*place.parts), entry))
    return files
