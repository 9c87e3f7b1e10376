"""The `refit` method: ELF's features, chosen and weighted on a kept set of lessons."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
