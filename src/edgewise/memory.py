"""How much memory there is, and arrays that stay out of it."""

import math
import mmap
import shutil
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from edgewise.errors import InputError

_IN_MEMORY = 2**27
# For each version of control groups, by its controller's name: the limit, what is charged to it,
# and the part of that which is only cached files.
_GROUPS = {
    "": ("memory.max", "memory.current", ("inactive_file", "active_file")),
    "memory": (
        *("memory.limit_in_bytes", "memory.usage_in_bytes"),
        ("total_inactive_file", "total_active_file"),
    ),
}


def available(groups: Path = Path("/sys/fs/cgroup"), own: Path = Path("/proc/self/cgroup")) -> int:
    """The bytes that this process could still take, within the limit of its container or its batch job."""
    import psutil

    free = psutil.virtual_memory().available
    paths = dict(line.split(":", 2)[1:] for line in own.read_text().splitlines()) if own.exists() else {}
    for controller, (limit, used, cached) in _GROUPS.items():
        path = Path(paths.get(controller, "").lstrip("/"))
        for group in (groups / controller / each for each in (path, *path.parents)):
            try:
                counts = dict(line.split() for line in (group / "memory.stat").read_text().splitlines())
                room = int((group / limit).read_text()) - int((group / used).read_text())
            except (OSError, ValueError):  # no such group, or its limit reads "max"
                continue
            free = min(free, room + sum(int(counts.get(name, 0)) for name in cached))
    return max(free, 0)


def roomy(shape: tuple[int, ...], dtype: DTypeLike = np.float32, *, scattered: bool = False) -> np.ndarray:
    """An array of zeros. A large one lies in a nameless temporary file, which the system caches or pages out.

    Say `scattered` if only a few rows will be used, and the pages around them are left alone.
    """
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size <= _IN_MEMORY:
        return np.zeros(shape, dtype)
    folder = tempfile.gettempdir()
    if shutil.disk_usage(folder).free < 2 * size:  # a mapped write to a full disk would kill the process
        raise InputError(
            f"{folder} has too little room for {size / 1e9:.1f} GB of working data. "
            "Free some, or set TMPDIR to a folder on a larger disk."
        )
    with tempfile.TemporaryFile() as file:
        file.truncate(size)
        mapping = mmap.mmap(file.fileno(), size)
    if scattered and hasattr(mmap, "MADV_RANDOM"):
        mapping.madvise(mmap.MADV_RANDOM)
    return np.ndarray(shape, dtype, mapping)
