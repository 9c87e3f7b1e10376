"""Importing this loads the libraries and both methods' compiled code, for processes to inherit."""

from importlib import import_module

import elfkb

for module in ("elfkb.train.resuming", "elfkb.store.migrate"):
    import_module(module)
for method in ("paper", "refit"):
    elfkb.fit("artificial", method=method, steps=500, threads=1)
