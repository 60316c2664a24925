"""The addresses that the page calls."""

import tempfile
from importlib.resources import files
from pathlib import Path
from typing import Annotated

from fastapi import FastAPI, Query, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp

from edgewise.errors import EdgewiseError
from edgewise.playground import controls, inspector, questions
from edgewise.playground.guard import Guard
from edgewise.playground.workbench import BusyError, Workbench

MOST_BYTES = 2**17
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
Count = Annotated[int, Query(ge=0)]


def application(bench: Workbench) -> ASGIApp:
    """Answers are given as `JSONResponse`, which spares thousands of points FastAPI's slow encoder."""
    app = FastAPI(openapi_url=None)
    _add_page(app)
    _add_data(app, bench)
    _add_runs(app, bench)

    @app.exception_handler(EdgewiseError)
    def refused(_: Request, error: EdgewiseError) -> Response:
        return JSONResponse({"detail": str(error)}, 409 if isinstance(error, BusyError) else 400)

    @app.exception_handler(RequestValidationError)
    def malformed(_: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        return JSONResponse({"detail": f"{first['loc'][-1]}: {first['msg']}."}, 422)

    return Guard(RequestBodyLimitMiddleware(app, MOST_BYTES))


def _add_page(app: FastAPI) -> None:
    """The files are read once, so no request leads to the disk."""
    own = [file for file in (files(__package__) / "static").iterdir() if Path(file.name).suffix in _TYPES]
    page = {
        file.name: (file.read_bytes(), _TYPES[Path(file.name).suffix])
        for file in (*own, files("plotly") / "package_data" / "plotly.min.js")
    }

    @app.get("/")
    async def index() -> Response:
        return await static("index.html")

    @app.get("/static/{name}")
    async def static(name: str) -> Response:
        content, kind = page.get(name, (None, None))
        return Response(content, 200 if kind else 404, media_type=kind)


def _add_data(app: FastAPI, bench: Workbench) -> None:
    @app.get("/api/sources")
    def sources() -> Response:
        return JSONResponse({group: names for group, names in bench.groups.items() if names})

    @app.post("/api/data")
    def data(asked: questions.Data) -> Response:
        dataset = bench.dataset(asked.source, asked.target)
        return JSONResponse(dataset.describe() | controls.describe(dataset.task, len(dataset.ids)))

    @app.post("/api/edges")
    def edges(asked: questions.Change) -> Response:
        dataset = bench.dataset(asked.source, asked.target)
        return JSONResponse(
            dataset.drawing.edges(dataset.graph, dataset.perturbed(asked.percent, asked.seed))
        )

    @app.post("/api/find")
    def find(asked: questions.Search) -> Response:
        return JSONResponse({"row": bench.dataset(asked.source, asked.target).find(asked.id)})

    @app.post("/api/node")
    def node(asked: questions.Node) -> Response:
        return JSONResponse(inspector.node(bench, asked))

    @app.post("/api/graph")
    def graph(asked: questions.Original) -> Response:
        return JSONResponse(inspector.original(bench, asked))

    @app.post("/api/edit")
    def edit(asked: questions.Edited) -> Response:
        return JSONResponse(inspector.edited(bench, asked))


def _add_runs(app: FastAPI, bench: Workbench) -> None:
    @app.get("/api/runs")
    def runs() -> Response:
        return JSONResponse([run.summary() for run in bench.runs.values()])

    @app.post("/api/runs")
    def start(asked: questions.Start) -> Response:
        run = bench.start(asked.source, asked.target, asked.settings, asked.percent, asked.slow)
        return JSONResponse(run.summary())

    @app.get("/api/runs/{number}")
    def news(number: int, epoch: Count = 0, serial: Count = 0) -> Response:
        return JSONResponse(bench.run(number).news(epoch, serial))

    @app.post("/api/runs/{number}/stop")
    def stop(number: int) -> Response:
        bench.run(number).stop.set()
        return JSONResponse({})

    @app.post("/api/runs/{number}/skip")
    def skip(number: int) -> Response:
        bench.run(number).skip.set()
        return JSONResponse({})

    @app.post("/api/runs/{number}/tsne")
    def tsne(number: int) -> Response:
        run = bench.run(number, done=True)
        return JSONResponse(bench.alone(lambda: run.tsne))

    @app.get("/api/runs/{number}/model")
    def model(number: int) -> Response:
        with tempfile.TemporaryDirectory() as folder:
            bench.run(number, done=True).model.save(path := Path(folder, "model.ew"))
            headers = {"Content-Disposition": f'attachment; filename="run-{number}.ew"'}
            return Response(path.read_bytes(), media_type="application/octet-stream", headers=headers)
