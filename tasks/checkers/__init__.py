"""English draughts, learned from self-play or from recorded games."""

from .task import Checkers

__all__ = ["Checkers"]
