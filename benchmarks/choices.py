"""Predicting people's choices, against a conditional logit and LightGBM's ranker.

Each data set is split 80/20 five times, by person where it names people and otherwise by
group. Accuracy is the share of held-out groups whose chosen option scores highest; options
that tie share the credit. We keep at most 50 rules. The logit is linear in standardised
numbers and one-hot categories, and in the products of those categories with any column
that is constant within groups, which could not count otherwise. LightGBM has its defaults.
"""

import json
from collections.abc import Callable, Iterator
from statistics import fmean, geometric_mean
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from scipy.optimize import minimize

from elfkb.sklearn import ELFRanker

from .harness import Figure, Settings, main, timed

SPLITS = 5
RULES = 50
THREADS = 2
RIDGE = 1e-3

Scorer = Callable[[pd.DataFrame], np.ndarray]


def measure(settings: Settings) -> Iterator[Figure]:
    folder = settings.data / "choices"
    index = json.loads((folder / "index.json").read_text())
    names, splits = (["train"], 1) if settings.quick else (list(index), SPLITS)
    found = {
        name: _compare(pd.read_csv(folder / f"{name}.csv"), index[name], splits) for name in names
    }
    ours, logit, ranker = (fmean(each[model][0] for each in found.values()) for model in MODELS)
    peer, best = max(("conditional logit", logit), ("LightGBM", ranker), key=lambda pair: pair[1])
    name = f"Mean held-out accuracy, in at most {RULES} rules"
    yield Figure(name, ours, peer, best, target="at least the better peer", met=ours >= best)
    oracle = fmean(max(each[model][0] for model in list(MODELS)[1:]) for each in found.values())
    yield Figure("The same, against the better peer on each data set", ours, "either", oracle)
    our, their = (
        geometric_mean(each[m][1] for each in found.values()) for m in ("ELF", "LightGBM")
    )
    yield Figure("Seconds to fit, geometric mean", our, "LightGBM", their, their / our)
    for name, each in found.items():
        for peer in list(MODELS)[1:]:
            yield Figure(name, each["ELF"][0], peer, each[peer][0], table="Accuracy by data set")


def _compare(X: pd.DataFrame, about: dict[str, Any], splits: int) -> dict[str, tuple[float, float]]:
    """Each model's mean accuracy and its median seconds to fit."""
    X = X.sort_values(about["group"], kind="stable")
    people = X[about.get("ignore", [about["group"]])[0]].to_numpy()
    groups, y = X.pop(about["group"]).to_numpy(), X.pop(about["target"]).to_numpy()
    X = X.drop(columns=about.get("ignore", []))
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    results: dict[str, list[tuple[float, float]]] = {model: [] for model in MODELS}
    for seed in range(splits):
        everyone = np.random.default_rng(seed).permutation(np.unique(people))
        test = np.isin(people, everyone[: len(everyone) // 5])
        for model, fit in MODELS.items():
            scorer, seconds = timed(lambda: fit(X[~test], y[~test], groups[~test]))  # noqa: B023
            results[model].append((_accuracy(scorer(X[test]), y[test], groups[test]), seconds))
    return {
        model: (fmean(a for a, _ in pairs), float(np.median([s for _, s in pairs])))
        for model, pairs in results.items()
    }


def _accuracy(scores: np.ndarray, y: np.ndarray, groups: np.ndarray) -> float:
    best = scores == pd.Series(scores).groupby(groups).transform("max").to_numpy()
    return float(pd.Series(y[best]).groupby(groups[best]).mean().mean())


def _elf(X: pd.DataFrame, y: np.ndarray, groups: np.ndarray) -> Scorer:
    return ELFRanker(RULES, n_jobs=THREADS).fit(X, y, groups).predict


def _lightgbm(X: pd.DataFrame, y: np.ndarray, groups: np.ndarray) -> Scorer:
    ranker = lightgbm.LGBMRanker(n_jobs=THREADS, verbose=-1, random_state=0)
    return ranker.fit(X, y, group=np.unique(groups, return_counts=True)[1]).predict


def _logit(X: pd.DataFrame, y: np.ndarray, groups: np.ndarray) -> Scorer:
    numbers = X.select_dtypes("number")
    centre, spread = numbers.mean(), numbers.std()
    personal = (numbers.groupby(groups).nunique().max() == 1).to_numpy()

    def design(rows: pd.DataFrame) -> np.ndarray:
        plain = ((rows[numbers.columns] - centre) / spread).to_numpy()
        kinds = pd.get_dummies(rows).drop(columns=numbers.columns).to_numpy(float)
        return np.hstack([plain, kinds, *(kinds * column[:, None] for column in plain.T[personal])])

    terms = design(X)
    _, starts, sizes = np.unique(groups, return_index=True, return_counts=True)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        utility = terms @ weights
        logs = utility - np.repeat(np.logaddexp.reduceat(utility, starts), sizes)
        slope = terms.T @ (np.exp(logs) - y) + RIDGE * weights
        return -logs @ y + RIDGE / 2 * weights @ weights, slope

    weights = minimize(loss, np.zeros(terms.shape[1]), jac=True, method="L-BFGS-B").x
    return lambda rows: design(rows) @ weights


MODELS = {"ELF": _elf, "conditional logit": _logit, "LightGBM": _lightgbm}

if __name__ == "__main__":
    main(measure)
