"""What features, conditions and weights cost. All of it follows the noise in the lessons,
so the target's unit doesn't matter and a noise-free target is fitted exactly."""

from typing import NamedTuple

import numpy as np

from .losses import Slopes
from .options import RefitOptions
from .sample import Sample
from .scan import Prices
from .tune import T

EXACT = 1e-20
"""The unexplained share of the loss that counts as none."""


class Noise(NamedTuple):
    variance: float  # of an error, per unit of curvature
    share: float  # of the best constant's loss that is still unexplained


def noise_of(sample: Sample, slopes: Slopes) -> Noise:
    constant = sample.unexplained
    # A target's own rounding is noise too, or a constant target would grow features.
    rounding = 1e-27 * float(sample.baseline @ sample.baseline) + 1e-300
    share = max(slopes.loss - rounding * sample.lessons, 0.0) / (constant.loss or 1.0)
    if sample.loss.calibrated:
        return Noise(float(np.mean(sample.loss.weights**2)), min(share, 1.0))
    return Noise(_variance(slopes) + EXACT * _variance(constant) + rounding, min(share, 1.0))


def _variance(slopes: Slopes) -> float:
    return float(np.vdot(slopes.errors, slopes.errors) / (slopes.curvatures.sum() or 1.0))


def prices_for(
    sample: Sample, noise: Noise, size: int, options: RefitOptions, cost: float
) -> Prices:
    """`cost` is the feature cost that applies unless the options name one.

    The ridge is a prior under which `size` features share the target's variance.
    """
    ridge = options.shrinkage
    if ridge is None:
        ridge = (
            (T.logit_ridge if sample.loss.calibrated else T.ridge)
            * noise.share
            / (T.lid - noise.share)
            * (size + T.size0)
        )
    if options.feature_cost is not None:
        cost = options.feature_cost
    # On many lessons anything is significant, so a condition must also matter in proportion.
    length = 0.5 * noise.variance * T.length
    length += T.rho * noise.share * sample.unexplained.loss / (size + T.size0)
    return Prices(ridge, 0.5 * noise.variance * cost, options.length_cost * length)
