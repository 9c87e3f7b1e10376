"""The eight-puzzle of the second report."""

from .task import EightPuzzle

__all__ = ["EightPuzzle"]
