"""What stands between a damaged or hostile file and the process."""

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


def check_unpacked(unpacked: int, size: int) -> None:
    if unpacked > FREE_BYTES + MAX_RATIO * size:
        raise InputError(
            f"Its {size:,} bytes would unpack to {unpacked:,} or more. If you trust it, unpack it yourself."
        )
