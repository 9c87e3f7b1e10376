import numpy as np
import pytest
from scipy import stats
from shell_driver import run

import elfkb
from elfkb import Numbers, Output, Targets, Task, Vocabulary

SIZES, SEEDS = (0.5, 0.05), range(4)


@pytest.fixture(scope="module")
def kb(tmp_path_factory):
    path = tmp_path_factory.mktemp("compare") / "kb.db"
    options = {"method": "paper", "bits": 6, "steps": 100_000}
    elfkb.fit("multiplexer", path, name="alone", noise=0, **options)
    for size in SIZES:
        for seed in SEEDS:
            place = {"name": f"{size}-{seed}", "sweep": "mux-abc", "setting": {"step_size": size}}
            elfkb.fit("multiplexer", path, seed=seed, step_size=size, **place, **options)
    return path


def runs_of(kb, size):
    return [elfkb.open(kb).run(f"{size}-{seed}") for seed in SEEDS]


def test_intervals_are_students_over_each_settings_seeds(kb):
    settings = run("--kb", kb, "compare", "--json").json
    assert [each["label"] for each in settings] == ["step_size=0.05", "step_size=0.5"]
    for each in settings:
        runs = runs_of(kb, each["setting"]["step_size"])
        errors = [one.status().metrics["mean_error"] for one in runs]
        found = each["metrics"]["mean_error"]
        expected = stats.ttest_1samp(errors, 0).confidence_interval(0.95)
        assert (found["low"], found["high"]) == pytest.approx(expected)
        assert each["metrics"]["features"]["mean"] == np.mean([one.model.size for one in runs])


def test_runs_outside_one_sweep_are_told_apart_by_their_options(kb):
    settings = elfkb.open(kb).compare("alone", "mux", where={"bits": 6}).settings
    assert [(each.setting, len(each.runs)) for each in settings] == [
        ({"noise": 0, "step_size": None}, 1),
        ({"noise": 0.5, "step_size": 0.05}, 4),
        ({"noise": 0.5, "step_size": 0.5}, 4),
    ]
    assert settings[0].metrics["mean_error"].low is None


def test_the_table_the_plot_and_the_report_agree(kb, tmp_path):
    cell = elfkb.open(kb).compare().settings[0].cell("mean_error")
    outcome = run("--kb", kb, "compare", "--curve", "error", "-o", tmp_path / "report.html")
    assert "±" in cell
    assert cell in outcome.out
    assert cell in (tmp_path / "report.html").read_text()
    assert outcome.out.count("●") == 2
    assert "Mean error" in outcome.out
    assert run("--kb", kb, "compare", "--csv").out.startswith("setting,metric,mean,low,high")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("compare alome", "Did you mean 'alone'"),
        ("compare --metric mean_eror", "Did you mean 'mean_error'"),
        ("compare --curve eror", "Did you mean 'error'"),
        ("stability --where step-size=7", "0.05"),
        ("stability --where colour=red", "No option 'colour'"),
    ],
)
def test_mistakes_name_the_remedy(kb, words, message):
    outcome = run("--kb", kb, *words.split())
    assert outcome.status == 2
    assert message in outcome.err


def test_stability_counts_each_rule_across_the_runs(kb):
    weights = {}
    for one in runs_of(kb, 0.05):
        for rule, weight in zip(one.model.rules[1:], one.model.weights[1:, 0], strict=True):
            weights.setdefault(rule, []).append(weight)
    rules = run("--kb", kb, "stability", "--where", "step-size=0.05", "--all", "--json").json
    assert {each["rule"]: each["runs"] for each in rules} == {r: len(w) for r, w in weights.items()}
    assert [each["runs"] for each in rules] == sorted(map(len, weights.values()), reverse=True)
    first, own = rules[0], weights[rules[0]["rule"]]
    assert [first[key] for key in ("share", "weight", "deviation", "lowest", "highest")] == (
        pytest.approx([1, np.mean(own), np.std(own, ddof=1), min(own), max(own)])
    )


class Step(Task):
    """One threshold, which moves with the seed as a table's does with its split."""

    classes: bool = False
    side: str = ">"

    def prepare(self, method, seed):
        self.threshold = 10 + seed

    def vocabulary(self):
        return Vocabulary([Numbers("x", [self.threshold], fill=0)])

    def output(self):
        return Output("y", "logistic", "ab") if self.classes else Output()

    def rules(self):
        return [f"x {self.side} {self.threshold}"]

    def lessons(self, model, rng, count):
        states = rng.integers(2, size=(count, 1))
        return Targets(states, states[:, 0])


def test_loose_matching_ignores_thresholds(tmp_path):
    kb, options = tmp_path / "kb.db", {"method": "paper", "frozen": True, "steps": 1000}
    for seed in (0, 1, 1):
        elfkb.fit(Step, kb, seed=seed, **options)
    exact, loose = (elfkb.open(kb).stability(loose=each).rules for each in (False, True))
    assert [(each.rule, each.runs) for each in exact] == [("x > 11", 2), ("x > 10", 1)]
    assert [(each.rule, each.runs, round(each.weight, 6)) for each in loose] == [("x > 11", 3, 1)]

    elfkb.fit(Step, kb, side="<=", **options)
    [both] = elfkb.open(kb).stability(loose=True).rules
    assert (both.rule, both.runs, round(both.lowest, 6)) == ("x > 11", 4, 1)

    elfkb.fit(Step, kb, classes=True, **options)
    with pytest.raises(elfkb.InputError, match="predict different things"):
        elfkb.open(kb).stability()
