"""The tables, for building statements. The migrations make and explain them."""

import json
from collections.abc import Iterable
from typing import Any

from sqlalchemy import JSON, ColumnElement, column, func, select, table
from sqlalchemy.sql.expression import TableClause

FORMATS: tuple[str, ...] = ("0001",)
"""Every revision, oldest first, so that reading needs no Alembic."""

VERSION_TABLE = "elfkb_version"


def _table(name: str, plain: str, structured: str = "") -> TableClause:
    as_json = (column(each, JSON(none_as_null=True)) for each in structured.split())
    return table(name, *map(column, plain.split()), *as_json)


runs = _table(
    "runs",
    "id uid name task method seed state message trainer steps rounds seconds step_limit "
    "time_limit batch forked_from forked_frame sweep started updated",
    structured="output task_options method_options chosen files notices versions setting",
)
vocabularies = _table("vocabularies", "run_id", structured="definition")
bit_names = _table("bit_names", "run_id bit variable condition")
frames = _table(
    "frames",
    "run_id number step round corrections features births deaths created deleted error "
    "squared_error note",
)
frame_weights = _table("frame_weights", "run_id frame checksum ids weights warps")
features = _table(
    "features",
    "run_id id parent kind bit pattern rule conditions born died reason coverage origin",
)
evidence = _table("evidence", "run_id feature merit scale bit_errors")
candidates = _table("candidates", "run_id feature place parent bit merit pattern")
last_bit_errors = _table("last_bit_errors", "run_id feature frame scale bit_errors")
metrics = _table("metrics", "run_id kind frame position name value")
checkpoints = _table("checkpoints", "run_id frame state")
checkpoint_arrays = _table("checkpoint_arrays", "run_id name piece checksum data")

PARTS = (
    vocabularies,
    bit_names,
    frames,
    frame_weights,
    features,
    evidence,
    candidates,
    last_bit_errors,
    metrics,
    checkpoints,
    checkpoint_arrays,
)
"""The tables that hold a run's rows, each after those that it refers to."""


def among(key: ColumnElement[Any], numbers: Iterable[int]) -> ColumnElement[bool]:
    """`key IN numbers`, as one parameter however many there are."""
    listed = func.json_each(json.dumps(list(map(int, numbers)))).table_valued("value")
    return key.in_(select(listed.c.value))
