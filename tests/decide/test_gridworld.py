import networkx as nx
import numpy as np
import pytest
from elfkb_tasks.gridworld import DEFAULT_MAP, GridWorld, parse_map
from hypothesis import given
from hypothesis import strategies as st

import elfkb
from elfkb import InputError

MAP = "..#G\n....\n"


def world(tmp_path, content, **options):
    (path := tmp_path / "map.txt").write_bytes(content)
    task = GridWorld(map=path, **options)
    task.prepare("paper", 0)
    return task


def test_the_default_map_has_the_reports_shape():
    assert parse_map(DEFAULT_MAP).shape == (8, 8)
    assert (DEFAULT_MAP.count("G"), DEFAULT_MAP.count("#")) == (2, 5)


def test_a_blocked_step_gives_no_successor(tmp_path):
    moves = world(tmp_path, MAP.encode()).successors(np.array([[0, 1]]))
    assert moves.positions.tolist() == [[1, 1], [0, 0]]


@given(st.lists(st.text("....#G", min_size=5, max_size=5), min_size=1, max_size=5))
def test_distances_match_networkx(tmp_path_factory, rows):
    rows = ["G....", *rows]
    cells = {(r, c): mark for r, row in enumerate(rows) for c, mark in enumerate(row)}
    paths = nx.grid_2d_graph(len(rows), 5).subgraph(c for c in cells if cells[c] != "#")
    expected = nx.multi_source_dijkstra_path_length(paths, {c for c in cells if cells[c] == "G"})
    folder, content = tmp_path_factory.mktemp("map"), "\n".join(rows).encode()
    if len(expected) < len(paths):
        with pytest.raises(InputError, match="No goal can be reached"):
            world(folder, content).notices()
    else:
        distances = world(folder, content).routes.distances
        assert distances.tolist() == [expected[cell] for cell in sorted(expected)]


@pytest.mark.parametrize(
    "text",
    ["\ufeff..#G\r\n....\r\n", "\n. . # g\n\n. . . .  \n\n", ".,.,#,G\n.;.;.;.", "..#G\r...."],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_map_reads_the_same_however_it_was_saved(tmp_path, text, encoding):
    saved = text.removeprefix("\ufeff" * (encoding == "utf-16")).encode(encoding)
    assert world(tmp_path, saved).picture(np.array([1, 0])) == ". . # G\n@ . . ."


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "at least one goal"),
        (b"....", "at least one goal"),
        (b"G#", "one empty cell"),
        (b"..G\n..", "Line 2 of the map has 2 cells"),
        (b"..G\n.x.", "Line 2 of the map holds 'X'"),
        (b"G" + b"." * 256, "at most 256"),
        (b"." * 2_000_000, "too large"),
    ],
    ids=range(7),
)
def test_a_bad_map_gets_a_message(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        world(tmp_path, content)


@pytest.mark.parametrize(
    ("text", "message"), [("2,3", "obstacle"), ("8,0", "0 to 7"), ("a", "like")]
)
def test_a_bad_state_gets_a_message(text, message):
    with pytest.raises(InputError, match=message):
        GridWorld().parse_state(text)


def test_the_lookup_table_learns_the_discounted_payoff():
    task = GridWorld(lookup=True)
    model = elfkb.fit(
        GridWorld(lookup=True, explore=0.5), method="paper", steps=6000, batch=8
    ).model
    cells = np.argwhere(parse_map(DEFAULT_MAP) != "#")
    assert (model.size, model.weights[0, 0]) == (59, 0)
    assert model.predict(cells) == pytest.approx(0.9**task.routes.distances, abs=0.01)


@pytest.mark.parametrize("backup", ["value", "preference", "both"])
def test_trials_to_optimal_is_the_first_trial_after_which_the_policy_is_optimal(tmp_path, backup):
    def scores(trials):
        task = world(tmp_path, MAP.encode(), lookup=True, backup=backup, trials=trials)
        return elfkb.fit(task, method="paper").metrics

    needed = int(scores(100)["trials_to_optimal"])
    assert (scores(needed)["policy_error"], scores(needed)["trials_to_optimal"]) == (0, needed)
    assert scores(needed - 1)["policy_error"] > 0
    assert "trials_to_optimal" not in scores(needed - 1)


@pytest.mark.parametrize("seed", range(3))
def test_preferences_alone_make_the_lookup_table_optimal(seed):
    task = GridWorld(lookup=True, backup="preference", until_optimal=True)
    assert elfkb.fit(task, method="paper", seed=seed).metrics["policy_error"] == 0


@pytest.mark.parametrize("backup", ["value", "preference", "both"])
def test_growing_features_find_an_optimal_policy(backup):
    assert "trials_to_optimal" in elfkb.fit(GridWorld(backup=backup), steps=6000).metrics


@pytest.mark.parametrize("method", ["paper", "refit"])
@pytest.mark.parametrize("options", [{"trace": 0.5}, {"backup": "preference"}, {"backup": "both"}])
def test_a_resumed_run_equals_an_unbroken_one(tmp_path, method, options):
    settings = {"method": method, "batch": 40, "episodes": 8, "depth": 1} | options
    whole = elfkb.fit("gridworld", steps=1500, **settings)
    elfkb.fit("gridworld", tmp_path / "kb.db", steps=777, **settings)
    resumed = elfkb.resume(tmp_path / "kb.db", steps=1500)
    assert whole.model.weights.any()
    assert np.array_equal(resumed.model.weights, whole.model.weights)
    assert (resumed.model.rules, resumed.metrics) == (whole.model.rules, whole.metrics)


@pytest.mark.parametrize(
    ("method", "options"), [("paper", {"lookup": True}), ("refit", {"backup": "both"})]
)
def test_the_contract_holds(method, options):
    elfkb.check_task(lambda: GridWorld(**options), method)
