"""What features, conditions and weights cost.

Every price follows the noise in the lessons, so the target's unit doesn't matter and a
noise-free target is fitted exactly.
"""

import math
from typing import NamedTuple

import numpy as np

from ...model.output import Floats
from .losses import Slopes
from .options import RefitOptions
from .sample import Sample

EXACT = 1e-20
"""The unexplained share of the loss that counts as none."""

_LENIENT_COST, _LENIENT_LENGTH = 0.1, 0.9
"""The squared t-statistics asked of a feature, and of each condition after its first."""
_TAIL = 16.0
"""The ridge is halved on a weight of four times the size that it leads one to expect."""
_LENGTH_SHARE = 0.01
"""On many lessons anything is significant, so a condition must also save this part of one
feature's share of the loss."""
_LENIENT_RIDGE, _STRICT_RIDGE = 2.5, 0.1
_LOG_ODDS_CURVATURE = 0.2
"""Of a typical row under a likelihood, where it is 1 under the squared loss."""
_LEAST_STRICT_RIDGE, _LEAST_LENIENT_RIDGE = 0.05, 0.3
"""Where classes separate, unchecked weights flatten the loss, and no rule seems to matter."""


class Prices(NamedTuple):
    """In units of the loss."""

    ridge: float  # times half the squared weights
    feature: float  # with its first condition
    length: float  # each further condition
    tail: float = math.inf  # the squared weight at which the ridge is halved

    def ridges(self, weights: Floats) -> Floats:
        """Each feature's, and none for the root. A large weight is shrunk less, or one strong
        rule would be split among many copies that differ a little."""
        ridges = self.ridge / (1 + (weights**2).mean(axis=1) / self.tail)
        ridges[0] = 0.0
        return ridges


class Noise(NamedTuple):
    variance: float  # of an error, per unit of curvature
    share: float  # of the best constant's loss that is still unexplained
    unevenness: float = 1.0  # how much of that variance is due to unequal weights, as a factor
    stretch: float = 1.0  # how much too timid set-aside lessons find the scores

    @property
    def stake(self) -> float:
        """The share of that loss that gains are measured against: what is left of it or,
        where most is beyond explaining, what has been explained."""
        return min(self.share, 1.05 - self.share)


def noise_of(sample: Sample, slopes: Slopes) -> Noise:
    constant = sample.unexplained
    # A target's own rounding is noise too, or a constant target would grow features.
    rounding = 1e-27 * float(sample.baseline @ sample.baseline) + 1e-300
    share = min(max(slopes.loss - rounding * sample.lessons, 0.0) / (constant.loss or 1.0), 1.0)
    unevenness = float(np.mean(sample.loss.weights**2)) or 1.0
    if sample.loss.calibrated:
        return Noise(unevenness, share, unevenness)
    return Noise(_variance(slopes) + EXACT * _variance(constant) + rounding, share, unevenness)


def _variance(slopes: Slopes) -> float:
    return float(np.vdot(slopes.errors, slopes.errors) / (slopes.curvatures.sum() or 1.0))


def prices_for(
    sample: Sample, noise: Noise, size: int, options: RefitOptions, *, strict: bool
) -> Prices:
    """The prices for a model of `size` features.

    Strict prices admit only what chance wouldn't give. Lenient ones admit many weak features
    and shrink them hard, which predicts better but needs set-aside lessons to say when to stop.
    The ridge is then a prior under which the features share the explained variance.
    """
    sharers, chance = size + 10, 0.5 * noise.variance
    floor = _LENGTH_SHARE * noise.stake * sample.unexplained.loss / sharers
    if strict:
        cost = 2 * math.log(2 * max(sample.layout.offsets[-1], 20) * (size + 8)) + 2
        cost += max(len(sample.baseline) - 1, 1)  # a degree of freedom for each further class
        ridge = _STRICT_RIDGE * (size + 1) * noise.share
        first = further = floor + chance
    else:
        chance /= noise.unevenness  # or a few heavy lessons would stall the growth
        cost = _LENIENT_COST
        ridge = _LENIENT_RIDGE * sharers * noise.share / (1.1 - noise.share) / noise.stretch
        ridge *= _LOG_ODDS_CURVATURE if sample.loss.calibrated else 1.0
        # Rules of one condition are few, so the best of them owes little to luck.
        first, further = floor, (floor + _LENIENT_LENGTH * chance) / noise.stretch
    if sample.loss.calibrated:
        ridge = max(ridge, _LEAST_STRICT_RIDGE if strict else _LEAST_LENIENT_RIDGE)
    cost = cost if options.feature_cost is None else options.feature_cost
    prices = Prices(
        ridge, chance * cost + options.length_cost * first, options.length_cost * further
    )
    if options.shrinkage is not None:
        return prices._replace(ridge=options.shrinkage)
    return prices if strict or not ridge else prices._replace(tail=_TAIL * 2 * chance / ridge)
