"""elfkb: a rule learner that remembers how every rule came to be.

The public names are listed in `__init__.pyi` and load on first use, so that
looking at a run never pays for the compiler.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
