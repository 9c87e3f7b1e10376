"""Memory and time on a million rows by 50 columns.

The columns are uniform numbers, and the target is Friedman's first function of five of
them, plus noise. Each fit runs in a fresh process with two threads, after a small fit that
loads the compiled code. Memory is that process's peak resident size, with the interpreter,
the libraries and the data itself. The last figures are for `train table` on the same rows
as a CSV file, reading and storage included.
"""

import multiprocessing
import resource
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from .harness import Figure, Settings, main, timed

ROWS = 1_000_000
COLUMNS = 50
THREADS = 2


def measure(settings: Settings) -> Iterator[Figure]:
    rows = 20_000 if settings.quick else ROWS
    for size in (30, None):
        label = f"{size} features" if size else "default size"
        small, large = (_apart(_fit, count, size) for count in (rows // 10, rows))
        growth = large["seconds"] / small["seconds"]
        yield Figure(f"Seconds for {rows // 10:,} rows, {label}", small["seconds"])
        yield Figure(f"Seconds for {rows:,} rows, {label}", large["seconds"])
        yield Figure(
            f"Time for ten times the rows, {label}", growth, target="12×", met=growth <= 12
        )
        yield _memory(f"Peak GB for {rows:,} rows, {label}", large["peak"])
        yield Figure(f"R² on fresh rows, {label} ({large['features']} kept)", large["r2"])
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "rows.csv"
        _apart(_write, file, rows)
        found = _apart(_train, file)
        name = f"`train table` on a CSV file of {file.stat().st_size / 1e6:,.0f} MB"
    yield Figure(f"Seconds for {name}", found["seconds"])
    yield _memory(f"Peak GB for {name}", found["peak"])


def _memory(name: str, peak: float) -> Figure:
    return Figure(name, peak, target="under 2", met=peak < 2)


def _apart(work: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def _rows(count: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(seed)
    X = rng.random((count, COLUMNS))
    a, b, c, d, e = X.T[:5]
    y = 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e
    return X, y + rng.standard_normal(count)


def _peak() -> float:
    """In GB; Linux reports KiB."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def _fit(count: int, size: int | None) -> dict[str, float]:
    from elfkb.sklearn import ELFRegressor

    ELFRegressor(5).fit(*_rows(500))
    X, y = _rows(count)
    model, seconds = timed(lambda: ELFRegressor(size, n_jobs=THREADS).fit(X, y))
    found = {"seconds": seconds, "peak": _peak(), "features": model.model_.size}
    return found | {"r2": model.score(*_rows(20_000, seed=1))}


def _write(file: Path, count: int) -> None:
    import polars as pl

    X, y = _rows(count)
    pl.DataFrame(X).with_columns(y=y).write_csv(file, float_precision=6)


def _train(file: Path) -> dict[str, float]:
    import elfkb

    kb = file.with_suffix(".db")
    _, seconds = timed(lambda: elfkb.fit("table", kb, data=file, target="y", threads=THREADS))
    return {"seconds": seconds, "peak": _peak()}


if __name__ == "__main__":
    main(measure)
