"""Section 6 of the first report: the multiplexer, with noise on its target."""

from typing import Any, Literal

import numpy as np

from elfkb import Lessons, Model, States, Targets, Task, Vocabulary, flag, option

ADDRESS_BITS = {6: 2, 11: 3, 20: 4}
TEST_STATES = 50_000


class Multiplexer(Task):
    """The address bits a0, a1, ... pick the data bit that is the target; a0 is the highest."""

    bits: Literal[6, 11, 20] = option(11, help="Address and data bits in all.")
    noise: float = option(
        0.5, help="Each target is off by a uniform amount up to this, either way.", low=0
    )

    def prepare(self, method: str, seed: int) -> None:
        self._method = method

    def vocabulary(self) -> Vocabulary:
        address = ADDRESS_BITS[self.bits]
        names = [f"a{k}" for k in range(address)] + [f"d{k}" for k in range(2**address)]
        return Vocabulary([flag(name) for name in names])

    def truth(self, states: States) -> np.ndarray:
        """The targets without noise."""
        width = ADDRESS_BITS[self.bits]
        address = np.zeros(len(states), np.uint8)
        for column in range(width):
            address = 2 * address + states[:, column]
        return states[np.arange(len(states)), width + address].astype(np.float64)

    def lessons(self, model: Model, rng: np.random.Generator, count: int) -> Lessons:
        return self._draw(rng, count)

    def _draw(self, rng: np.random.Generator, count: int) -> Targets:
        states = rng.integers(2, size=(count, self.bits), dtype=np.bool_).view(np.uint8)
        return Targets(states, self.truth(states) + rng.uniform(-self.noise, self.noise, count))

    def defaults(self) -> dict[str, Any]:
        if self._method != "paper":
            return {}
        # Each step passes a share of the noise into the weights.
        return {"steps": 2_000_000, "batch": 16_384} | ({"step_size": 0.1} if self.noise else {})

    def evaluate(self, model: Model) -> dict[str, float]:
        # A stream of its own, which no run's seed gives.
        lessons = self._draw(np.random.default_rng([1997, 4]), TEST_STATES)
        predictions, truth = model.predict(lessons.states), self.truth(lessons.states)
        return {
            "mean_error": float(np.abs(lessons.targets - predictions).mean()),
            "noise_free_error": float(np.abs(truth - predictions).mean()),
            "accuracy": float(((predictions > 0.5) == truth).mean()),
        }
