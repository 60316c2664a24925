"""A local web page that trains models while you watch."""

from importlib.util import find_spec

from edgewise.errors import MissingExtraError

if not all(map(find_spec, ("fastapi", "plotly", "uvicorn"))):
    raise MissingExtraError("The playground", "play")

from edgewise.playground.server import serve, serving

__all__ = ["serve", "serving"]
