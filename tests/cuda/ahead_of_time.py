"""Compile the Triton kernels for GPUs that need not be there, and print what came of it as JSON.

python tests/cuda/ahead_of_time.py [--every] 80 90    # --every: each layer's kernels, in both precisions
"""

import json
import os
import re
import sys
from functools import partialmethod
from types import SimpleNamespace

os.environ["TRITON_INTERPRET"] = "0"

import torch
import triton
from triton.backends.compiler import GPUTarget

import edgewise as ew
from edgewise.sparse import cuda, dispatch
from edgewise.sparse.attend import additive, attend, rectified, scaled_dot


def exercise(n, m, dtype, every):
    """Launch each kernel. A launch only compiles, so the results are meaningless."""
    edges = ew.Edges.from_pairs(*torch.randint(n, (2, m)), n, torch.ones(m))
    kernels, x = dispatch.backend(edges.src), torch.ones(n, 128, dtype=dtype, requires_grad=True)
    kernels.spmm(edges.pattern, x.new_ones(m, 4), x, x[0])
    kernels.sddmm(edges.pattern, x, x, 4)
    kernels.argmax(edges.pattern, x)
    others = [(additive(x[:, :4], x[:, :4]), x), (scaled_dot(x, x, 4), x + 1)] * every
    for scores, values in [(rectified(x, x, x[0].view(4, 32)), x), *others]:
        attend(edges, scores, values, 0.5).sum().backward()
    for width in [1, 7, 40, 1433] * every:
        kernels.spmm(edges.pattern, None, x.new_ones(n, width), None)
        kernels.sddmm(edges.pattern, x.new_ones(n, width), x.new_ones(n, width), 1)
        narrow = x.new_ones(n, min(width, 512)).requires_grad_()
        attend(edges, additive(narrow[:, :1], narrow[:, :1]), narrow).sum().backward()


def compile_for(capability, every):
    compiled, run = {}, triton.JITFunction.run

    def only_compile(self, *arguments, **options):
        binary = run(self, *arguments, **options | {"warmup": True})
        compiled[binary.hash] = binary

    driver = SimpleNamespace(
        get_current_device=lambda: capability,
        get_current_stream=lambda device: 0,
        get_current_target=lambda: GPUTarget("cuda", capability, 32),
    )
    triton.runtime.driver.set_active(driver)
    triton.JITFunction.run = partialmethod(only_compile)
    with dispatch.use(cuda.assembled(cuda.TRITON)):
        for dtype in [torch.float32, *[torch.float64] * every]:
            exercise(50, 300, dtype, every)
        first = len(compiled)
        for n, m in (1, 1), (16, 512), (1001, 7001):
            exercise(n, m, torch.float32, False)
    triton.JITFunction.run = run
    return {
        "kernels": [describe(binary) for binary in compiled.values()],
        "recompiled": len(compiled) - first,
    }


def describe(binary):
    offsets = re.findall(r"tt\.addptr .*?(i\d+)>? loc", binary.asm["ttir"])
    return {
        "name": binary.name,
        "target": re.search(r"\.target (sm_\d+)", binary.asm["ptx"])[1],
        "bytes": len(binary.asm["cubin"]),
        "offsets": sorted(set(offsets)),
        "atomics": bool(re.search(r"\b(atom|red)\.", binary.asm["ptx"])),
        "wide loads": bool(re.search(r"ld\.global\S*\.v4", binary.asm["ptx"])),
        "shared": binary.metadata.shared,
    }


if __name__ == "__main__":
    wanted = [int(word) for word in sys.argv[1:] if word.isdigit()]
    print(json.dumps({each: compile_for(each, "--every" in sys.argv) for each in wanted}))
