"""What `elfkb.open` returns: history's runs, which can also be exported and displayed."""

import os

from ..history import base, run
from .files import write_whole
from .formats import export_text
from .report import notebook_html, write_report


class Run(run.Run):
    """A run as it stood at one frame. Moving returns another `Run`."""

    def export(
        self,
        format: str,
        path: str | os.PathLike[str] | None = None,
        *,
        family: int | None = None,
        limit: int | None = None,
        probability: str | None = None,
    ) -> str:
        """The lineage (json, csv, dot, mermaid, graphml) or the model (python, sql, c) as text,
        which is also written to `path` if there is one.

        A lineage may be cut to one feature's `family`, or to the `limit` most important.
        For classes, `sql` gives the likeliest one, or the `probability` of the one named.
        """
        text = export_text(self, format, family=family, limit=limit, probability=probability)
        if path is not None:
            write_whole(path, text, [self])
        return text

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write a report to a .html or .md file."""
        write_report(self, path)

    def _repr_html_(self) -> str:
        return notebook_html(self)


class KnowledgeBase(base.KnowledgeBase):
    """The runs in one file. It never changes the file, and each call sees the latest frames."""

    def run(self, spec: str | None = None) -> Run:
        """The run `NAME`, `NAME@FRAME` or `@FRAME`; by default the latest, at its last frame."""
        found = super().run(spec)
        return Run(self.store, found.record, found.frame)


def open(path: str | os.PathLike[str] | None = None) -> KnowledgeBase:
    """Open a knowledge base for inspection: `path`, else `$ELFKB`, else `elfkb.db`."""
    knowledge = KnowledgeBase(path or os.environ.get("ELFKB") or "elfkb.db")
    knowledge.store.runs()  # A bad file is refused now, not at the first question.
    return knowledge
