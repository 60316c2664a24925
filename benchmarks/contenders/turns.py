"""A contender's end of a race: it answers each line from `racing.Process` with a line."""

import gc
import json
import sys
import time

from harness import peak_bytes, timed

QUICK = 0.015  # seconds. A shorter call feels the caches that the other contenders left cold.


def take_turns(build):
    """`build(mode=..., **job)` gives the function to time."""
    calls, quick, answers = {}, {}, sys.stdout
    sys.stdout = sys.stderr

    def prepare(name, **job):
        calls[name] = build(**job)
        began = time.perf_counter()
        calls[name]()
        quick[name] = time.perf_counter() - began < QUICK

    def turn(name, seconds):
        result = timed(calls[name], seconds, at_least=1, warm=quick[name])
        quick[name] = result["ms"] < 1e3 * QUICK
        return result | {"gb": peak_bytes() / 1e9}

    def forget():
        calls.clear()
        gc.collect()

    gc.freeze()  # which spares each collection a walk over the imported libraries
    for request, arguments in map(json.loads, sys.stdin):
        try:
            answer = {"prepare": prepare, "turn": turn, "forget": forget}[request](**arguments)
        except Exception as error:
            answer = {"error": f"{type(error).__name__}: {error}"[:300]}
        print(json.dumps(answer or {"done": True}), file=answers, flush=True)
