"""How a domain is played and backed up."""

from dataclasses import dataclass
from typing import Literal

Backup = Literal["value", "preference", "both"]


@dataclass(frozen=True)
class Learning:
    """The settings of the V-learner and the R-learner."""

    discount: float = 1.0
    trace: float = 0.0
    """The λ of TD(λ)."""
    explore: float = 0.1
    """The chance of a uniformly random move."""
    opening: int = 0
    """Over so many first moves, that chance falls from 1, so that episodes begin differently."""
    temperature: float = 0.0
    """Other moves are drawn in proportion to exp(value / temperature); 0 takes a best one."""
    depth: int = 1
    """The plies searched to value a move."""
    episodes: int = 64
    """How many are played side by side."""
    margin_share: float = 0.5
    """Under `both`, β as a share of the value gap. Below 1, right values draw no correction."""
    easy_share: float = 1.0
    """Under `preference`, the share kept of the lessons that the model already gets right."""
