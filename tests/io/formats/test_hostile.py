"""Damaged and hostile files give a graph or our own error, and do nothing else."""

import gzip
import io
import os
import pickle
import tarfile
import tracemalloc
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import edgewise as ew
from edgewise.io import archives
from edgewise.io.formats import guards
from format_samples import OGB_NODES, SAMPLES, TU, npz, planetoid, zipped

TOKENS = [
    b"",
    b"-1",
    b"0",
    b"99999999999",
    b"1e999",
    b"nan",
    b"\n",
    b",",
    b" ",
    b'"',
    b"[",
    b"]",
    b"\xff",
    b"\0",
]
EDITS = st.tuples(st.integers(0, 9999), st.integers(0, 12), st.sampled_from(TOKENS) | st.binary(max_size=6))


@pytest.mark.parametrize("sample", SAMPLES)
@settings(max_examples=int(os.environ.get("EDGEWISE_FUZZ", 40)))
@given(which=st.integers(0, 20), edits=st.lists(EDITS, min_size=1, max_size=3) | st.binary(max_size=60))
def test_any_bytes_give_a_graph_or_our_error(write, sample, which, edits):
    files = {name: text.encode() if isinstance(text, str) else text for name, text in SAMPLES[sample].items()}
    name = list(files)[which % len(files)]
    content = edits if isinstance(edits, bytes) else files[name]
    for at, length, token in [] if isinstance(edits, bytes) else edits:
        at %= len(content) + 1
        content = content[:at] + token + content[at + length :]
    folder = write(files | {name: content})
    try:
        graph = ew.read(folder / name if len(files) == 1 else folder)
    except ew.InputError as error:
        assert folder.name in str(error) or name in str(error)
    else:
        assert 0 < graph.n_nodes <= 2 * guards.FREE_ITEMS
        assert max(graph.rows.src.max(initial=0), graph.rows.dst.max(initial=0)) < graph.n_nodes


def npy_claiming(shape):
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(file, {"descr": "<i8", "fortran_order": False, "shape": shape})
    return file.getvalue()


LAUGHS = "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(10))
BILLION = 2_000_000_000
SPREAD = range(6000)
ABSURD = {
    "mtx size": {"g.mtx": f"%%MatrixMarket matrix coordinate real general\n{BILLION} {BILLION} 1\n1 1 1\n"},
    "mtx entries": {"g.mtx": f"%%MatrixMarket matrix coordinate real general\n3 3 {BILLION}\n1 1 1\n"},
    "mtx array": {"g.mtx": "%%MatrixMarket matrix array real general\n100000 100000\n1\n"},
    "pajek": {"g.net": f"*Vertices {BILLION}\n*Edges\n1 2\n"},
    "pajek again": {"g.net": f"*Vertices 2\n*Edges\n1 2\n*Vertices {BILLION}\n1 a\n"},
    "graph6": {"g.g6": "~~~~~~~~\n"},
    "npz node": {"g.npz": npz(edges=[[0, BILLION]])},
    "npz shape": {"g.npz": zipped({"edges.npy": npy_claiming((BILLION, 2))})},
    "npz width": {"g.npz": npz(adj_indptr=[0], adj_indices=[], adj_data=[], adj_shape=[0, BILLION])},
    "tu": TU | {"T_graph_indicator.txt": f"1\n1\n2\n2\n{BILLION}\n"},
    "tu width": TU | {"T_A.txt": "1," * 20_000 + "1\n" * 20_000},
    "ogb": OGB_NODES | {"raw/num-node-list.csv": f"{BILLION}\n"},
    "pickle": planetoid() | {"ind.cora.graph": b"\x80\x05\x96" + (10**11).to_bytes(8, "little")},
    "off": {"m.off": f"OFF\n{BILLION} {BILLION} 0\n0 0 0\n"},
    "obj": {"m.obj": f"v 0 0 0\nf 1 1 {BILLION}\n"},
    "ply": {"m.ply": SAMPLES["ply"]["m.ply"].replace("vertex 3", f"vertex {BILLION}")},
    "stl": {"m.stl": bytes(80) + BILLION.to_bytes(4, "little") + bytes(50)},
    "graphml entities": {"g.graphml": f'<!DOCTYPE g [<!ENTITY e0 "ha">{LAUGHS}]><graphml>&e10;</graphml>'},
    "gexf entities": {
        "g.gexf": f'<!DOCTYPE g [<!ENTITY e0 "ha">{LAUGHS}]><gexf a="&e10;"/>'.encode("utf-16")
    },
    "graphml nesting": {
        "g.graphml": "<graphml><graph><node id='a'/></graph>" + "<a>" * 600 + "</a>" * 600 + "</graphml>"
    },
    "gml nesting": {"g.gml": "graph [" + " a [" * 50_000},
    "json nesting": {"g.json": '{"nodes": ' + "[" * 50_000},
    "gml attributes": {"g.gml": "graph [" + "".join(f"node [ id {i} a{i} 1 ]" for i in SPREAD) + "]"},
    "json attributes": {
        "g.json": '{"nodes": [' + ",".join(f'{{"id": {i}, "a{i}": 1}}' for i in SPREAD) + "]}"
    },
}


@pytest.mark.parametrize("case", ABSURD)
def test_an_absurd_claim_is_refused_before_it_is_allocated(write, case):
    folder = write(ABSURD[case])
    with pytest.raises(ew.InputError):  # which also loads the parser, so that its import is not counted
        ew.read(folder)
    tracemalloc.start()
    with pytest.raises(ew.InputError):
        ew.read(folder)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000_000


def test_an_xml_entity_never_reads_a_file(write, opened):
    secret = write({"secret.txt": "hidden"}) / "secret.txt"
    text = f'<!DOCTYPE g [<!ENTITY e SYSTEM "{secret.as_uri()}">]>'
    text += '<graphml><graph><node id="&e;"/></graph></graphml>'
    with pytest.raises(ew.InputError, match="DOCTYPE"):
        opened("g.graphml", text)


@pytest.mark.parametrize("name", ["g.gml.gz", "g.zip", "g.npz"])
def test_a_compression_bomb_is_refused(opened, monkeypatch, name):
    monkeypatch.setattr(guards, "FREE_BYTES", 1000)
    blank = bytes(5_000_000)
    with pytest.raises(ew.InputError, match="would unpack to"):
        opened(name, gzip.compress(blank) if name.endswith("gz") else zipped({"edges.npy": blank}))


def test_a_compression_method_without_a_bound_is_refused(opened):
    with pytest.raises(ew.InputError, match="compression method"):
        opened("T.zip", zipped(TU, zipfile.ZIP_BZIP2))


def tarred(name, kind=tarfile.REGTYPE):
    file, entry = io.BytesIO(), tarfile.TarInfo(name)
    entry.type, entry.linkname = kind, "fine.txt"
    with tarfile.open(fileobj=file, mode="w") as archive:
        archive.addfile(tarfile.TarInfo("fine.txt"))
        archive.addfile(entry)
    return file.getvalue()


@pytest.mark.parametrize(
    "entry", ["../out", "a/../../out", "{}/out", "..\\out", "C:out", "a/C:out", ".. /out"]
)
@pytest.mark.parametrize("suffix", ["zip", "tar"])
def test_an_archive_that_would_write_outside_writes_nothing(tmp_path, entry, suffix):
    entry, archive = entry.format(tmp_path), tmp_path / f"a.{suffix}"
    archive.write_bytes(zipped({"fine.txt": "1", entry: "2"}) if suffix == "zip" else tarred(entry))
    with pytest.raises(ew.InputError, match="outside its folder"):
        archives.unpack(archive, tmp_path / "inner" / "most")
    assert list(tmp_path.iterdir()) == [archive]


@pytest.mark.parametrize("kind", [tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.FIFOTYPE])
def test_a_link_in_an_archive_is_refused(opened, kind):
    with pytest.raises(ew.InputError, match="link or device"):
        opened("a.tar", tarred("other.txt", kind=kind))


class Call:
    def __init__(self, function, *args):
        self.call = function, args

    def __reduce__(self):
        return self.call


@pytest.mark.parametrize("part", ["graph", "allx", "ty"])
@pytest.mark.parametrize("function", [os.mkdir, np.save, np.memmap, open, exec])
def test_a_planetoid_pickle_that_names_anything_else_runs_nothing(write, tmp_path, part, function):
    mark = str(tmp_path / "ran.npy")
    args = {np.save: (mark, 1), np.memmap: (mark, "b", "w+", 0, 1), open: (mark, "w"), os.mkdir: (mark,)}
    call = Call(function, *args.get(function, (f"open({mark!r}, 'w').close()",)))
    with pytest.raises(ew.InputError, match=f"ind.cora.{part}.*{function.__name__}.*refused"):
        ew.read(write(planetoid() | {f"ind.cora.{part}": pickle.dumps(call)}))
    assert not (tmp_path / "ran.npy").exists()


def test_arrays_of_objects_are_never_unpickled(write, opened, tmp_path):
    objects = np.array([Call(os.mkdir, str(tmp_path / "ran"))], object)
    assert opened("g.npz", npz(edges=[[0, 1]], names=objects)).n_nodes == 2
    with pytest.raises(ew.InputError, match="other than numbers"):
        ew.read(write(planetoid() | {"ind.cora.ty": pickle.dumps(np.array([[], 1], object))}, "other"))
    assert not (tmp_path / "ran").exists()
