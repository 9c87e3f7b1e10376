"""The plug-in contract, the run loop and sweeps."""
