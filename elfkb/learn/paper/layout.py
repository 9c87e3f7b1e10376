"""The layout of the arrays that the kernels share."""

import numpy as np
from numpy.typing import NDArray

Covers = NDArray[np.uint64]
"""Bitsets of the features that cover some states; shape (words, states)."""

Places = NDArray[np.uint32]
"""The cells of some states; shape (groups, states)."""

WEIGHT, LOWEST, HIGHEST, COVERED, CELLS = range(5)
"""The rows of a ledger, which has a column per feature, padded to whole lanes.

Row CELLS + c holds the corrections made in cell c since the last reset.
"""

TRIO = 3
"""Groups come in threes, because a loop over so few would cost more than their additions."""

BLOCK = 4096
"""How many lessons are matched at once."""

IDENTITY, LOGISTIC, SQUASH = range(3)

SETTINGS = [
    ("link", np.int64),
    ("step_size", np.float64),
    ("root_learns", np.int64),
    ("margin", np.float64),
    ("epsilon", np.float64),
    ("error_window", np.int64),
    ("weight_patience", np.int64),
    ("error_patience", np.int64),
]
COUNTERS = [
    ("corrections", np.int64),
    ("choices", np.int64),
    ("error", np.float64),
    ("squared_error", np.float64),
    ("wrong", np.float64),
    ("lowest_error", np.float64),
    ("error_floor", np.float64),  # an average error under this calls for a review
    ("weights_quiet", np.int64),
    ("error_quiet", np.int64),
    ("review_due", np.int64),
]
DIALS = np.dtype(SETTINGS + COUNTERS)
"""The single numbers that a step reads and writes, as one record."""
