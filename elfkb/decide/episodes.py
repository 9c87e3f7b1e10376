"""Episodes under way, side by side."""

import numpy as np

from ..model.events import Snapshot
from ..model.output import Floats
from .world import Mask, Moves, Positions, World


class Episodes:
    """A fixed number of episodes. One that stops is replaced by a new one."""

    def __init__(self, world: World) -> None:
        self.world = world
        self.positions: Positions | None = None
        self.ages = np.zeros(world.settings.episodes, np.int64)
        self.trials = 0
        """How many episodes have stopped."""

    def look(self, rng: np.random.Generator) -> tuple[Positions, Moves]:
        """The current positions and their moves."""
        if self.positions is None:
            self.positions = self.world.start(rng, len(self.ages))
        return self.positions, self.world.expand(self.positions)

    def advance(self, reached: Positions, rng: np.random.Generator) -> tuple[Floats, Mask]:
        """Move on. Gives the outcomes reached, and which episodes ended or were cut off."""
        outcomes = self.world.outcome(reached)
        self.ages += 1
        stopped = ~np.isnan(outcomes) | (self.ages >= self.world.max_moves)
        if count := int(np.count_nonzero(stopped)):
            reached = reached.copy()
            reached[stopped] = self.world.start(rng, count)
            self.ages[stopped] = 0
            self.trials += count
        self.positions = reached
        return outcomes, stopped

    def snapshot(self) -> Snapshot:
        if self.positions is None:
            return {}
        positions = self.world.pack(self.positions)
        return {"positions": positions, "ages": self.ages.copy(), "trials": self.trials}

    def restore(self, snapshot: Snapshot) -> None:
        if "positions" in snapshot:
            self.positions = self.world.unpack(snapshot["positions"])
            self.ages = np.array(snapshot["ages"])
            self.trials = snapshot["trials"]
