"""A snapshot as rows: JSON for its structure, and raw bytes for its arrays. Never a pickle."""

import json
from collections import defaultdict
from typing import Any

import numpy as np
from sqlalchemy import Connection, delete, insert, select

from ..model.errors import InputError
from ..model.events import Snapshot
from .blobs import checksum
from .records import StoreError
from .schema import checkpoint_arrays, checkpoints, frames

PIECE = 2**24  # SQLite refuses a value of over a gigabyte.


def write(connection: Connection, run_id: int, frame: int, snapshot: Snapshot) -> None:
    arrays: dict[str, np.ndarray] = {}
    state = json.dumps(_plain(snapshot, "", arrays))
    for table in (checkpoints, checkpoint_arrays):
        connection.execute(delete(table).where(table.c.run_id == run_id))
    connection.execute(insert(checkpoints), {"run_id": run_id, "frame": frame, "state": state})
    rows = []
    for name, array in arrays.items():
        data = array.ravel().view(np.uint8).data
        for piece, start in enumerate(range(0, len(data), PIECE)):
            part = data[start : start + PIECE]
            key = {"run_id": run_id, "name": name, "piece": piece}
            rows.append(key | {"checksum": checksum(part), "data": part})
    if rows:
        connection.execute(insert(checkpoint_arrays), rows)


def read(connection: Connection, run_id: int) -> tuple[int, Snapshot]:
    """The last frame before the checkpoint, and the snapshot."""
    found = connection.execute(select(checkpoints).where(checkpoints.c.run_id == run_id)).first()
    data: dict[str, bytearray] = defaultdict(bytearray)
    pieces = select(checkpoint_arrays).where(checkpoint_arrays.c.run_id == run_id)
    at = frames.c.run_id == run_id, frames.c.number == (found.frame if found else -1)
    intact = connection.scalar(select(frames.c.number).where(*at)) is not None
    for row in connection.execute(pieces.order_by("name", "piece")):
        intact &= checksum(row.data) == row.checksum
        data[row.name] += row.data

    def restored(value: dict[str, Any]) -> Any:
        if "$array" in value:
            return np.frombuffer(data[value["$array"]], value["dtype"]).reshape(value["shape"])
        if "$tuple" in value:
            return tuple(value["$tuple"])
        return dict(value["$items"]) if "$items" in value else value

    try:
        if found and intact:
            return found.frame, json.loads(found.state, object_hook=restored)
    except (KeyError, TypeError, ValueError):
        pass
    raise StoreError("The checkpoint is damaged. Fork the run to go on from one of its frames.")


def _plain(value: Any, name: str, arrays: dict[str, np.ndarray]) -> Any:
    """`value` as JSON data that loses nothing, with its arrays moved to `arrays`."""
    if isinstance(value, np.number | np.bool_):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        name += f"/{len(arrays)}" * (name in arrays)
        arrays[name] = value
        return {"$array": name, "dtype": value.dtype.str, "shape": value.shape}
    if isinstance(value, list | tuple):
        items = [_plain(item, name, arrays) for item in value]
        return items if isinstance(value, list) else {"$tuple": items}
    if isinstance(value, dict):
        if all(isinstance(key, str) and not key.startswith("$") for key in value):
            return {key: _plain(item, f"{name}/{key}", arrays) for key, item in value.items()}
        return {"$items": _plain([list(item) for item in value.items()], name, arrays)}
    raise InputError(
        f"Cannot checkpoint the {type(value).__name__} at {name}. A snapshot holds numbers, "
        "text, lists, tuples, dicts and numeric arrays."
    )
