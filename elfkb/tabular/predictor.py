"""Scoring a table's rows, doing no more encoding than the model needs."""

import numpy as np

from ..model.model import Model
from ..model.output import Floats
from ..model.scoring import score_states
from ..model.variables import Numbers
from .encoding import (
    CHUNK,
    CategoryEncoder,
    Encoder,
    NumberEncoder,
    column_names,
    each,
    encode_columns,
    transposed,
)
from .table import Table


class Predictor:
    """Reads only the columns that a model's rules name, and cuts them only where they do."""

    def __init__(self, model: Model) -> None:
        self.model = model
        scorer, vocabulary = model.scorer, model.vocabulary
        self._used = scorer.variables.tolist()
        self._scorer = scorer._replace(variables=np.arange(len(self._used), dtype=np.uint32))
        zeros = np.array([bit for pattern in model.patterns for bit in pattern], np.int64)
        owners, lows, highs, _ = (column[zeros] for column in vocabulary.bits)
        self._encoders: list[Encoder] = []
        for index in self._used:
            variable = vocabulary.variables[index]
            if isinstance(variable, Numbers):
                cuts = np.union1d(lows[owners == index] - 1, highs[owners == index])
                cuts = cuts[(cuts >= 0) & (cuts < len(variable.thresholds))]
                self._encoders.append(NumberEncoder(variable, cuts))
            else:
                self._encoders.append(CategoryEncoder(variable))

    def score(self, table: Table, threads: int = 1) -> Floats:
        """Equal to `model.score(encode(table, model.vocabulary))`."""
        names = column_names(table, self.model.vocabulary)
        codes = encode_columns(table, [names[i] for i in self._used], self._encoders, threads)
        scores = np.empty((len(table), self.model.output.width))

        def score_chunk(start: int) -> None:
            states = transposed(codes[:, start : start + CHUNK])
            score_states(self._scorer, states, scores[start : start + CHUNK])

        each(score_chunk, range(0, len(table), CHUNK), threads, len(table))
        return scores if self.model.output.link == "softmax" else scores[:, 0]
