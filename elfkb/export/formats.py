"""Every export format, by name."""

from collections.abc import Callable

from ..history.run import Run
from ..model.errors import InputError, unknown
from . import graphs
from .as_c import to_c
from .as_python import to_python
from .as_sql import to_sql
from .program import Program

_LINEAGES = {
    "json": graphs.to_json,
    "csv": graphs.to_csv,
    "dot": graphs.to_dot,
    "mermaid": graphs.to_mermaid,
    "graphml": graphs.to_graphml,
}
_PROGRAMS: dict[str, Callable[[Program], str]] = {"python": to_python, "sql": to_sql, "c": to_c}
FORMATS = (*_LINEAGES, *_PROGRAMS)


def export_text(
    run: Run,
    format: str,
    *,
    family: int | None = None,
    limit: int | None = None,
    probability: str | None = None,
) -> str:
    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    if probability is not None and format != "sql":
        raise InputError("Only sql exports one class's probability. Python and C give them all.")
    if format in _PROGRAMS and (family, limit) != (None, None):
        raise InputError(
            f"A {format} export is the whole model. A family or a limit applies to "
            f"{', '.join(_LINEAGES)}."
        )
    with run.view.store.reading():
        if format in _LINEAGES:
            return _LINEAGES[format](run, run.lineage(family, limit=limit))
        program = Program(run.model, run.view.label)
    return _PROGRAMS[format](program) if probability is None else to_sql(program, probability)
