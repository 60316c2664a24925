"""Features and targets: what is fitted, and what happens to later data."""

import json
import os
import subprocess
import sys
from datetime import date

import numpy as np
import polars as pl
import pytest
import scipy.sparse
import torch
from hypothesis import given
from hypothesis import strategies as st

from edgewise import Edges, Graph
from edgewise.errors import EdgewiseWarning, InputError
from edgewise.io.encoding import Schema, Target, giveaways, known

PATH = "from,to\na,b\nb,c\n"
EVERY_KIND = pl.DataFrame(
    {
        "size": [1.0, None, 3.0],
        "city": ["x", "y", None],
        "member": [True, False, None],
        "joined": [date(2020, 1, 1), date(2021, 6, 1), None],
        "tags": [["a", "b"], [], None],
        "place": [[0.5, 1.5], [2.5, 0.5], None],
        "bio": ["she likes long walks by the sea at night", "he likes short runs in the park at dawn", None],
    }
)


def ring(n, **fields):
    return Graph(Edges.from_pairs(np.arange(n), np.roll(np.arange(n), 1), n), **fields)


def saved(fitted):
    return type(fitted).from_dict(json.loads(json.dumps(fitted.to_dict(), allow_nan=False)))


def test_every_kind_of_column_survives_saving():
    graph = ring(3, columns=EVERY_KIND)
    schema = Schema.fit(graph)
    assert [c.kind for c in schema.columns] == [
        "number",
        "category",
        "boolean",
        "date",
        "list",
        "list",
        "text",
    ]
    assert saved(schema) == schema
    x = schema.apply(graph).x
    assert (x.layout, x.dtype, x.shape[1]) == (torch.sparse_csr, torch.float32, schema.width)
    for row in range(3):
        alone = schema.apply(ring(1, columns=EVERY_KIND[row])).x
        assert torch.equal(alone.to_dense()[0], x.to_dense()[row])


def test_blanks_and_infinities_are_imputed_marked_and_named(read):
    graph = read(
        "from,to\na,b\nc,d\nd,e\n", "id,big,small\na,1e6,1.1\nb,3e6,inf\nc,,0.9\nd,2e6,NaN\ne,2e6,1\n"
    )
    assert any("'small' is infinite in 1 row, first in row 3" in note for note in graph.notes)
    x = Schema.fit(graph).apply(graph).x
    assert x[:, [1, 3]].T.tolist() == [[0, 0, 1, 0, 0], [0, 1, 0, 1, 0]]
    assert x[2, 0] == x[1, 2] == 0
    assert 1 < x[:, 0].max() < 3 and 1 < x[:, 2].max() < 3


def test_standard_scaling_is_the_z_score():
    x = np.random.default_rng(0).normal(5, 3, (50, 4))
    graph = ring(50, x=x)
    np.testing.assert_allclose(
        Schema.fit(graph, scaling="standard").apply(graph).x, (x - x.mean(0)) / x.std(0), atol=1e-6
    )
    assert torch.equal(Schema.fit(graph, scaling="none").apply(graph).x, torch.tensor(x).float())


@given(st.lists(st.none() | st.floats(), min_size=2, max_size=12), st.floats())
def test_any_numbers_encode_finite_and_in_order(values, later):
    schema = saved(Schema.fit(ring(len(values), x=np.array(values, float))))
    values = np.array([*values, later], float)
    x = schema.apply(ring(len(values), x=values)).x.numpy()
    assert np.abs(x).max() < 100
    finite = np.isfinite(values)
    assert (np.diff(x[finite, 0][np.argsort(values[finite])]) >= 0).all()


def test_a_bag_of_words_is_row_normalised_and_never_densified():
    rows = np.arange(3000).repeat(2)
    words = scipy.sparse.csr_array((np.tile([1.0, 3.0], 3000), (rows, np.arange(6000) * 1000)), (3000, 10**7))
    graph = ring(3000, x=words, columns={"age": np.arange(3000.0)})
    x = Schema.fit(graph).apply(graph).x
    assert x.shape == (3000, 10**7 + 1)
    assert x.values()[:2].tolist() == [0.25, 0.75]


def test_pubmed_follows_kipf(data):
    from edgewise import read

    graph = read(data / "planetoid/pubmed")
    x, raw = Schema.fit(graph).apply(graph).x, graph.x.to_dense()
    assert x.layout == torch.sparse_csr
    torch.testing.assert_close(x.to_dense(), raw / raw.sum(1, keepdim=True))


def test_ids_splits_and_labels_are_not_features():
    n = 40
    columns = {
        "age": np.arange(n) % 7,
        "user_id": np.arange(n) * 3,
        "email": [f"u{i}@example.org" for i in range(n)],
        "part": ["train", "test"] * 20,
        "val_mask": [True, False] * 20,
        "same": [1] * n,
        "segment": ["x", "y"] * 20,
        "label": [0, 1] * 20,
    }
    assert Schema.fit(ring(n, columns=columns, target="label"), exclude=["segment"]).features == ("age",)


def test_new_nodes_and_unseen_categories(read):
    schema = saved(Schema.fit(read(PATH, "id,zone,age\na,north,1\nb,12,2\nc,south,3\n")))
    later = read("from,to\nn,m\nm,k\n", "id,Zone,age\nn,12,2\nm,99,\nk,NORTH,2\n", **schema.read_options)
    assert schema.apply(later).x.tolist() == [[1, 0, 0, 0], [0, 0, 0, 0], [0, 1, 0, 0]]


def test_later_data_that_does_not_fit_is_explained(read):
    with pytest.raises(InputError, match="expected 3 features, got 5"):
        Schema.fit(ring(2, x=np.eye(2, 3))).apply(ring(2, x=np.eye(2, 5)))
    with pytest.raises(InputError, match=r"node column 'age'.*--nodes"):
        Schema.fit(read(PATH, "id,age\na,1\nb,2\nc,3\n")).apply(read(PATH))
    with pytest.raises(InputError, match="edge weights"):
        Schema.fit(read("from,to,weight\na,b,2\n")).apply(read(PATH))


def test_edge_kinds_direction_and_features_are_aligned(read):
    text = "from,to,type,amount\na,b,pay,1\nb,c,lend,3\n"
    schema = saved(Schema.fit(read(text, directed=True)))
    assert (schema.kinds, schema.edge_features, schema.edge_width) == (4, ("amount",), 1)
    edges = schema.apply(read("from,to,type,amount\nx,y,pay,2\n")).edges
    assert (edges.kind.tolist(), edges.features.tolist()) == ([3, 1], [[0], [0]])
    with pytest.warns(EdgewiseWarning, match="'gift'"):
        schema.apply(read("from,to,type,amount\nx,y,gift,2\n"))
    assert Schema.fit(read(text), edge_features=False).apply(read(text)).edges.features is None


def test_an_edge_target_does_not_return_as_weight_or_kind(read):
    graph = read("from,to,type,weight\na,b,pay,1\nb,c,lend,3\n")
    edges = Schema.fit(graph, exclude=["type", "weight"]).apply(graph).edges
    assert (edges.weight, edges.kind, edges.features) == (None, None, None)


def test_structural_features_tell_communities_apart_and_place_a_new_node(read):
    cliques = "from,to\n" + "".join(f"{c}{i},{c}{j}\n" for c in "ab" for i in range(6) for j in range(i))
    graph = read(cliques)
    schema = saved(Schema.fit(graph))
    before = schema.apply(graph).x[:, -schema.positions :]
    after = schema.apply(read(cliques + "c,b1\nc,b2\n")).x[:, -schema.positions :]
    assert torch.equal(before[:6], after[:6])
    similarity = torch.cosine_similarity(after[-1:], before)
    assert similarity[6:].min() > 0.9 > 0.4 > similarity[:6].max()


def test_another_process_encodes_the_same_bits_without_heavy_imports():
    code = f"""
import sys, edgewise as ew
from edgewise.io.encoding import Schema
g = ew.Graph(ew.Edges.from_pairs([], [], 3), columns={EVERY_KIND["city", "bio"].to_dict(as_series=False)})
print(Schema.fit(g).apply(g).x.to_dense().tolist(), set(sys.modules) & {{"pandas", "sklearn", "duckdb"}})
"""
    printed = subprocess.check_output(
        [sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": "7"}, text=True
    )
    graph = ring(3, columns=EVERY_KIND["city", "bio"])
    assert printed.strip() == f"{Schema.fit(graph).apply(graph).x.to_dense().tolist()} set()"


def places(value, path=()):
    yield path
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield from places(value[key], (*path, key))


def test_a_damaged_schema_is_refused_or_still_works():
    graph = ring(3, x=np.eye(3), columns=EVERY_KIND["size", "tags", "bio"])
    text, refused = json.dumps(Schema.fit(graph).to_dict()), 0
    for *parents, last in list(places(json.loads(text)))[1:]:
        for wrong in None, -1, "x", [], {}, 1e999:
            inner = values = json.loads(text)
            for key in parents:
                inner = inner[key]
            inner[last] = wrong
            try:
                schema = Schema.from_dict(values)
                assert schema.apply(graph).x.shape[1] == schema.width
            except InputError:
                refused += 1
    assert refused > 200
    with pytest.raises(InputError, match="damaged"):
        Target.from_dict({"name": "y"})


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (["a", "b"], "classes"),
        ([0.0, 1.0, None], "classes"),
        (list(range(42)) * 5, "classes"),
        (list(range(18, 80)) * 5, "number"),
        ([0.5, 1.0, 1.5], "number"),
        ([["a"], []], "labels"),
    ],
)
def test_the_kind_of_a_target(values, kind):
    assert Target.kind_of(pl.Series("y", values)) == kind


def test_classes_come_from_the_training_rows_alone():
    column = pl.Series("y", ["007", "=b", None, "late", " "])
    target = saved(Target.fit(column, np.array([0, 1, 2])))
    assert target.encode(column).tolist() == [0, 1, -1, -2, -1]
    assert target.decode(np.array([1, 0, -1])).to_list() == ["=b", "007", None]
    assert known(column).tolist() == [True, True, False, True, False]


def test_booleans_come_back_as_they_were_spelled(read):
    column = read(PATH, "id,y\na,True\nb,False\nc,True\n").columns["y"]
    target = Target.fit(column, np.arange(3))
    assert target.decode(target.encode(pl.Series([False, True]))).to_list() == ["False", "True"]


def test_numbers_are_scaled_by_the_training_rows_alone():
    column = pl.Series("y", [10.0, 30.5, None, 1e6])
    target = saved(Target.fit(column, np.array([0, 1])))
    np.testing.assert_allclose(target.encode(column)[:3], [-1, 1, np.nan], rtol=1e-6)
    assert target.decode(target.encode(column)).to_list() == pytest.approx([10, 30.5, None, 1e6])


def test_several_labels():
    column = pl.Series("y", [["b", "a"], [], None, ["z"]])
    target = saved(Target.fit(column, np.array([0, 1])))
    np.testing.assert_equal(target.encode(column), [[1, 1], [0, 0], [np.nan, np.nan], [0, 0]])
    assert target.decode(target.encode(column)).to_list() == [["a", "b"], [], None, []]


def test_a_column_that_gives_the_target_away_is_named():
    rng, y = np.random.default_rng(0), np.repeat([0, 1], [990, 10])
    amount = rng.random(1000)
    columns = {
        "y": y,
        "renamed": np.array(["kept", "left"])[y],
        "refund": pl.Series(np.where(y, amount, np.nan), nan_to_null=True),
        "helpful": y + rng.normal(size=1000),
        "city": rng.choice(["p", "q", "r"], 1000),
        "amount": amount,
        "logarithm": np.log(amount),
    }
    graph = ring(1000, columns=columns)
    assert giveaways(graph, "y", np.arange(1000)) == ["renamed", "refund"]
    assert giveaways(graph, "amount", np.arange(1000)) == ["logarithm"]
