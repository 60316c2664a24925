"""Timing contenders in turns. A machine's speed drifts, so only times taken side by side make a fair ratio.

Each library stays alive in a process of its own, and is suspended outside its turns, since idle threads spin.
"""

import json
import sys
import tempfile
from contextlib import suppress
from statistics import median
from subprocess import PIPE
from typing import NamedTuple

import psutil

from harness import KEEP_PAGES, SCALE, is_peer, launching

HOPELESS, COSTLY = 2, 100  # a ratio, and milliseconds


class Entrant(NamedTuple):
    """A mode of `contenders/in_<library>.py`."""

    library: str
    mode: str = ""
    keeps_pages: bool = False


def hopeless(name, best, turns):
    """Whether a peer's mode needs no more turns. A library's best one stays, unless it costs much time.

    One short turn can be unlucky, so only a costly mode is judged by its first.
    """
    if name not in best or (turns < 2 and best[name] <= COSTLY):
        return False
    library = name.split(",")[0]
    rivals = [ms for other, ms in best.items() if other.startswith(library) or best[name] > COSTLY]
    return best[name] > HOPELESS * min(rivals)


class Process:
    """The other end of `contenders.turns.take_turns`."""

    def __init__(self, entrant, threads):
        variables = {"OMP_NUM_THREADS": str(threads)} | (KEEP_PAGES if entrant.keeps_pages else {})
        command, variables = launching(entrant.library, variables)
        self.log = tempfile.TemporaryFile("w+")  # noqa: SIM115
        self.child = psutil.Popen(command, env=variables, stdin=PIPE, stdout=PIPE, stderr=self.log, text=True)

    def ask(self, request, **arguments):
        with suppress(psutil.NoSuchProcess, BrokenPipeError):
            self.child.resume()
            print(json.dumps([request, arguments]), file=self.child.stdin, flush=True)
            if answer := self.child.stdout.readline():
                self.child.suspend()
                return json.loads(answer)
        self.log.seek(0)
        return {"error": f"it ended with status {self.child.wait()}. {self.log.read()[-300:]}"}

    def close(self):
        with suppress(psutil.NoSuchProcess):
            self.child.kill()
        self.child.communicate()
        self.log.close()


class Field:
    """The live processes for one number of threads."""

    def __init__(self, threads):
        self.threads, self.processes = threads, {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        while self.processes:
            self.processes.popitem()[1].close()

    def race(self, entrants, job, rounds, seconds, weigh=False):
        """Each entrant's median `ms` over turns of `seconds`. To `weigh` adds `gb`, from a fresh process."""
        if SCALE < 1:
            rounds, seconds = 1, seconds * SCALE
        entrants = {name: each for name, each in entrants.items() if launching(each.library)}
        if not weigh:
            return self._race(entrants, job, rounds, seconds, weigh)
        with Field(self.threads) as rehearsal:  # or the compiler's memory would count towards our peak
            rehearsal._race({"edgewise": entrants["edgewise"]}, job, 1, 0, weigh)
        with Field(self.threads) as fresh:
            return fresh._race(entrants, job, rounds, seconds, weigh)

    def _race(self, entrants, job, rounds, seconds, weigh):
        processes = {name: self._process(each, weigh) for name, each in entrants.items()}
        running, turns = list(entrants), {}

        def ask(name, request, **arguments):
            answer = processes[name].ask(request, name=name, **arguments)
            if "error" not in answer:
                return answer
            print(f"  {name} failed: {answer['error']}", file=sys.stderr)
            running.remove(name)
            return None

        for name, entrant in entrants.items():
            ask(name, "prepare", mode=entrant.mode, **job)
        for done in range(1, rounds + 1):
            for name in running[:]:
                if answer := ask(name, "turn", seconds=seconds):
                    turns.setdefault(name, []).append(answer)
            best = {name: min(turn["ms"] for turn in turns[name]) for name in running if is_peer(name)}
            running = [name for name in running if not hopeless(name, best, done)]
        for process in set(processes.values()):
            process.ask("forget")
        return {
            name: {"ms": median(turn["ms"] for turn in each), "gb": each[-1]["gb"] if weigh else None}
            for name, each in turns.items()
        }

    def _process(self, entrant, alone):
        key = entrant if alone else entrant._replace(mode="")
        if key in self.processes and self.processes[key].child.poll() is not None:
            self.processes.pop(key).close()
        if key not in self.processes:
            self.processes[key] = Process(entrant, self.threads)
        return self.processes[key]
