"""The errors and warnings that edgewise raises on purpose."""

import difflib
from collections.abc import Iterable


class EdgewiseError(Exception):
    """A failure whose message gives the cause and the remedy. The command prints it and exits 2."""


class InputError(EdgewiseError, ValueError):
    """A file, table, array or setting that cannot be used."""


class NegativeWeightError(InputError):
    """A negative weight where weights are normalised."""


class MissingExtraError(EdgewiseError, ImportError):
    """An optional dependency that is not installed."""

    def __init__(self, purpose: str, extra: str) -> None:
        super().__init__(
            f'{purpose} needs an extra. Install edgewise with it, as in: pip install ".[{extra}]"'
        )


class EdgewiseWarning(UserWarning):
    """Something in the data that is usable but probably not intended."""


def unknown(what: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, with the nearest spelling or the choices."""
    choices = list(known)
    letters = sorted(str(name).lower())  # another case, or two letters swapped
    same = [choice for choice in choices if sorted(choice.lower()) == letters]
    if close := same or difflib.get_close_matches(str(name), choices, n=1):
        return InputError(f"There is no {what} {name!r}. Did you mean {close[0]!r}?")
    shown = ", ".join(choices[:12]) + (" and others" if len(choices) > 12 else "")
    return InputError(f"There is no {what} {name!r}." + (f" Choose from: {shown}." if choices else ""))
