"""A store's folder: a manifest, and beside it the one folder of files that the manifest names.

A new version is written next to the old one, and takes its place when the manifest is replaced.
"""

import json
import os
import re
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import polars as pl
from filelock import FileLock, Timeout
from xxhash import xxh3_64_hexdigest

from edgewise.errors import InputError
from edgewise.files import check_writable, clear_leftovers, replacing
from edgewise.io.store import files as formats
from edgewise.io.store.files import Content

FORMAT = 1
MANIFEST = "edgewise-store.json"
MAX_MANIFEST = 2**26
_LOCK = ".edgewise-store.lock"
_VERSION = re.compile(r"edgewise-[0-9a-f]{12}")
_FILE = re.compile(r"[a-z0-9_]+\.(npy|arrow)")
_TRIES = 5


def is_store(path: Path) -> bool:
    """Whether this is a store, or what a killed conversion or a careless copy left of one."""
    return (path / MANIFEST).exists() or any(_versions(path))


def check_destination(path: Path) -> None:
    """Refuse, before any long work, a place where a store cannot or must not be written."""
    with _writing(path):
        if path.exists() and not (
            path.is_dir() and (is_store(path) or set(path.iterdir()) <= {path / _LOCK})
        ):
            raise InputError(f"{path} exists and is not a store, so it is not replaced. Choose another name.")
    check_writable(path, folder=True)


def write(path: Path, description: dict[str, Any], files: Mapping[str, Content]) -> None:
    """Write a store. Whatever happens, an older one there is either whole or wholly replaced."""
    check_destination(path)
    new = not path.exists()
    try:
        with _writing(path):
            path.mkdir(parents=True, exist_ok=True)
            with FileLock(path / _LOCK, timeout=0):
                _sweep(path)
                try:
                    _add_version(path, description, files)
                finally:
                    _sweep(path)
    finally:
        if new and path.is_dir() and not is_store(path):
            with suppress(OSError):
                (path / _LOCK).unlink(missing_ok=True)
                path.rmdir()


@contextmanager
def opened(path: Path) -> Iterator[tuple[dict[str, Any], dict[str, Content]]]:
    """The manifest and the checked files. Whatever the block finds wrong with them counts as damage."""
    try:
        yield _load(path)
    except _NewerError:
        raise
    except FileNotFoundError as error:
        raise _damaged(path, f"it has no {Path(error.filename).name}") from error
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or path}: {error.strerror or error}.") from error
    except KeyError as error:
        raise _damaged(path, f"its manifest lacks {error}") from error
    except (
        ValueError,
        TypeError,
        AttributeError,
        IndexError,
        RuntimeError,
        pl.exceptions.PolarsError,
    ) as error:
        raise _damaged(path, str(error).split("\n")[0][:200].rstrip(".")) from error


class _NewerError(InputError):
    """A store that is not damaged, though it cannot be read."""


def _damaged(path: Path, cause: str) -> InputError:
    return InputError(f"The store {path} is damaged or unfinished: {cause}. Convert or copy it again.")


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except Timeout as error:
        raise InputError(
            f"Another process is writing {path}. Wait for it, or choose another name."
        ) from error
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error


def _add_version(path: Path, description: dict[str, Any], files: Mapping[str, Content]) -> None:
    version = path / f"edgewise-{secrets.token_hex(6)}"
    version.mkdir()
    entries = dict(formats.save(version, name, content) for name, content in files.items())
    manifest = {"format": FORMAT, "folder": version.name, "files": entries, **description}
    manifest = json.loads(json.dumps(manifest, default=lambda number: number.item()))
    _sync(version)
    with replacing(path / MANIFEST) as scratch:
        scratch.write_text(json.dumps(manifest | {"xxh3": checksum(manifest)}, indent=1) + "\n", "ascii")
    _sync(path)


def checksum(manifest: dict[str, Any]) -> str:
    """Of what a manifest says, however its lines end."""
    return xxh3_64_hexdigest(json.dumps(manifest, sort_keys=True).encode())


def _sync(folder: Path) -> None:
    """Make a folder's entries outlast a power cut, where the system can open a folder."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _versions(path: Path) -> Iterator[Path]:
    return (entry for entry in path.glob("edgewise-*") if _VERSION.fullmatch(entry.name))


def _sweep(path: Path) -> None:
    """Remove the versions that the manifest does not name. On Windows, one that is open stays for now."""
    clear_leftovers(path / MANIFEST)
    try:
        current = _manifest(path)["folder"]
    except FileNotFoundError:
        current = None
    except (
        ValueError,
        KeyError,
        TypeError,
        RecursionError,
    ):  # nothing goes until a sound manifest replaces it
        return
    for version in list(_versions(path)):
        if version.name != current:
            shutil.rmtree(version, ignore_errors=True)


def _manifest(path: Path) -> dict[str, Any]:
    with (path / MANIFEST).open("rb") as file:
        manifest = json.loads(file.read(MAX_MANIFEST))
    if manifest["format"] > FORMAT:
        raise _NewerError(
            f"The store {path} has format {manifest['format']}, and this edgewise reads up to {FORMAT}. "
            "Upgrade edgewise, or convert the data again."
        )
    if manifest.pop("xxh3") != checksum(manifest):
        raise ValueError("its manifest has changed")
    if not (_VERSION.fullmatch(manifest["folder"]) and all(map(_FILE.fullmatch, manifest["files"]))):
        raise ValueError("its manifest names a path that is not the store's own")
    return manifest


def _load(path: Path, tries: int = _TRIES) -> tuple[dict[str, Any], dict[str, Content]]:
    manifest = _manifest(path)
    try:
        entries, version = manifest["files"].items(), path / manifest["folder"]
        return manifest, {Path(name).stem: formats.load(version / name, entry) for name, entry in entries}
    except FileNotFoundError:
        if tries and _manifest(path) != manifest:  # a conversion has just replaced it
            return _load(path, tries - 1)
        raise
