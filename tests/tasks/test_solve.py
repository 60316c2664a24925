import ctypes
import json
import sys
from itertools import product

import networkx as nx
import numpy as np
import polars as pl
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize

import edgewise as ew
from edgewise.cli import main
from edgewise.graph import EdgeTable
from edgewise.tasks.solve import Problem
from edgewise.tasks.solve.lesson import Step, returns
from edgewise.tasks.solve.policy import play

NAMES = "vertex-cover", "independent-set", "max-cut"
KARATE = nx.Graph(nx.karate_club_graph().edges)
SMALL = {"epochs": 1, "hidden": 16, "layers": 2, "batch_size": 4}


@pytest.fixture(scope="module", autouse=True)
def little_practice():
    with pytest.MonkeyPatch.context() as patch:
        for part, count in ("_TRAIN", 48), ("_VALIDATION", 9), ("_TEST", 3):
            patch.setattr(f"edgewise.tasks.solve.solver.{part}", count)
        yield


@pytest.fixture(scope="module")
def solvers(little_practice):
    return {name: ew.Solver(name, **SMALL).fit(KARATE) for name in NAMES}


def size_of(name, chosen, rows, cost):
    """By the definition, or None if these nodes are no answer."""
    if name == "max-cut":
        return sum(weight for a, b, weight in rows if chosen[a] != chosen[b])
    covers = all(chosen[a] or chosen[b] for a, b, _ in rows)
    independent = not any(chosen[a] and chosen[b] for a, b, _ in rows)
    return np.dot(chosen, cost) if (covers if name == "vertex-cover" else independent) else None


@pytest.mark.parametrize("name", NAMES)
@settings(max_examples=12)
@given(st.data(), st.integers(1, 7), st.sampled_from([1, 1e-9, 1e9]))
def test_answers_are_feasible_and_the_optimum_is_that_of_brute_force(solvers, name, data, n, unit):
    node = st.integers(0, n - 1)
    rows = data.draw(st.lists(st.tuples(node, node, st.integers(-3, 9).map(lambda w: w * unit)), max_size=14))
    cost = unit * np.array(data.draw(st.lists(st.integers(1, 5), min_size=n, max_size=n)), float)
    src, dst, weight = np.array(rows, float).reshape(-1, 3).T
    graph = ew.Graph(EdgeTable(src, dst, n, weight), columns={"cost": cost}, directed=True)
    solver = solvers[name]
    solver.node_weight = None if name == "max-cut" else "cost"
    solution, solver.node_weight = solver.solve(graph, exact=600), None

    sizes = [size_of(name, chosen, rows, cost) for chosen in product([False, True], repeat=n)]
    best = min if name == "vertex-cover" else max
    close = {"abs": 1e-6 * unit}
    assert solution.sizes["optimum"] == pytest.approx(best(s for s in sizes if s is not None), **close)
    for answer, size in solution.sizes.items():
        assert size_of(name, solution.mask(answer).tolist(), rows, cost) == pytest.approx(size, **close)
    assert solution.sizes[solution.best] == best(solution.sizes["policy"], solution.sizes["greedy"])


@pytest.mark.parametrize("name", NAMES)
def test_many_moves_at_once_stay_feasible(solvers, name):
    network = nx.disjoint_union(nx.barabasi_albert_graph(200, 3, 0), nx.path_graph(100))
    solution = solvers[name].solve(network, exact=0)
    rows = [(a, b, 1) for a, b in network.edges]
    assert "optimum" not in solution.sizes
    for answer, size in solution.sizes.items():
        assert size_of(name, solution.mask(answer).tolist(), rows, np.ones(300)) == size


def test_the_greedy_heuristics_are_exact_on_trees(solvers):
    tree = nx.random_labeled_tree(40, seed=0)
    assert solvers["max-cut"].solve(tree, exact=0).sizes["greedy"] == 39
    matching = nx.max_weight_matching(tree, maxcardinality=True)
    assert solvers["vertex-cover"].solve(tree, exact=0).sizes["greedy"] == len(matching)  # König's theorem


def test_a_policy_learns_to_come_near_the_optimum():
    graphs = [nx.barabasi_albert_graph(40, 3, seed) for seed in range(6)]
    solver = ew.Solver("independent-set", **SMALL | {"epochs": 14, "batch_size": 24, "lr": 0.01}).fit(KARATE)
    sizes = solver.solve(graphs, exact=600).sizes
    at_random = sum(len(nx.maximal_independent_set(graph, seed=0)) for graph in graphs)
    assert at_random < 0.85 * sizes["optimum"] < 0.95 * sizes["optimum"] < sizes["policy"]


@pytest.mark.parametrize("prohibitive", [1e12, 1e30])
def test_one_prohibitive_cost_does_not_hide_the_others_from_the_optimum(solvers, monkeypatch, prohibitive):
    monkeypatch.setattr(solvers["vertex-cover"], "node_weight", "cost")
    rows = [(a, b, 1) for a, b in nx.petersen_graph().edges]
    cost = np.array([3, 1, 4, 1, 5, 9, 2, 6, 5, prohibitive])
    graph = ew.Graph(EdgeTable(*np.array(rows).T[:2], 10), columns={"cost": cost})
    sizes = (size_of("vertex-cover", chosen, rows, cost) for chosen in product([False, True], repeat=10))
    assert solvers["vertex-cover"].solve(graph, exact=600).sizes["optimum"] == min(filter(None, sizes))


def test_each_graph_of_a_collection_gets_its_better_answer_under_its_own_id(solvers, monkeypatch):
    class Centres(Problem):
        """Takes one node a graph. Its greedy answer is the hub of a large star, and a leaf of a small one."""

        name = "independent-set"

        def allowed(self, state):
            return (state.total(state.chosen) == 0)[state.owner]

        def size(self, state):
            return state.edges.degree() * state.chosen

        def priority(self, state):
            return state.edges.degree() * (state.total(state.weight)[state.owner] - 3.5)

    def the_other_way(problem, state, progress):
        return play(problem, state, lambda state, _: -problem.priority(state))

    monkeypatch.setattr(solvers["independent-set"].policy, "play", the_other_way)
    stars = pl.DataFrame({"case": ["007", "007", "7", "7", "7"], "src": "hub", "dst": list("ababc")})
    solution = solvers["independent-set"].solve(ew.read(stars, graph_id="case"), Centres())
    assert solution.sizes == {"policy": 3, "greedy": 4, "best": 5} and "on others" in str(solution)
    assert solution.nodes().to_dicts() == [{"id": "hub", "case": "007"}, {"id": "hub", "case": "7"}]


def test_separate_pieces_are_proven_apart(solvers, monkeypatch):
    widths, milp = [], optimize.milp
    monkeypatch.setattr(optimize, "milp", lambda cost, **rest: widths.append(len(cost)) or milp(cost, **rest))
    rings = nx.disjoint_union_all([nx.cycle_graph(n) for n in (71, 3, 1, 80, 4)])
    assert solvers["vertex-cover"].solve(rings, exact=600).sizes["optimum"] == 36 + 2 + 1 + 40 + 2
    assert sorted(widths) == [75, 84]


def test_returns_with_exact_values_are_the_true_action_values():
    # The best play gains 3; the second move gives up 1 of it.
    steps = [Step(None, None, *torch.tensor(each)) for each in ([3.0, 0, 1], [2.0, -1, 0], [1.0, 0, 1])]
    assert [float(each) for each in returns(steps)] == [3, 1, 1]


class DominatingSet(Problem):
    minimise, reach = True, 2

    def allowed(self, state):
        alone = ~state.chosen & (state.around(state.chosen) == 0)
        return alone | (state.around(alone) > 0)


def test_a_problem_of_ones_own_is_solved_saved_and_loaded(tmp_path):
    network, solver = nx.barabasi_albert_graph(150, 2, 0), ew.Solver(DominatingSet(), **SMALL).fit(KARATE)
    solution = solver.solve(network)
    assert all(nx.is_dominating_set(network, solution.nodes(each)["id"]) for each in ("policy", "greedy"))
    solver.save(tmp_path / "own.ew")
    assert ew.load(tmp_path / "own.ew").solve(network, DominatingSet()).sizes == solution.sizes
    with pytest.raises(ew.InputError, match="its author's own"):
        ew.load(tmp_path / "own.ew").solve(network)


def test_moves_that_never_end_are_refused(monkeypatch):
    monkeypatch.setattr("edgewise.tasks.solve.policy._MOST_STEPS_A_NODE", 0)

    class Endless(DominatingSet):
        revisits = True

        def allowed(self, state):
            return torch.ones_like(state.chosen)

    with pytest.raises(ew.InputError, match="never end"):
        ew.Solver(Endless(), **SMALL).fit(KARATE)


def test_one_seed_gives_the_same_bits(solvers):
    again = ew.Solver("vertex-cover", **SMALL).fit(KARATE).policy.state_dict()
    assert all(
        torch.equal(again[key], each) for key, each in solvers["vertex-cover"].policy.state_dict().items()
    )


def test_the_command_writes_ids_as_given_and_reuses_its_policy(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "roads.csv").write_text("from,to\n007,a\n007,b\nb,007\n7,c\n7,d\nloop,loop\n")
    small = [f"--{name.replace('_', '-')}={value}" for name, value in SMALL.items()]
    solve = ["solve", "vertex-cover", "roads.csv", "--json", "--exact=600", "-o", "out.csv"]
    assert main([*solve, "--save", "p.ew", *small]) == 0
    first = json.loads(capfd.readouterr().out)
    assert (first["greedy"], first["optimum"]) == (3, 3) and first["policy"] >= 3
    assert sorted(pl.read_csv("out.csv", infer_schema=False).to_series()) == ["007", "7", "loop"]
    assert main([*solve, "--policy", "p.ew", "--picture", "cover.svg"]) == 0
    assert json.loads(capfd.readouterr().out)["policy"] == first["policy"]
    assert "in the answer" in (tmp_path / "cover.svg").read_text("utf-8")

    for arguments, message in [
        (["max-cut", "--policy", "p.ew"], "trained for vertex-cover"),
        (["vertex-cover", "--policy", "p.ew", "--epochs", "3"], "trains nothing"),
        (["vertex-cover", "--policy", "p.ew", "--answer", "optimum", "--exact", "0"], "not proven"),
        (["vertex-cover", "--weight", "km"], "--node-weight"),
        (["vertex-cover", "--node-weight", "cost"], "no node column"),
        (["max-cut", "--node-weight", "cost"], "play no part"),
        (["max-cut", "--folds", "3"], "no use for `folds`"),
        (["vertex-cove"], "Did you mean 'vertex-cover'"),
    ]:
        assert main(["solve", arguments[0], "roads.csv", "-o", "out.csv", *arguments[1:]]) == 2
        assert message in capfd.readouterr().err


def test_what_the_exact_solver_prints_stays_out_of_the_json(solvers, tmp_path, monkeypatch, capfd):
    c, milp = ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None), optimize.milp
    monkeypatch.setattr(optimize, "milp", lambda *given, **rest: (c.puts(b"HiGHS"), milp(*given, **rest))[1])
    monkeypatch.chdir(tmp_path)
    solvers["vertex-cover"].save("p.ew")
    (tmp_path / "roads.csv").write_text("from,to\na,b\n")
    assert main(["evaluate", "p.ew", "roads.csv", "--json"]) == 0
    c.fflush(None)
    out, err = capfd.readouterr()
    assert json.loads(out)["optimum"] == 1 and "HiGHS" in err


def test_predict_reads_as_the_fit_did_and_node_weights_can_be_dropped(solvers, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "roads.csv").write_text("from,to,km\na,b,-5\nb,c,2\n")
    ew.Solver("max-cut", **SMALL).fit(ew.read("roads.csv", weight="km")).save("cut.ew")
    assert main(["predict", "cut.ew", "roads.csv", "-o", "side.csv"]) == 0
    assert set(pl.read_csv("side.csv")["id"]) in ({"c"}, {"a", "b"})

    monkeypatch.setattr(solvers["vertex-cover"], "node_weight", "cost")
    solvers["vertex-cover"].save("cover.ew")
    cover = ["solve", "vertex-cover", "roads.csv", "-o", "cover.csv", "--policy", "cover.ew"]
    assert main(cover) == 2 and "--node-weight none" in capsys.readouterr().err
    assert main([*cover, "--node-weight", "none"]) == 0


def test_bad_node_weights_and_large_graphs_are_refused():
    pair = ew.Graph(EdgeTable([0], [1], 2), ids=["a", "b"], columns={"cost": [1, None]})
    with pytest.raises(ew.InputError, match="Node b has a blank"):
        ew.Solver("vertex-cover", node_weight="cost").fit(pair)
    with pytest.raises(ew.InputError, match="1,000,000 nodes"):
        ew.Solver("max-cut").fit(ew.Graph(EdgeTable([0], [1], 1_000_001)))
