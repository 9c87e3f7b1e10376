"""Any deterministic, perfect-information, turn-taking game of OpenSpiel."""

from .task import OpenSpiel

__all__ = ["OpenSpiel"]
