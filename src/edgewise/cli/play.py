"""`edgewise play`."""

from contextlib import suppress

from edgewise.cli.options import NO_READING, Reading


def play(
    data: str | None = None,
    *,
    target: str | None = None,
    port: int | None = None,
    browser: bool = True,
    reading: Reading = NO_READING,
) -> None:
    """Train models in a local web page, and watch them learn.

    Args:
        data: An edge table, a graph file, a folder, or a name such as `cora`. Without it, choose in the page.
        target: The column to predict at first.
        port: By default 8765, or any free port if that is taken.
        browser: Open the page in a browser.
    """
    from edgewise.playground import serve

    with suppress(KeyboardInterrupt):  # the usual way to end it
        serve(data, reading, target=target, port=port, browser=browser)
