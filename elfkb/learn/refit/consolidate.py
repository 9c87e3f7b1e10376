"""Consolidation: the same scores on every lesson from fewer and shorter rules.

A neighbouring rule whose cover is a sum or difference of live covers gives an identity.
Shifting weight along an identity changes no score, and can empty one feature or several.
Under noise it leaves a remnant, which counts as empty if it could not pay for a feature.
"""

from dataclasses import dataclass, field, replace
from operator import itemgetter

import numpy as np

from ...model.output import Floats
from .fit import Change, Fit, Parents
from .gram import Gram
from .neighbours import neighbours, wholes
from .sample import Sample
from .slots import Ints, edited, lengths_of

_LONGEST_IDENTITY = 9
"""Longer ones are accidents of a small sample."""
_FEATURE_LENGTH = 100.0
"""Fewer rules come first, then shorter ones."""
_NEGLIGIBLE, _PAYS = 1e-9, 1e-7
_SMALL = 40

Identity = tuple[Ints, Floats]
"""Places in the pool, and coefficients under which their covers sum to 0."""


def consolidate(
    sample: Sample, fit: Fit, price: float, exact: bool, outside: set[bytes]
) -> Change | None:
    """One pass of simplification, or None if nothing can be gained.

    A weight is dropped if that costs under `price` in loss. A small model that is `exact` gets
    a wider search. `outside` gathers the rules that live covers cannot sum to, which later
    passes skip.
    """
    rounding = _NEGLIGIBLE * np.abs(fit.weights[1:]).max(initial=0.0)

    def faintest(rules: Ints) -> Floats:
        curvatures = sample.coverage(sample.columns.covers(rules)) * sample.loss.most_curvature
        return np.maximum(np.sqrt(2 * price / np.maximum(curvatures, 1e-9)), rounding)

    doubts = faintest(fit.rules)
    edits = neighbours(sample.layout, fit, doubts)
    near, parents = edited(fit.rules, edits), edits[:, 0]
    if thorough := exact and len(fit) <= _SMALL:
        near, parents = map(np.concatenate, zip((near, parents), wholes(sample, fit), strict=True))
    keys = {rule.tobytes(): place for place, rule in enumerate(near)}
    untried = [place for key, place in keys.items() if key not in outside]
    parents, rules = parents[untried], np.concatenate([fit.rules, near[untried]])
    costs = _FEATURE_LENGTH + lengths_of(sample.layout, rules)
    costs[0] = 0.01  # other things equal, a root of 0 reads best
    identities = _identities(sample, rules, len(fit), costs)
    outside |= keys.keys() - {rules[places[-1]].tobytes() for places, _ in identities}
    weights = np.zeros((len(rules), fit.weights.shape[1]))
    weights[: len(fit)] = fit.weights
    spanned = [places[-1] for places, _ in identities if places[-1] >= len(fit)]
    zero = np.zeros(len(rules))
    zero[: len(fit)], zero[spanned] = doubts, faintest(rules[spanned])
    shifts = _Shifts(weights, costs, zero, rounding)
    if not shifts.singly(identities) and thorough:
        shifts.in_pairs(identities)
    alive = np.abs(weights).max(axis=1) > zero
    alive[0] = True
    kept, born = np.flatnonzero(alive[: len(fit)]), len(fit) + np.flatnonzero(alive[len(fit) :])
    if len(kept) == len(fit) or len(kept) + len(born) > len(fit):
        return None
    new = replace(fit.take(kept), weights=weights[kept]).joined(
        Fit.newborn(rules[born], weights[born])
    )
    return Change(
        replace(new, coverage=sample.coverage(sample.columns.covers(new.rules))),
        "fewer or shorter rules give the same scores",
        Parents.of(fit),
        parents[born - len(fit)],
        replaced=tuple(
            tuple(fit.ids[p] for p in shifts.replaced[b] if 0 < p < len(fit)) for b in born.tolist()
        ),
    )


def _identities(sample: Sample, rules: Ints, live: int, costs: Floats) -> list[Identity]:
    columns, gram = sample.columns, Gram.plain(sample)
    order = np.argsort(costs[:live], kind="stable")
    covers = columns.covers(rules[order])
    products = gram.between(covers[:, None], live)
    independent = np.linalg.cholesky(products + 1e-7 * np.eye(live)).diagonal() > 1e-2
    basis, covers = order[independent], covers[independent]
    inverse = np.linalg.inv(products[np.ix_(independent, independent)])
    # Only a cover in the span of the basis is orthogonal to noise made orthogonal to it.
    noise = np.random.default_rng(0).random((1, len(sample.states))) - 0.5
    noise -= sample.scores(covers, inverse @ columns.sums(covers, noise))
    others = np.setdiff1d(np.arange(len(rules)), basis)
    chunks = np.array_split(others, 1 + len(others) * columns.words // 2**22)
    overlaps = np.concatenate([columns.sums(columns.covers(rules[c]), noise) for c in chunks])
    spanned = others[np.abs(overlaps[:, 0]) < 1e-6]
    vectors = np.concatenate([covers, columns.covers(rules[spanned])])[:, None]
    products = gram.between(vectors, len(basis))[:, len(basis) :]
    shares = np.round(2 * inverse @ products) / 2
    exact = np.abs(inverse @ products - shares).max(axis=0) < 1e-6
    exact &= (shares * products).sum(axis=0) == gram.describe(vectors[len(basis) :])[0]
    exact &= np.count_nonzero(shares, axis=0) < _LONGEST_IDENTITY
    return [
        (np.append(basis[share != 0], rule), np.append(share[share != 0], -1.0))
        for rule, share in zip(spanned[exact], shares.T[exact], strict=True)
    ]


@dataclass
class _Shifts:
    """Moves `weights` along identities, in place."""

    weights: Floats
    costs: Floats
    zeros: Floats  # the size up to which each weight counts as none
    rounding: float
    replaced: dict[int, list[int]] = field(default_factory=dict)
    """Whom each new rule replaced."""

    def singly(self, identities: list[Identity]) -> bool:
        """Apply those that pay, the best first. Returns whether any did."""
        rated = [(self._options(each)[0].min(), each) for each in identities]
        paid = False
        for _, identity in sorted(rated, key=itemgetter(0)):
            changes, options = self._options(identity)
            if changes.min() < -_PAYS:
                self._apply(identity[0], options[changes.argmin()])
                paid = True
        return paid

    def in_pairs(self, identities: list[Identity]) -> None:
        """Find an exchange of one rule for another that lets a second identity save a rule."""
        for first in identities:
            places, before = first[0], self.weights[first[0]]
            linked = [
                each for each in identities if set(each[0].tolist()) & {*places.tolist()} - {0}
            ]
            for change, option in zip(*self._options(first), strict=True):
                if change > _FEATURE_LENGTH / 2:
                    continue
                self.weights[places] = option
                saves = min((self._options(each)[0].min() for each in linked), default=0.0)
                self.weights[places] = before
                if change + saves < -_FEATURE_LENGTH / 2:
                    self._apply(places, option)
                    self.singly(linked)
                    return

    def _options(self, identity: Identity) -> tuple[Floats, Floats]:
        """For each rule that the identity can empty: the change in cost, and the new weights."""
        places, shares = identity
        now, zero, costs = self.weights[places], self.zeros[places], self.costs[places]
        options = now - shares[:, None] * (now / shares[:, None])[:, None]
        sizes, size_now = np.abs(options).max(axis=2), np.abs(now).max(axis=1)
        # Between equals, smaller weights mean less cancelling, which uncovers further identities.
        cancelling = 1e-11 * (sizes - size_now) @ (places > 0) / (self.rounding or 1.0)
        return (sizes > zero) @ costs - (size_now > zero) @ costs + cancelling, options

    def _apply(self, places: Ints, shifted: Floats) -> None:
        both = self.weights[places], shifted
        was, stays = (np.abs(each).max(axis=1) > self.zeros[places] for each in both)
        self.replaced |= {int(place): list(places[was & ~stays]) for place in places[stays & ~was]}
        self.weights[places] = shifted
