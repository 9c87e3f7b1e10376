import json
from pathlib import Path

import pytest
from shell_driver import run

from benchmarks.harness import Figure
from benchmarks.papers import PAGE, fill_page
from elfkb.history.compare import Estimate, Setting
from elfkb.shell.commands.sweeps import EXPERIMENTS as NAMES
from elfkb.shell.papers import EXPERIMENTS, _is_lower

SCRIPT = Path(__file__).parents[2] / "sessions" / "papers.elf"


def test_the_script_reruns_every_experiment_and_writes_the_reports(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcome = run("--kb", "papers.db", "repl", "--script", SCRIPT)
    assert outcome.status == 0, outcome.err
    assert list(EXPERIMENTS) == list(NAMES)
    index = Path("papers/index.md").read_text()
    assert "| runs with a mean error under 1e-6 | 1 of 1 | 2 of 2 |" in index
    assert "| policy error, Manhattan distance | Figure 6 | 0.4511 |" in index
    assert "too short" in index
    for name, experiment in EXPERIMENTS.items():
        assert f"]({name}.html)" in index
        assert experiment.title in Path(f"papers/{name}.html").read_text()


def test_the_manual_gets_the_measured_figures(tmp_path):
    page, results = tmp_path / "papers.md", tmp_path / "papers.json"
    page.write_text(before := PAGE.read_text())
    for ours in ("1", "60 ± 5"):
        figure = Figure("features created", ours, "the report", "63", table="artificial")
        results.write_text(json.dumps({"machine": "", "figures": [vars(figure)]}))
        fill_page(results, page)
    assert "|\n| `artificial` | features created | 63 | 60 ± 5 |\n\n" in page.read_text()
    assert page.read_text().count("features created") == 1
    assert page.read_text().split("\n## ")[-1] == before.split("\n## ")[-1]


@pytest.mark.parametrize(
    ("first", "second", "verdict"),
    [
        ([1, 2, 3], [11, 12, 13], "yes"),
        ([11, 12, 13], [1, 2, 3], "no"),
        ([1, 2, 3], [2, 3, 4], "undecided"),
        ([1, 1.1], [11, 12, 13], "undecided"),  # The third run never got there.
        ([], [11, 12, 13], "no"),
    ],
)
def test_a_claim_is_judged_by_its_intervals(first, second, verdict):
    settings = (
        Setting("", {}, ["a", "b", "c"], {"trials": Estimate.of(values)} if values else {})
        for values in (first, second)
    )
    assert _is_lower(*settings, "trials") == verdict
