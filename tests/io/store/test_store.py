"""A store reads as its data did, is replaced whole or not at all, and is refused when damaged.

For a new format, run this file as a script once. The stores of older formats are never written again.
"""

import errno
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import scipy.sparse
from filelock import FileLock
from hypothesis import given, settings
from hypothesis import strategies as st

import edgewise as ew
from edgewise.cli import main
from edgewise.errors import InputError
from edgewise.files import replacing
from edgewise.graph import EdgeTable, Split
from edgewise.graph.parts import is_mapped
from edgewise.io.store import files, folder
from format_samples import SAMPLES as FORMATS
from graph_contents import as_if_large, contents

RELEASED = Path(__file__).parents[2] / "released"
SAMPLES = Path(__file__).parents[3] / "examples" / "data"
BANK = [str(SAMPLES / "transfers.csv"), "--nodes", str(SAMPLES / "customers.csv")]


def small():
    edges = {"user": ["007", "7", "NA", "7"], "film": [1, 2, 1, 2], "weight": [1.0, 2.5, 3, 4]}
    edges |= {"type": ["saw", "liked", "saw", "liked"], "date": [f"2024-01-0{k}" for k in range(1, 5)]}
    users = {"user": ["7", "007", "NA"], "label": ["a", None, "b"], "tags": [["x"], [], ["x", "y"]]}
    graph = ew.read(pl.DataFrame(edges), nodes=pl.DataFrame(users), directed=True)
    return graph.replace(x=scipy.sparse.eye(5, 3), splits=[Split(*np.arange(3)[:, None])])


@pytest.fixture
def store(tmp_path):
    ew.io.convert(small(), tmp_path / "store")
    return tmp_path / "store"


def file_of(store, name):
    return next(store.glob(f"*/{name}.*"))


def rewritten(store, change):
    """Change the manifest, and give it the checksum that a writer would."""
    manifest = json.loads((store / folder.MANIFEST).read_text())
    del manifest["xxh3"]
    change(manifest)
    (store / folder.MANIFEST).write_text(json.dumps(manifest | {"xxh3": folder.checksum(manifest)}))


COLUMNS = [
    pl.Series(["=a", None, "é" * 20]),
    pl.Series([1.5, None, float("inf")], dtype=pl.Float32),
    pl.Series([2**63, 1, None], dtype=pl.UInt64),
    pl.Series([[1.0], [], None]),
    pl.Series([[1, 2], [3, 4], None], dtype=pl.Array(pl.Int8, 2)),
    pl.Series(["b", "a", None], dtype=pl.Categorical),
    pl.Series(["b", "a", None], dtype=pl.Enum(["b", "c", "a"])),
    pl.Series([0, 1, None]).cast(pl.Datetime("ms", "UTC")),
    pl.Series([True, False, None]),
    pl.Series([None] * 3),
]


@st.composite
def graphs(draw):
    random = np.random.default_rng(draw(st.integers(0, 99)))
    n, m = draw(st.integers(1, 6)), draw(st.integers(0, 8))

    def maybe(*values):
        return draw(st.sampled_from([None, *values]))

    def table(height):
        chosen = enumerate(draw(st.lists(st.sampled_from(COLUMNS), max_size=3)))
        columns = {f"c{k}": column.gather(random.integers(3, size=height)) for k, column in chosen}
        return maybe(pl.DataFrame(columns or None, height=height))

    kind = maybe(random.integers(2, size=m))
    rows = EdgeTable(
        *random.integers(n, size=(2, m)),
        n,
        maybe(random.random(m)),
        kind,
        () if kind is None else ("a", "b"),
        maybe(np.arange(m), np.arange(m).astype("M8[us]")),
        maybe(random.random((m, 2))),
        table(m),
    )
    x, offsets = random.integers(2, size=(n, 3)), maybe([0, 0, n])
    return ew.Graph(
        rows.exact() if draw(st.booleans()) else rows,
        maybe(x, x.astype(np.float16), x > 0, x[:, :0], scipy.sparse.csr_array(x / 3)),
        ids=maybe(np.arange(n) * 7, [f"{k:03}" for k in range(n)]),
        columns=table(n),
        directed=draw(st.booleans()),
        types=maybe({"user": range(1), "film": range(1, n)}) or {},
        offsets=offsets,
        graph_columns=offsets and table(2),
        splits=[Split(*np.array_split(random.permutation(n), 3))] * draw(st.integers(0, 2)),
        notes=("Ünsure.",),
        reading={"ignore": ("c0",), "radius": 0.5},
    )


@settings(max_examples=25)
@given(graphs(), st.booleans())
def test_any_graph_comes_back(tmp_path, graph, large):
    if large:
        with as_if_large():
            stored = ew.io.convert(graph, tmp_path / "store")
    else:
        stored = ew.io.convert(graph, tmp_path / "store")
    assert contents(stored) == contents(graph)


@pytest.mark.parametrize("name", ["graphml", "gexf", "mtx", "graph6", "npz", "asu", "tu", "ogb", "planetoid"])
def test_any_format_comes_back(tmp_path, name):
    for file, content in FORMATS[name].items():
        (path := tmp_path / "set" / file).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    ew.io.convert(tmp_path / "set", tmp_path / "store")
    assert contents(ew.read(tmp_path / "store")) == contents(ew.read(tmp_path / "set"))


@pytest.mark.parametrize("released", sorted(RELEASED.glob("store-*")), ids=lambda path: path.name)
def test_a_released_store_reads_as_it_did(released):
    assert (RELEASED / f"store-{folder.FORMAT}").exists()
    assert contents(ew.read(released / "store")) == json.loads((released / "contents.json").read_text())


def test_the_commands_give_on_a_store_what_they_give_on_its_tables(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["convert", *BANK, "--weight", "amount", "--target", "segment", "-o", "store"]) == 0
    assert "300 nodes, 1,200 edge rows" in capsys.readouterr().out
    fit = ["--model", "sage", "--epochs", "3", "--no-baselines", "-o"]
    assert main(["fit", "node", *BANK, "--weight", "amount", "--target", "segment", *fit, "tables.ew"]) == 0
    assert main(["fit", "node", "store", *fit, "store.ew"]) == 0
    assert main(["predict", "tables.ew", *BANK, "-o", "a.csv"]) == 0
    for model, *data in ["tables.ew", "store"], ["store.ew", "store"], ["store.ew", *BANK]:
        assert main(["predict", model, *data, "-o", "b.csv"]) == 0
        assert Path("a.csv").read_text() == Path("b.csv").read_text()
    assert main(["convert", *BANK, "-o", "store"]) == 0
    assert main(["predict", "store.ew", "store", "-o", "b.csv"]) == 2
    assert "asks for --weight amount" in capsys.readouterr().err


def test_own_labels_stay_out_of_the_features_under_another_target(tmp_path):
    nodes = pl.DataFrame({"id": [0, 1, 2], "label": [0, 1, 0], "age": [3, 4, 5], "size": [1, 5, 2]})
    stored = ew.io.convert([(0, 1), (1, 2)], tmp_path / "store", nodes=nodes, target="age")
    assert stored.target == ("age",) and ew.io.Schema.fit(stored).features == ("size",)


def test_opening_copies_nothing_and_never_writes(tmp_path):
    ew.io.convert([(0, 1), (1, 2)], store := tmp_path / "store", features=np.eye(3), edges={"b": [(0, 2)]})
    for path in store, *store.rglob("*"):
        path.chmod(0o555)
    graph = ew.read(store)
    encoded = ew.io.Schema.fit(graph).apply(graph.replace(name="other"))
    assert encoded.edges is graph.edges and is_mapped(encoded.rows.src)
    graph.x[0, 0] = 5
    with ThreadPoolExecutor(4) as pool:
        assert [each.x[0, 0] for each in pool.map(ew.read, [store] * 4)] == [1] * 4
    for path in store, *store.rglob("*"):
        path.chmod(0o755)


def test_other_rows_get_messages_of_their_own(store):
    graph = ew.read(store)
    assert len(graph.edges) == 6 and len(graph.replace(structure=graph.rows.take([0])).edges) == 2
    assert graph.replace(directed=False).edges.kind.max() == 1


@pytest.mark.parametrize(
    "options",
    [
        {"directed": False},
        {"weight": "date"},
        {"src": "film"},
        {"separator": ";"},
        {"edges": "more.csv"},
        {"missing": "-999"},
        {"column_kinds": "label=text"},
        {"ignore": "weight"},
        {"edges": "more.csv", "skip_absent": True},
        {"src": "film", "skip_absent": True},
    ],
    ids=str,
)
def test_flags_that_come_too_late_are_refused(store, options):
    with pytest.raises(InputError, match=f"is a store.*{next(iter(options)).replace('_', '-')}"):
        ew.read(store, **options)


def test_flags_that_hold_or_can_be_honoured(store):
    assert contents(ew.read(store, directed=True, weight="Weight", src="user")) == contents(small())
    assert ew.io.Schema.fit(ew.read(store, ignore="tags")).features == ()
    more = pl.DataFrame({"id": [2, 1], "year": [1999, 2001]})
    assert ew.read(store, nodes={"film": more}).columns["year"].to_list() == [None] * 3 + [2001, 1999]


@pytest.mark.parametrize("role", ["weight", "time", "edge_kind"])
def test_a_role_can_be_taken_away(tmp_path, role):
    edges = pl.DataFrame({"a": [0, 1], "b": [1, 2], "weight": [1, 2], "type": ["x", "y"], "ts": [5, 6]})
    ew.io.convert(edges, tmp_path / "store")
    stored, given = (
        ew.read(data, **{role: "none"}).replace(notes=()) for data in (tmp_path / "store", edges)
    )
    assert contents(stored) == contents(given)


def test_any_damaged_file_is_refused(store):
    for path in [store / folder.MANIFEST, *store.glob("*/*")]:
        data, middle = path.read_bytes(), path.stat().st_size * 3 // 4
        for damaged in data[:middle], data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :], None:
            path.unlink()
            if damaged:
                path.write_bytes(damaged)
            with pytest.raises(InputError, match="damaged or unfinished"):
                ew.read(store)
        path.write_bytes(data)


@pytest.mark.parametrize(
    "name",
    [
        "rows_dst",
        "rows_kind",
        "messages_src",
        "messages_indptr",
        "messages_kind",
        "x_columns",
        "split_0_test",
    ],
)
def test_an_index_out_of_range_is_refused_even_with_a_checksum(store, name):
    array = np.load(path := file_of(store, name))
    array[-1] = 99
    rewritten(store, lambda manifest: manifest["files"].update([files.save(path.parent, name, array)]))
    with pytest.raises(InputError, match=r"damaged.*whole number"):
        ew.read(store)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "has format 2.*Upgrade"),
        ({"folder": ".."}, "not the store's own"),
        ({"files": {"../../x.npy": {}}}, "not the store's own"),
        ({"graph": {}}, "manifest lacks"),
    ],
)
def test_a_manifest_that_cannot_be_followed(store, change, message):
    rewritten(store, lambda manifest: manifest.update(change))
    with pytest.raises(InputError, match=message):
        ew.read(store)


def test_a_failed_write_harms_nothing(store, monkeypatch):
    before, save = sorted(store.rglob("*")), files.save

    def full(place, name, content):
        if name == "rows_dst":
            shutil.copytree(place.parent, store.with_name(f"killed-{place.parent.name}"))
            raise OSError(errno.ENOSPC, "No space left on device")
        return save(place, name, content)

    with monkeypatch.context() as patch:
        patch.setattr(files, "save", full)
        for path in store, store.with_name("new"):
            with pytest.raises(InputError, match=r"Cannot write .*No space left"):
                ew.io.convert([(0, 1)], path)
    assert sorted(store.rglob("*")) == before and not store.with_name("new").exists()
    assert contents(ew.read(store.with_name("killed-store"))) == contents(small())
    with pytest.raises(InputError, match="unfinished"):
        ew.read(store.with_name("killed-new"))
    for killed in store.parent.glob("killed-*"):
        (half_written := (writer := replacing(killed / folder.MANIFEST)).__enter__()).touch()
        assert ew.io.convert([(0, 1)], killed).n_nodes == 2 and len([*killed.glob("*/rows_src.npy")]) == 1
        assert not half_written.exists()
        writer.gen.close()


def test_only_a_store_is_replaced(store):
    (store / "notes.txt").write_text("mine")
    for path in store.parent, store / "notes.txt":
        with pytest.raises(InputError, match="is not a store"):
            ew.io.convert([(0, 1)], path)
    with FileLock(store / ".edgewise-store.lock"), pytest.raises(InputError, match="Another process"):
        ew.io.convert([(0, 1)], store)
    opened = ew.read(store)
    assert ew.io.convert([(0, 1)], store).n_nodes == 2 and (store / "notes.txt").read_text() == "mine"
    assert contents(opened) == contents(small())


def test_a_store_that_is_replaced_while_it_opens(store, monkeypatch):
    def late(*arguments):
        monkeypatch.undo()
        ew.io.convert([(0, 1)], store)
        return files.load(*arguments)

    monkeypatch.setattr(files, "load", late)
    assert ew.read(store).n_nodes == 2


if __name__ == "__main__":
    (place := RELEASED / f"store-{folder.FORMAT}").mkdir()
    ew.io.convert(small(), place / "store")
    (place / "store" / ".edgewise-store.lock").unlink(missing_ok=True)
    (place / "contents.json").write_text(json.dumps(contents(small()), indent=1) + "\n")
