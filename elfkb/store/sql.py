"""Users' own SQL: read-only, interruptible, and with the stored arrays as rows."""

import json
import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import lru_cache
from itertools import islice
from typing import Any

import numpy as np
from sqlalchemy import Connection

from ..model.errors import InputError
from . import blobs
from .connection import driver
from .records import Rows

# CROSS JOIN fixes the order of the loops, so that each frame is unpacked once.
_VIEWS = (
    """CREATE TEMP VIEW IF NOT EXISTS weights AS
    SELECT runs.name AS run, number AS frame, step, features.id AS feature, rule,
        outputs.value AS output,
        elfkb_weight(runs.id, number, features.id, outputs.key) AS weight,
        elfkb_warp(runs.id, number, features.id) AS warp
    FROM runs
    CROSS JOIN json_each(iif(
        json_extract(runs.output, '$.link') = 'softmax',
        json_extract(runs.output, '$.classes'),
        json_array(json_extract(runs.output, '$.name'))
    )) AS outputs
    CROSS JOIN frames ON frames.run_id = runs.id
    CROSS JOIN features ON features.run_id = runs.id
        AND born <= number AND (died IS NULL OR died > number)""",
    """CREATE TEMP VIEW IF NOT EXISTS bit_errors AS
    SELECT runs.name AS run, feature, frame, child, bit, variable, condition, errors.value AS error
    FROM runs JOIN (
        SELECT run_id, feature, frame, NULL AS child, scale, bit_errors FROM last_bit_errors
        UNION ALL
        SELECT evidence.run_id, parent, born, id, scale, bit_errors
        FROM evidence JOIN features ON features.run_id = evidence.run_id AND id = feature
    ) AS vectors ON vectors.run_id = runs.id
    CROSS JOIN json_each(elfkb_bit_errors(scale, vectors.bit_errors)) AS errors
    CROSS JOIN bit_names ON bit_names.run_id = runs.id AND bit = errors.key""",
)

_READING = {
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
}
_DESCRIBING = {"table_info", "table_xinfo", "table_list", "index_list", "foreign_key_list"}


def run_statement(
    connection: Connection,
    statement: str,
    parameters: Sequence[Any],
    limit: int | None,
    tables: Mapping[str, Rows],
) -> Rows:
    raw = driver(connection)
    _Unpacker(raw)
    for view in _VIEWS:
        raw.execute(view)
    for name, (columns, rows) in tables.items():
        raw.execute(f"CREATE TEMP TABLE {name} ({', '.join(columns)})")
        raw.executemany(f"INSERT INTO temp.{name} VALUES ({', '.join('?' * len(columns))})", rows)
    raw.execute("PRAGMA query_only = ON")
    raw.set_authorizer(_authorize)
    # Python sees Ctrl-C only while Python code runs, and SQLite stops if that code raises.
    raw.set_progress_handler(lambda: 0, 20_000)
    try:
        with closing(raw.execute(statement, parameters)) as cursor:
            if cursor.description is None:
                raise InputError("That statement selects nothing. Write one SELECT.")
            return Rows(tuple(each[0] for each in cursor.description), list(islice(cursor, limit)))
    except (sqlite3.Error, UnicodeError) as error:
        raise _refusal(error) from None
    finally:
        raw.set_progress_handler(None, 0)
        raw.set_authorizer(None)
        raw.execute("PRAGMA query_only = OFF")
        for name in tables:
            raw.execute(f"DROP TABLE IF EXISTS temp.{name}")


def _authorize(action: int, subject: str | None, *_: str | None) -> int:
    describing = action == sqlite3.SQLITE_PRAGMA and str(subject).lower() in _DESCRIBING
    # The first use of a table-valued function asks for this, and writes nothing.
    declaring = action == sqlite3.SQLITE_UPDATE and subject == "sqlite_master"
    allowed = action in _READING or describing or declaring
    return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY


def _refusal(error: Exception) -> BaseException:
    code, text = getattr(error, "sqlite_errorcode", None), str(error).rstrip(".")
    if code == sqlite3.SQLITE_INTERRUPT or text.startswith("user-defined function raised"):
        return KeyboardInterrupt()
    if code == sqlite3.SQLITE_CORRUPT:
        return error
    if code in (sqlite3.SQLITE_AUTH, sqlite3.SQLITE_READONLY) or text.startswith("cannot modify"):
        return InputError("SQL here only reads. Write one SELECT.")
    hint = " The views are rules, weights, bit_errors, bits, scores and curves."
    return InputError(f"SQL error: {text}.{hint * text.startswith('no such table')}")


class _Unpacker:
    """The functions behind the views. They give NULL for what isn't stored, and raise
    nothing but KeyboardInterrupt."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._frame = lru_cache(maxsize=16)(self._read)
        connection.create_function("elfkb_weight", 4, self._weight)
        connection.create_function("elfkb_warp", 3, self._warp)
        connection.create_function("elfkb_bit_errors", 2, self._bit_errors)

    def _read(self, run_id: int, frame: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        query = "SELECT ids, weights, warps FROM frame_weights WHERE run_id = ? AND frame = ?"
        packed, weights, warps = self._connection.execute(query, (run_id, frame)).fetchone()
        ids = blobs.unpack_ids(packed)
        by_feature = np.frombuffer(weights, blobs.WEIGHT).reshape(len(ids), -1)
        return ids, by_feature, np.frombuffer(warps, blobs.WARP)

    def _weight(self, run_id: int, frame: int, feature: int, output: int) -> float | None:
        try:
            ids, weights, _ = self._frame(run_id, frame)
            return weights.item(int(ids.searchsorted(feature)), output)
        except Exception:
            return None

    def _warp(self, run_id: int, frame: int, feature: int) -> float | None:
        try:
            ids, _, warps = self._frame(run_id, frame)
            return warps.item(int(ids.searchsorted(feature)))
        except Exception:
            return None

    def _bit_errors(self, scale: float | None, data: bytes) -> str | None:
        try:
            return json.dumps(blobs.unpack_bit_errors(scale, data).tolist(), allow_nan=False)
        except Exception:
            return None
