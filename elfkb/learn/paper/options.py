"""The constants that the reports leave open."""

from ..options import Options, option


class PaperOptions(Options):
    step_size: float | None = option(
        None,
        help="The share of each error to correct (default: 0.5 on a stream, 0.1 on a table).",
        low=1e-6,
        high=1,
    )
    weight_patience: int = option(
        500, help="Updates without a new lowest or highest weight that count as stable.", low=1
    )
    error_patience: int = option(
        500, help="Updates without a new lowest average error that count as stable.", low=1
    )
    error_window: int = option(1000, help="About how many errors the average spans.", low=1)
    deletion: float = option(
        0.5, help="Delete a feature whose weight stayed under this many average errors.", low=0
    )
    tolerance: float = option(
        1e-9, help="The error has vanished at this share of the largest weight.", low=0, high=1
    )
    stop_early: bool = option(
        True, help="Stop when the error vanishes, or when a table has its fill of features."
    )
    max_features: int | None = option(
        None, help="The most live features (default: by a table's size; else no limit).", low=0
    )
    frozen: bool = option(False, help="Learn weights only: add and delete no feature.")
    root_learns: bool = option(True, help="Give the root its share of each correction.")
    margin: float = option(1.0, help="The lead (beta) that a preferred state should have.", low=0)
    epsilon: float = option(
        1.0, help="The push added to each correction of a pair, as a share of the margin.", low=0.5
    )
    settling_steps: int = option(
        500_000, help="Ever smaller updates that steady a table's weights as the run stops.", low=0
    )
    frame_spacing: float = option(
        0.1, help="Without events, make a frame when the steps have grown by this share.", low=0.001
    )
    runners_up: int = option(3, help="How many losing candidates a birth's evidence keeps.", low=0)
