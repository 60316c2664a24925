"""Writing a file so that a failure never harms the one it replaces."""

import os
import secrets
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from edgewise.errors import InputError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which becomes `path` once the block succeeds."""
    target = Path(path).resolve()
    scratch = target.with_name(f"{_mark(target)}{secrets.token_hex(6)}{''.join(Path(path).suffixes[-2:])}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        if target.is_file():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        if scratch.exists():
            scratch.unlink()


def check_writable(path: str | os.PathLike[str], *, folder: bool = False) -> None:
    """Refuse, before any long work, a path where no file, or no `folder` of files, can be written."""
    target = Path(os.path.realpath(path))
    try:
        nearest = next(each for each in (target, *target.parents) if _exists(each))
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    if nearest == target and not folder:
        if not target.is_file():
            raise InputError(f"Cannot write {path}: it is a folder or a device. Give the name of a file.")
        nearest = target.parent
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"Cannot write {path}: {nearest} is not a folder that you may write to.")


def _exists(path: Path) -> bool:
    """`Path.exists`, which from Python 3.14 would hide such errors as a name that is too long."""
    with suppress(FileNotFoundError, NotADirectoryError):
        return bool(path.stat())
    return False


def clear_leftovers(path: Path) -> None:
    """Remove the scratch files of killed writers of `path`. Nobody may be writing it now."""
    target = path.resolve()
    with suppress(OSError):
        for scratch in target.parent.glob(f"{_mark(target)}*"):
            scratch.unlink()


def _mark(target: Path) -> str:
    """Not its name, which may be as long as a name can be."""
    return f".{zlib.crc32(os.fsencode(target.name)):08x}-"
