from datetime import date

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import edgewise as ew
from edgewise.errors import InputError
from edgewise.io.series import read_series
from edgewise.io.trajectories import read_trajectories
from edgewise.settings import ReadOptions

NAN = np.nan
WIDE = "time,a,b,c\n2024-01-13,1.5,4,7\n2024-01-14,2,,8\n2024-01-16,3,6,9\n"
VALUES = [[1.5, 2, NAN, 3], [4, NAN, NAN, 6], [7, 8, NAN, 9]]


@pytest.fixture(scope="module")
def graph():
    return ew.read(pl.DataFrame({"source": ["c", "a"], "target": ["a", "b"]}))


@pytest.fixture
def file(tmp_path):
    def write(text, name="table.csv"):
        (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    "text",
    [
        WIDE,
        "Levels by day\n\nc;Datum;a;b;remark\n9;16.01.2024;3;6;dry\n"
        "7;13.01.2024;1,5;4;\n8;14.01.2024;2;NA;wet\n",
        "gauge,2024-01-13,2024-01-14,2024-01-16\nb,4,,6\na,1.5,2,3\nc,7,8,9\n",
        "gauge,day,level\n"
        + "".join(
            f"{id},2024-01-{13 + k},{value}\n"
            for id, row in zip("abc", VALUES, strict=True)
            for k, value in enumerate(row)
            if value == value
        ),
        WIDE + "2024-01-16,3,6,9\n",
        WIDE + "2024-01-17,,,\n2024-01-18,,,\n",
        WIDE.replace("time", "Year,Month,Day").replace("2024-01-", "2024,1,"),
    ],
    ids=["wide", "saved by hand", "a row for each node", "long", "a repeated row", "rows to come", "parts"],
)
def test_each_layout_gives_the_same_series(graph, file, text):
    series = read_series(file(text), graph)
    np.testing.assert_array_equal(series.values, VALUES)
    assert series.ids.to_list() == graph.ids[series.nodes].to_list() == ["a", "b", "c"]
    assert series.timeline.times(np.array([4])).to_list() == [date(2024, 1, 17)]


@pytest.mark.parametrize(
    ("times", "following"),
    [
        (["2023-11-30", "2023-12-31", "2024-01-31"], "2024-02-29"),
        (["2023-04", "2023-07", "2023-10"], "2024-01-01"),
        ([202311, 202312, 202401], "2024-02-01"),
        ([f"2024-01-{day:02}" for day in range(1, 20) if day % 7 not in (6, 0)], "2024-01-22"),
        ([0.1, 0.2, 0.3], "0.4"),
        (["2023Q3", "2023-Q4", "Q1 2024"], "2024-04-01"),
        (["2020-W52", "2020-W53", "2021-W01"], "2021-01-11"),
    ],
)
def test_time_goes_on_by_the_calendar(graph, times, following):
    series = read_series(pl.DataFrame({"time": times, "a": 1.0, "b": 2.0}), graph)
    assert series.values.shape == (2, len(times))
    assert str(series.timeline.times(np.array([len(times)]))[0]) == following


@settings(max_examples=10)
@given(st.sets(st.integers(5, 30), max_size=10), st.integers(0, 100))
def test_readings_that_are_late_shuffled_or_missing_keep_their_steps(graph, lost, seed):
    random = np.random.default_rng(seed)
    steps = random.permutation([k for k in range(40) if k not in lost])
    seconds = 1_700_000_000 + 300 * steps + random.integers(0, 3, len(steps))
    table = pl.DataFrame({"time": (1000 * seconds).astype("M8[ms]"), "a": 1.0 * steps})
    assert np.nan_to_num(read_series(table, graph).values[0] - np.arange(40)).tolist() == [0] * 40


def test_numbered_nodes_are_matched_by_id_or_else_in_order(file):
    graph = ew.read(pl.DataFrame({"source": [0, 1], "target": [1, 2]}))
    by_id = read_series(file("2,0,1\n5,6,7\n8,9,5\n"), graph)
    assert (by_id.nodes.tolist(), by_id.values[:, 0].tolist()) == ([0, 1, 2], [6, 7, 5])
    in_order = read_series(file("903,901,902\n5,6,7\n8,9,5\n"), graph)
    assert (in_order.ids.to_list(), in_order.nodes.tolist()) == ([901, 902, 903], [1, 2, 0])
    later = read_series(
        file("902,901\n1.5,2.5\n3.5,4.5\n", "later.csv"),
        graph,
        ReadOptions(header=True),
        places=in_order.places,
    )
    assert later.nodes.tolist() == [1, 2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (WIDE + "2024-01-16,3,6,1\n", "rows 4 and 5 give different readings"),
        (WIDE + "2204-01-17,3,6,1\n", "row 5: its 'time' lies 65,7.. steps"),
        (WIDE + ",3,6,1\n", "row 5: 'time' is blank"),
        (WIDE.replace(",8", ",eight"), "row 3, column 'c': 'eight' is not a number"),
        (WIDE.replace("a,b,c", "A1,B1,C1"), "such as 'A1'.*such as '[abc]'"),
        (WIDE.replace("a,b,c", "a,b,b"), "two columns for 'b'"),
        ("1.5,2.5,3.5\n4.5,5.5,6.5\n", "no header"),
        ("t,node,u,v\n1,a,1,1\n1,b,2,2\n2,a,3,3\n2,b,4,4\n", "u, v\\? Name it with --target"),
        ("t,a,b\n0,1,1\n1,1,1\n2.5,1,1\n3.4,1,1\n7.5,1,1\n", "not evenly spaced"),
    ],
)
def test_a_doubtful_table_names_its_fault(graph, file, text, message):
    with pytest.raises(InputError, match=message):
        read_series(file(text), graph)


TRACKS = "Frame,TRACK_ID,POSITION_X,POSITION_Y,mass,vx\n"
TRACKS += "0,b,1,2,3,0\n0,a,0,0,5,1\n1,a,1,0,5,2\n2,b,3,2,3,1\n2,a,2,0,,3\n"


def test_trajectories_keep_gaps_and_what_does_not_change(file):
    data = read_trajectories(file(TRACKS), file("from,to,length\nb,a,2\na,b,2\na,a,0\n", "edges.csv"))
    (run,) = data.runs
    np.testing.assert_array_equal(run.positions, [[[0, 0], [1, 2]], [[1, 0], [NAN, NAN]], [[2, 0], [3, 2]]])
    assert data.particles.to_dict(as_series=False) == {"mass": [5, 3]}
    assert (np.sort(run.pairs).tolist(), data.links["length"][run.links].to_list()) == ([[0, 1]], [2])


def test_times_may_be_rounded_to_fewer_digits_than_their_step_has():
    tracks = pl.DataFrame({"t": (np.arange(91) / 30).round(2), "id": "a", "x": np.arange(91.0)})
    (run,) = read_trajectories(tracks).runs
    (start,) = read_trajectories(tracks[1:3], like=run.timeline).runs
    assert run.positions.ravel().tolist() == list(range(91))
    assert start.timeline.step == run.timeline.step == pytest.approx(1 / 30)
    with pytest.raises(InputError, match=r"step of 0\.05"):
        read_trajectories(tracks.with_columns(t=np.arange(91) / 20), like=run.timeline)


def test_an_id_in_another_case_is_the_graphs_node():
    graph = ew.read(pl.DataFrame({"source": ["Ash"], "target": ["Elm"]}))
    long = pl.DataFrame({"t": [1, 1, 2, 2], "id": ["Ash", "Elm", "ASH", "Elm"], "v": [1, 2, 3, 4]})
    for table in long, pl.DataFrame({"ELM": [2, 4], "ash": [1, 3]}):
        series = read_series(table, graph)
        assert (series.ids.to_list(), series.values.tolist()) == (["Ash", "Elm"], [[1, 3], [2, 4]])


def test_each_run_takes_its_own_edges():
    rows = [(run, t, p, 1.0 * p) for run in ("r2", "r1") for t in (0, 1) for p in range(3)]
    tracks = pl.DataFrame(rows, ["run", "t", "particle", "x"], orient="row")
    edges = pl.DataFrame({"run": ["r2", "r1", "r1"], "source": [2, 0, 1], "target": [0, 1, 2]})
    data = read_trajectories(tracks, edges)
    assert [run.pairs.tolist() for run in data.runs] == [[[0, 1], [1, 2]], [[2, 0]]]
    assert [len(run.pairs) for run in read_trajectories(tracks, edges.drop("run")).runs] == [3, 3]


@pytest.mark.parametrize(
    ("text", "edges", "message"),
    [
        (TRACKS + "2,a,9,9,5,0\n", None, "rows 6 and 7 put one particle in two places"),
        (TRACKS + "3.3,a,9,9,5,0\n", None, "not evenly spaced"),
        ("t,id,x\n" + "".join(f"{t},a,{t % 40}\n" for t in range(50)), None, "after t 39. Periodic"),
        (TRACKS.replace("POSITION_X,POSITION_Y", "east,north"), None, "--points"),
        (TRACKS, pl.DataFrame({"source": ["a"], "target": ["z"]}), "joins 'z'"),
    ],
)
def test_doubtful_trajectories_name_their_fault(file, text, edges, message):
    with pytest.raises(InputError, match=message):
        read_trajectories(file(text), edges)
