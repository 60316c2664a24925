"""Whether this installation works, and what it has."""

import os
import platform
from dataclasses import asdict, dataclass
from importlib import metadata
from typing import Any, NamedTuple

import torch

from edgewise import __version__
from edgewise.nn import GNN
from edgewise.progress import announcing
from edgewise.sampling.prefetch import prefetched
from edgewise.sparse import Edges, use_reference
from edgewise.sparse.cuda.replay import REHEARSALS, Replay
from edgewise.sparse.cuda.switches import switched_on

_LIBRARIES = ("torch", "numba", "numpy", "scipy", "polars", "scikit-learn")
_EXTRAS = {"chem": "rdkit", "mesh": "trimesh", "play": "fastapi", "ray": "ray"}

_MATCHES = "a training step matches plain torch"

# Together they reach every CUDA kernel. The CPU takes only the first: the others compile slowly there.
_STACKS: list[dict[str, Any]] = [
    {"layer": "gcn"},
    {"layer": "gatv2", "heads": 2},
    {"layer": "gatv2", "heads": 2, "edge_dim": 2, "layers": 1},
    {"layer": "sage", "aggregation": "max", "layers": 1},
]


class _Batch(NamedTuple):
    x: torch.Tensor
    edges: Edges


@dataclass(frozen=True)
class Checkup:
    facts: dict[str, str]
    faults: list[str]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        return "\n".join(f"{name:14}{fact}" for name, fact in self.facts.items())


def checkup() -> Checkup:
    """Versions, threads, devices and extras, and a training step on each device against plain torch."""
    from edgewise.sparse.cpu import memory

    facts = {
        "edgewise": __version__,
        "python": f"{platform.python_version()} on {platform.platform(terse=True)}",
    }
    facts |= {name: _version(name) or "missing" for name in _LIBRARIES}
    facts["threads"] = str(torch.get_num_threads())
    facts["vectors"] = "AVX-512" if memory.AVX512 else "AVX2" if memory.AVX2 else "portable"
    for extra, library in _EXTRAS.items():
        found = _version(library)
        facts[f"{extra} extra"] = (
            f"{library} {found}" if found else f'not installed: pip install ".[{extra}]"'
        )
    facts["EDGEWISE_DATA"] = os.environ.get("EDGEWISE_DATA") or "not set, so named data sets are downloaded"
    accelerator, faults = torch.accelerator.current_accelerator(check_available=True), []
    for device in ["cpu", *([accelerator.type] if accelerator else [])]:
        if device == "cuda":
            facts["gpu"] = f"{torch.cuda.get_device_name()}, Triton {_version('triton') or 'missing'}"
            facts["EDGEWISE_CUDA"] = ", ".join(sorted(switched_on())) or "nothing is on, so plain torch"
        facts[device] = _verdict(device)
        tuned = device == "cuda" and switched_on()
        remedy = "Set EDGEWISE_CUDA=none." if tuned else "Reinstall torch and Numba."
        faults += [f"The kernels do not work on {device}. {remedy}"] * (facts[device] != _MATCHES)
    return Checkup(facts, faults)


def _version(distribution: str) -> str | None:
    return next((found.version for found in metadata.distributions(name=distribution)), None)


def _verdict(device: str) -> str:
    for stack in _STACKS[: 1 if device == "cpu" else None]:
        try:
            with use_reference():
                expected = _gradient("cpu", stack)
            with announcing():
                found = _gradient(device, stack)
        except Exception as error:  # Triton and Numba have many kinds, such as for a missing C compiler
            return f"FAILED: {type(error).__name__}: {str(error).strip()[-300:]}"
        if not (found - expected).norm() <= 1e-3 * expected.norm():
            return "WRONG RESULTS"
    return _MATCHES


def _gradient(device: str, stack: dict[str, Any]) -> torch.Tensor:
    """The first layer's gradients, by way of each fast path that is on."""
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(0)
        src, dst = torch.randint(3000, (2, 30_000))
        src[:500] = dst[-500:] = 0  # a hub, whose edges a GPU adds up in pieces
        edges = Edges.from_pairs(src, dst, 3000, features=torch.randn(30_000, 2))
        net, x = GNN(in_dim=16, hidden=16, out_dim=7, dropout=0, **stack).to(device), torch.randn(3000, 16)
    (batch,) = prefetched([_Batch(x, edges)], device)

    def step() -> torch.Tensor:
        grads = torch.autograd.grad(net(*batch).square().mean(), list(net.layers[0].parameters()))
        return torch.cat([grad.flatten() for grad in grads])

    if device != "cuda" or "graphs" not in switched_on():
        return step().cpu()
    replay = Replay(torch.device(device))
    return [replay(step).cpu() for _ in range(REHEARSALS + 1)][-1]
