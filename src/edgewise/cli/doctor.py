"""`edgewise doctor`."""

from edgewise.cli.options import Json
from edgewise.cli.outputs import show
from edgewise.errors import EdgewiseError


def doctor(*, json: Json = False) -> None:
    """Check this installation: versions, threads, devices, extras, and the kernels against plain torch."""
    from edgewise.checkup import checkup

    result = checkup()
    show(result, json)
    if result.faults:
        raise EdgewiseError(" ".join(result.faults))
