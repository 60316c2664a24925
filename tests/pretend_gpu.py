"""A second device for machines without a GPU: CPU memory that says it is `cuda`, and keeps CUDA's rules.

It refuses to mix devices, refuses NumPy, lists each place where the host would wait, counts its bytes, and
records and replays CUDA graphs. It knows nothing of speed, races between streams, or CUDA's own kernels.
"""

import sys
import warnings
import weakref
from collections import Counter
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from unittest.mock import MagicMock

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

CUDA = torch.device("cuda", 0)
_SAYS = {Tensor.device.__get__: CUDA, Tensor.is_cuda.__get__: True, Tensor.is_cpu.__get__: False}
_INDEXING = {"index", "index_put", "index_put_", "_index_put_impl_"}
_READ_BACK = {
    *("_local_scalar_dense", "nonzero", "masked_select", "equal", "allclose", "bincount", "_unique2"),
    *("unique_dim", "unique_consecutive", "_linalg_check_errors", "_linalg_svd", "_linalg_eigh", "_coalesce"),
    *("_to_sparse", "_to_sparse_csr"),
}


def _tensors(values):
    for value in values:
        if isinstance(value, Tensor):
            yield value
        elif isinstance(value, list | tuple):
            yield from _tensors(value)


def _storage(tensor):
    if tensor.layout != torch.strided:
        with torch._C._DisableTorchDispatch():
            tensor = tensor._values() if tensor.is_sparse else tensor.detach().values()
    return tensor.untyped_storage()


def _is_cuda(device):
    return isinstance(device, str | torch.device) and torch.device(device).type == "cuda"


class PretendGPU(TorchFunctionMode):
    """`waits` counts the source lines at which the host waited for the device or for a copy."""

    def __init__(self):
        super().__init__()
        self.waits, self.bytes, self.peak, self.limit = Counter(), 0, 0, torch.inf
        self.replays, self.recording, self.warning = 0, None, False
        self.workspace = False  # whether cuBLAS has scratch memory, which the end of any recording frees
        self._on, self._pinned = weakref.WeakSet(), weakref.WeakSet()
        self._nowhere = weakref.WeakSet()  # made inside an operation, which would have chosen the device

    @contextmanager
    def installed(self, monkeypatch):
        backward = torch.autograd._engine_run_backward

        def within(*arguments, **options):
            with self:
                return backward(*arguments, **options)

        monkeypatch.setattr(Tensor, "record_stream", lambda *_: None, raising=False)
        monkeypatch.setattr(torch.autograd, "_engine_run_backward", within)
        clear = partial(setattr, self, "workspace", False)
        monkeypatch.setattr(torch._C, "_cuda_clearCublasWorkspaces", clear, raising=False)
        for name, stand_in in {
            **dict.fromkeys(("Stream", "current_stream"), lambda *_, **__: MagicMock()),
            **dict.fromkeys(("manual_seed", "get_rng_state", "set_rng_state"), lambda *_, **__: None),
            **dict.fromkeys(("stream", "device"), lambda _: nullcontext()),
            "mem_get_info": lambda _: (2**33, 2**33),
            "memory_reserved": lambda _: self.peak,
            "memory_allocated": lambda _: self.bytes,
            "get_sync_debug_mode": lambda: self.warning,
            "set_sync_debug_mode": lambda mode: setattr(self, "warning", mode),
            "CUDAGraph": lambda: _Recording(self),
            "graph": lambda graph, **_: graph.capturing(),
        }.items():
            monkeypatch.setattr(torch.cuda, name, stand_in)
        with self, _Operations(self):
            yield self

    def holds(self, tensor):
        return _storage(tensor) in self._on

    def wait(self):
        if self.recording is not None:
            raise RuntimeError("operation not permitted when stream is capturing")
        if self.warning:
            warnings.warn("called a synchronizing CUDA operation", stacklevel=1)
        frame = sys._getframe()
        while frame.f_back and not frame.f_globals["__name__"].startswith("edgewise"):
            frame = frame.f_back
        self.waits[f"{Path(frame.f_code.co_filename).name}:{frame.f_lineno} {frame.f_code.co_name}"] += 1

    def put(self, tensor, on=True):
        self._nowhere.discard(storage := _storage(tensor))
        if on and storage not in self._on:
            if self.bytes + storage.nbytes() > self.limit:
                raise torch.OutOfMemoryError("CUDA out of memory.")
            self._on.add(storage)
            self._count(storage.nbytes())
            weakref.finalize(storage, self._count, -storage.nbytes())
        elif not on and storage in self._on:
            self._on.discard(storage)
        return tensor

    def _count(self, change):
        self.bytes += change
        self.peak = max(self.peak, self.bytes)

    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), getattr(func, "__name__", "")
        if name == "__get__":
            return _SAYS[func] if func in _SAYS and self.holds(args[0]) else func(*args)
        if func in (Tensor.to, Tensor.cpu, Tensor.cuda):
            return self._moved(name, *args, **kwargs)
        if name == "pin_memory":
            self._pinned.add(_storage(copy := args[0].clone()))
            return copy
        if name in ("numpy", "__array__", "tolist") and self.holds(args[0]):
            if name != "tolist":
                raise TypeError("can't convert cuda:0 device type tensor to numpy.")
            self.wait()
        given, device = list(_tensors([*args, *kwargs.values()])), kwargs.get("device")
        if name in ("_parse_to", "device") or (device is None and given and name not in ("new_tensor",)):
            return func(*args, **kwargs)
        on = _is_cuda(device) or (device is None and bool(given) and self.holds(given[0]))
        if on and kwargs.get("generator"):
            raise RuntimeError("Expected a 'cuda' device type for generator but found 'cpu'")
        out = func(*args, **kwargs | {"device": "cpu"} if on else kwargs)
        if not isinstance(out, Tensor):
            return out
        if name in ("tensor", "as_tensor", "new_tensor") and (on or given) and on != self.holds(out):
            self.wait()
            out = out.clone()
        return self.put(out, on)

    def _moved(self, name, tensor, *args, copy=False, **kwargs):
        if name == "to":
            device, dtype, non_blocking, _ = torch._C._nn._parse_to(*args, **kwargs)
            like = args and isinstance(args[0], Tensor)
            on = self.holds(args[0] if like else tensor) if like or device is None else _is_cuda(device)
        else:
            on, dtype, non_blocking = name == "cuda", None, False
        if on == self.holds(tensor):
            return tensor.to(dtype or tensor.dtype, copy=copy)
        if not (non_blocking and _storage(tensor) in self._pinned):
            self.wait()
        return _Crossing.apply(self, tensor, on).to(dtype or tensor.dtype)


class _Crossing(torch.autograd.Function):
    @staticmethod
    def forward(ctx, gpu, tensor, on):
        ctx.gpu, ctx.on = gpu, on
        with nullcontext() if on else torch._C._DisableTorchDispatch():
            return gpu.put(tensor.clone(), on)

    @staticmethod
    def backward(ctx, grad):
        ctx.gpu.wait()
        with torch._C.DisableTorchFunction():
            return None, _Crossing.apply(ctx.gpu, grad, not ctx.on), None


class _Operations(TorchDispatchMode):
    def __init__(self, gpu):
        super().__init__()
        self.gpu = gpu

    @classmethod
    def _should_skip_dynamo(cls):  # or torch would import its compiler, which takes seconds
        return False

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        with torch._C.DisableTorchFunction():
            return self._run(func, args, kwargs or {})

    def _run(self, func, args, kwargs):
        gpu, name = self.gpu, func.overloadpacket.__name__
        given = [t for t in _tensors([*args, *kwargs.values()]) if _storage(t) not in gpu._nowhere]
        on = any(map(gpu.holds, given))
        if on:
            self._check(name, args, kwargs, [t for t in given if not gpu.holds(t)])
            gpu.workspace |= name in ("mm", "addmm")
        out = func(*args, **kwargs)
        if gpu.recording is not None:
            gpu.recording.append((func, args, kwargs, out))
        for tensor in _tensors([out]):
            if on and not (name == "copy_" and any(tensor is each for each in given)):
                gpu.put(tensor)
            elif not given and name != "lift_fresh":
                gpu._nowhere.add(_storage(tensor))
        return out

    def _check(self, name, args, kwargs, on_host):
        gpu = self.gpu
        indices = list(_tensors(args[1])) if name in _INDEXING else []
        crosses = name == "copy_" or (indices and gpu.holds(args[0]))
        allowed = [*indices, *(t for t in on_host if not t.ndim)] if name != "copy_" else on_host
        written = name.endswith("_") and any(args[0] is t for t in on_host)
        if (on_host and (indices or written) and not crosses) or any(
            all(t is not each for each in allowed) for t in on_host
        ):
            raise RuntimeError(f"Expected all tensors to be on the same device, in {name}: cuda:0 and cpu")
        masks = any(t.dtype == torch.bool for t in indices)
        unsized = name == "repeat_interleave" and kwargs.get("output_size") is None
        if name in _READ_BACK or masks or unsized or (crosses and on_host):
            gpu.wait()


class _Recording:
    """Real capture runs nothing. Here it runs, and stands for the first replay."""

    def __init__(self, gpu):
        self.gpu, self.operations, self.fresh = gpu, [], True

    @contextmanager
    def capturing(self):
        assert not self.gpu.workspace, "this recording would write to memory that another may free"
        self.gpu.recording = self.operations
        try:
            yield
        finally:
            self.gpu.recording = None

    def replay(self):
        self.gpu.replays += 1
        with torch.no_grad(), torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch():
            for func, args, kwargs, out in [] if self.fresh else self.operations:
                for old, new in zip(_tensors([out]), _tensors([func(*args, **kwargs)]), strict=True):
                    if _storage(old) is not _storage(new):
                        old.data.copy_(new)
        self.fresh = False
