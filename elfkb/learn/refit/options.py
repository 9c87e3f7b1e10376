"""The options of `refit`."""

from ..options import Options, option

DEFAULT_FEATURES = 300
MAX_FEATURES = 5_000


class RefitOptions(Options):
    max_features: int | None = option(
        None,
        help=f"The most features to keep, apart from the root; {DEFAULT_FEATURES} if not given.",
        low=0,
        high=MAX_FEATURES,
    )
    shrinkage: float | None = option(
        None,
        help="The pull of weights towards 0, in lessons. Set by the held-out error if not given.",
        low=0,
    )
    feature_cost: float | None = option(
        None,
        help="The squared t-statistic that a feature needs. Set by the task's size if not given.",
        low=0,
    )
    length_cost: float = option(1.0, help="A factor on the price of each condition.", low=0)
    births: int | None = option(
        None, help="The most births in a round. Grows with the model if not given.", low=1
    )
    window: int = option(200_000, help="How many of a stream's lessons are kept.", low=16)
    round_steps: int | None = option(
        None,
        help="The most new lessons between rounds; a quarter of the window if not given.",
        low=1,
    )
    least_steps: int = option(8, help="The fewest new lessons between rounds.", low=1)
    patience: int = option(
        6, help="Stop after this many checks without progress; 0 never stops a stream.", low=0
    )
