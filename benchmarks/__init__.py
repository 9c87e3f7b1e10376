"""Long checks and measurements. `python -m benchmarks --help` says how to run them."""
