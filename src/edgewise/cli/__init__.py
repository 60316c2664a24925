"""The command: parse, call one function, show. Nothing here imports torch until a command runs."""

import atexit
import gc
import os
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress

from cyclopts import App, CycloptsError, Parameter

from edgewise import __version__
from edgewise.cli import convert, doctor, embed, fit, generate, inspect, play, simulate, solve, study, use
from edgewise.cli.options import refuse_fractions
from edgewise.errors import EdgewiseError, EdgewiseWarning
from edgewise.progress import announcing

app = App(
    name="edgewise",
    help="Fast graph neural networks, from your own tables to predictions.",
    version=__version__,
    default_parameter=Parameter(show_default=False),
    config=refuse_fractions,
    help_format="markdown",
    suppress_keyboard_interrupt=False,
)
for command in (
    *(inspect.inspect, convert.convert, fit.app, use.predict, use.evaluate, use.explain, embed.embed),
    *(study.app, play.play, simulate.simulate, generate.generate, solve.solve, doctor.doctor),
):
    app.command(command)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. Bad input gives one message and the exit status 2.

    Without `arguments`, the process is the command's own, and is tuned to start and end quickly.
    """
    if arguments is not None:
        return _run(arguments)
    # Searching torch's and Numba's many objects for cycles as they load would find nothing.
    gc.set_threshold(*gc.get_threshold()[:2], 100)
    status = _run(sys.argv[1:])
    atexit.register(id, _Exit(status))
    return status


class _Exit:
    """Ends the process when it is let go of, which spares taking torch's objects apart one by one.

    `atexit` lets go of a handler's arguments only once every handler has run, even those registered before
    `main` began. If the output cannot be flushed, Python ends as usual and says so.
    """

    def __init__(self, status: int) -> None:
        self.status = status

    def __del__(self) -> None:
        with suppress(OSError):
            for stream in filter(None, (sys.stdout, sys.stderr)):
                stream.flush()
            os._exit(self.status)


def _run(arguments: Sequence[str]) -> int:
    with warnings.catch_warnings(), announcing():
        warnings.simplefilter("default", EdgewiseWarning)
        warnings.showwarning = lambda message, *_, **__: print(f"Warning: {message}", file=sys.stderr)
        try:
            app(arguments, exit_on_error=False, print_error=False, result_action="return_value")
        except (EdgewiseError, CycloptsError) as error:
            print(f"Error: {error}", file=sys.stderr)
            return 2
        except KeyboardInterrupt:
            print("Interrupted.", file=sys.stderr)
            return 130
    return 0
