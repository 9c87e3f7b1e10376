"""The `paper` method: section 2.2 of Utgoff and Precup's first report."""

from .method import Paper
from .options import PaperOptions

__all__ = ["Paper", "PaperOptions"]
