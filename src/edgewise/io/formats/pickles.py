"""Arrays out of a pickle, without importing or calling anything that it names.

Each allowed name becomes an inert record of its arguments. Arrays are then built from the recorded bytes,
so not even NumPy's own unpickling code sees the file.
"""

import io
import pickle
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from edgewise.errors import InputError
from edgewise.io.formats.guards import open_zip


class Record:
    """What a pickle asked to have built."""

    args: Any
    state: Any = None

    def __new__(cls, *args: Any) -> "Record":
        record = super().__new__(cls)
        record.args = args
        return record

    def __setstate__(self, state: Any) -> None:
        self.state = state


def array(record: Any) -> np.ndarray:
    """The numeric array that a record describes."""
    if not isinstance(record, Record):
        raise InputError("The pickle does not hold an array.")
    if record.state is None:  # protocol 5
        data, dtype, shape, order = record.args
    else:
        _, shape, dtype, fortran, data = record.state
        order = "F" if fortran else "C"
    code, endian = dtype.args[0], dtype.state[1]
    if not (isinstance(code, str) and code[0] in "biuf" and code[1:].isdigit()):
        raise InputError("The pickle holds an array of something other than numbers.")
    if isinstance(data, Record):  # bytes, as protocol 2 spells them
        data = data.args[0] if data.args else b""
    raw = data.encode("latin1") if isinstance(data, str) else data
    return np.frombuffer(raw, endian + code).reshape(shape, order=order).astype(code)


def unpickle(data: bytes | io.BytesIO) -> Any:
    """The next pickle, as numbers, text, lists, dictionaries and records."""
    return _Unpickler(io.BytesIO(data) if isinstance(data, bytes) else data, encoding="latin1").load()


def torch_arrays(path: Path) -> dict[str, np.ndarray]:
    """The dictionary of NumPy arrays that `torch.save` wrote."""
    if zipfile.is_zipfile(path):
        with open_zip(path) as archive:
            saved = unpickle(archive.read(archive.namelist()[0].partition("/")[0] + "/data.pkl"))
    else:  # the older container: a magic number, a version and a description of the system come first
        file = io.BytesIO(path.read_bytes())
        *_, saved = (unpickle(file) for _ in range(4))
    return {name: array(record) for name, record in saved.items() if isinstance(record, Record)}


def _then_list(load: Callable[[Any], None]) -> Callable[[Any], None]:
    def load_as_list(unpickler: Any) -> None:
        load(unpickler)
        unpickler.stack[-1] = list(unpickler.stack[-1])

    return load_as_list


_RECORDED = {
    "numpy": ("ndarray", "dtype", "_reconstruct", "_frombuffer"),
    "scipy": ("csr_matrix", "csr_array"),
    "_codecs": ("encode",),
    "builtins": ("list", "bytes"),
    "__builtin__": ("list", "bytes"),
}


# The pure-Python unpickler, because the C one allocates whatever size a file claims.
class _Unpickler(pickle._Unpickler):
    dispatch: ClassVar[dict[int, Any]] = dict(pickle._Unpickler.dispatch)
    dispatch[pickle.BYTEARRAY8[0]] = dispatch[pickle.BINBYTES8[0]]
    # Hashing a deeply nested tuple overflows the stack. A list cannot be hashed.
    for opcode in pickle.TUPLE + pickle.TUPLE1 + pickle.TUPLE2 + pickle.TUPLE3 + pickle.FROZENSET:
        dispatch[opcode] = _then_list(dispatch[opcode])

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) in {("collections", "defaultdict"), ("collections", "OrderedDict")}:
            return lambda *_: {}
        if name in _RECORDED.get(module.partition(".")[0], ()):
            return type(name, (Record,), {})
        raise InputError(
            f"The pickle names {module}.{name}, which is no array or container. It was refused and nothing "
            "ran. Get the file again from its publisher."
        )
