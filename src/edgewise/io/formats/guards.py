"""What stands between a damaged or hostile file and the process."""

import gzip
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edgewise.errors import EdgewiseError, InputError

# A file may declare nodes or columns that it never mentions again, but only so many for its size.
FREE_ITEMS = 1_000_000
ITEMS_PER_BYTE = 10
# Likewise for what compressed data unpacks to. Sparse features stored as a dense matrix reach about 300.
FREE_BYTES = 2**28
MAX_RATIO = 500
# And for a table in which nearly every cell is blank.
FREE_CELLS = 20_000_000
CELLS_PER_VALUE = 50
BLOCK_BYTES = 2**23  # small enough that the allocator hands out the same memory again


@contextmanager
def parsing(path: Path, what: str) -> Iterator[None]:
    """Turn whatever a parser raises on a bad file into an `InputError` that names the file."""
    try:
        yield
    except InputError as error:
        if path.name in str(error):
            raise
        raise InputError(f"{path}: {error}") from error
    except (EdgewiseError, ImportError):
        raise
    except Exception as error:  # parsers raise nearly every built-in kind
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"Cannot read {error.filename or path}: {error.strerror}.") from error
        cause = " ".join(str(error).split("\n\n")[0].split())[:300].rstrip(".") or type(error).__name__
        raise InputError(
            f"Cannot read {path} as {what}: {cause}. Export it again, or name its format with --format."
        ) from error


def check_claim(count: int, what: str, size: int) -> None:
    """Refuse a count that a file of `size` bytes could not plausibly describe."""
    if not 0 <= count <= FREE_ITEMS + ITEMS_PER_BYTE * size:
        raise InputError(f"It claims {count:,} {what} in {size:,} bytes, so it is damaged. Export it again.")


def check_cells(rows: int, columns: int, values: int) -> None:
    """Refuse a table far larger than the `values` that fill it."""
    if rows * columns > FREE_CELLS + CELLS_PER_VALUE * values:
        raise InputError(
            f"Its {rows:,} rows have {columns:,} different attributes, nearly all blank. "
            "Give sparse features with --features."
        )


def check_unpacked(unpacked: int, size: int) -> None:
    if unpacked > FREE_BYTES + MAX_RATIO * size:
        raise InputError(
            f"Its {size:,} bytes would unpack to {unpacked:,} or more. If you trust it, unpack it yourself."
        )


def open_zip(path: Path) -> zipfile.ZipFile:
    """A zip archive that unpacks to a sensible size."""
    archive = zipfile.ZipFile(path)
    try:
        check_unpacked(sum(entry.file_size for entry in archive.infolist()), path.stat().st_size)
        # Python bounds the memory of no other method by the size that an entry declares.
        if {entry.compress_type for entry in archive.infolist()} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
            raise InputError("It uses a rare compression method. Unpack it yourself.")
    except InputError:
        archive.close()
        raise
    return archive


def read_bytes(path: Path) -> bytes:
    """The content of a file, unpacked if it is gzipped."""
    return b"".join(read_blocks(path, max(BLOCK_BYTES, path.stat().st_size)))


def read_blocks(path: Path, size: int) -> Iterator[bytes]:
    """The same in blocks of up to this size."""
    size = min(size, 2**22 + 8 * path.stat().st_size)  # a read allocates all that it asks for
    with path.open("rb") as raw:
        packed = raw.peek(2).startswith(b"\x1f\x8b")
        with gzip.open(raw) if packed else raw as file:
            while block := file.read(size):
                if packed:
                    check_unpacked(file.tell(), path.stat().st_size)
                yield block
