"""A matrix from a NumPy, SciPy or Matrix Market file."""

from pathlib import Path
from typing import Any

import numpy as np

from edgewise.errors import InputError
from edgewise.graph.parts import by_parts
from edgewise.io.formats import mtx
from edgewise.io.formats.guards import check_claim, open_zip, read_bytes

SUFFIXES = (".npy", ".npz", ".mtx", ".mm")


def read_matrix(path: Path, suffix: str) -> Any:
    if suffix == ".npy":
        mapped = np.lib.format.open_memmap(path, "r")  # which checks the shape against the file
        return by_parts(np.asarray, mapped) if mapped.ndim else np.array(mapped)
    return _archived(path) if suffix == ".npz" else mtx.parsed(read_bytes(path))


def _archived(path: Path) -> Any:
    from scipy.sparse import load_npz

    open_zip(path).close()
    with np.load(path) as arrays:
        if "format" not in arrays:
            if len(arrays.files) != 1:
                raise InputError(
                    f"It holds {len(arrays.files)} arrays. Save the features alone, with numpy.save."
                )
            return arrays[arrays.files[0]]
        for length in arrays["shape"]:
            check_claim(int(length), "rows or columns", path.stat().st_size)
    matrix = load_npz(path)
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)
    return matrix
