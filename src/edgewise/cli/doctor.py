"""`edgewise doctor`."""

from edgewise.cli.options import Json, show
from edgewise.errors import EdgewiseError


def doctor(*, json: Json = False) -> None:
    """Check this installation: versions, threads, devices, extras, and the kernels against plain torch.

    Args:
        json: Print one JSON object instead of text.
    """
    from edgewise.checkup import checkup

    result = checkup()
    show(result, json)
    if result.faults:
        raise EdgewiseError(" ".join(result.faults))
