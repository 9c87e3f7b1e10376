"""One feature up close: its profile and its bit errors."""

import numpy as np

from ..model.rules import format_hex, format_pattern
from .boards import error_grid, pattern_grid
from .results import BitError, Profile, Xray
from .timeline import traces
from .view import View
from .words import bit_words

TRACE_POINTS = 200


def profile(view: View, id: int) -> Profile:
    record, vocabulary = view.find(id), view.vocabulary
    return Profile(
        view.describe(record),
        format_pattern(vocabulary, record.pattern),
        format_hex(vocabulary, record.pattern),
        traces(view, [id], TRACE_POINTS)[0],
        pattern_grid(vocabulary, record.pattern),
        view.frame,
    )


def xray(view: View, id: int) -> Xray | None:
    record = view.find(id)
    if not (stored := view.store.bit_errors(view.record, id)):
        return None
    # Errors are reset at a birth, so a checkpoint soon after one may hold only zeros.
    nearest = min(stored, key=lambda each: (not each.values.any(), abs(each.frame - view.frame)))
    errors = nearest.values.astype(np.float64)
    scale = float(np.abs(errors).max(initial=0)) or 1.0
    bits = [
        BitError(bit, *bit_words(view.vocabulary, bit), error, error / scale, bit in record.pattern)
        for bit, error in enumerate(errors.tolist())
    ]
    free = np.delete(errors, record.pattern)
    return Xray(
        id,
        record.rule,
        nearest.frame,
        "checkpoint" if nearest.child is None else f"birth of {nearest.child}",
        float(np.ptp(free)) if len(free) else 0.0,
        bits,
        error_grid(view.vocabulary, errors),
    )
