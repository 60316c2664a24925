"""The tests' tables, and the page's requests without a browser."""

import http.client
import json
import time
from urllib.parse import urlsplit

import numpy as np
import polars as pl

SOURCE = "it's $HOME; links"
TARGET = "-<i>kind of 'thing'"
CLASSES = ["<b>bold</b>", "<img src=x onerror=document.title='run'>"]
IDS = [f"<script>alert({k})</script>" for k in range(60)]


def write_tables(folder):
    """Two rings with chords, one for each class. The last node has no label."""
    random, node = np.random.default_rng(0), np.arange(60)
    src, dst = np.tile(node, 2), np.concatenate([(node + 2) % 60, (node + 6) % 60])
    edges, nodes = folder / f"{SOURCE}.csv", folder / "my nodes.csv"
    pl.DataFrame({"source": np.take(IDS, src), "target": np.take(IDS, dst)}).write_csv(edges)
    columns = {"<u>size</u>": node % 2 + random.normal(size=60), "spare": random.normal(size=60)}
    labels = [CLASSES[k % 2] for k in node[:-1]] + [None]
    pl.DataFrame({"id": IDS, **columns, TARGET: labels}).write_csv(nodes)
    return str(edges), str(nodes)


class Client:
    def __init__(self, address):
        self.host = urlsplit(address).netloc

    def send(self, path, body=None, headers=None):
        """The response, with its bytes as `content`."""
        connection = http.client.HTTPConnection(self.host)
        headers = {"Content-Type": "application/json"} | (headers or {})
        connection.request(
            *(("GET", path, None) if body is None else ("POST", path, json.dumps(body))), headers
        )
        response = connection.getresponse()
        response.content = response.read()
        connection.close()
        return response

    def ask(self, path, body=None, status=200):
        response = self.send(f"/api/{path}", body)
        assert response.status == status, response.content
        return json.loads(response.content)

    def until(self, number, ready=lambda run: run["state"] == "done"):
        while not ready(run := self.ask(f"runs/{number}")):
            assert run["state"] in ("training", "scoring"), run["error"]
            time.sleep(0.05)
        return run

    def train(self, source, percent=0, **settings):
        settings = {"epochs": 3, "baselines": False} | settings
        return self.until(
            self.ask("runs", {"source": source, "percent": percent, "settings": settings})["number"]
        )

    def download(self, run, path):
        path.write_bytes(self.send(f"/api/runs/{run['number']}/model").content)
        return path
