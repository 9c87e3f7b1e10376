"""Sweeps: a task over seeds and a grid of options, on local processes or a Dask cluster."""

from .jobs import SweepRun
from .sweeping import Sweep, sweep

__all__ = ["Sweep", "SweepRun", "sweep"]
