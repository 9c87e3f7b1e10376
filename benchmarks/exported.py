"""Runs exported models as their users would. The tests use these too."""

import subprocess
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

Outcome = tuple[float | str, list[float]] | None
"""A prediction with its classes' probabilities, or None for a row that was refused."""

# Reads names and then rows of values, each ended by a NUL, and prints a line per row.
_DRIVER = r"""
#include "model.c"

int main(int count, char **names) {
    elfkb_row row;
    char *text = NULL;
    size_t room = 0;
    for (;;) {
        int good = 1;
        for (int column = 1; column < count; column++) {
            if (getdelim(&text, &room, 0, stdin) < 0) return 0;
            good &= elfkb_set(&row, names[column], text) >= 0;
        }
        if (good) {
#ifdef ELFKB_CLASSES
            double p[ELFKB_CLASSES];
            const char *label = elfkb_predict(&row);
            elfkb_probabilities(&row, p);
            for (int k = 0; k < ELFKB_CLASSES; k++) printf("%.17g ", p[k]);
            putchar('=');
            for (; *label; label++) printf("%02x", (unsigned char)*label);
#else
            printf("%.17g", elfkb_predict(&row));
#endif
        }
        putchar('\n');
    }
}
"""
_STRICT = ("-std=c99", "-D_POSIX_C_SOURCE=200809L", "-Wall", "-Wextra", "-pedantic", "-Werror")


def run_python(source: str, rows: Iterable[Mapping[str, Any]]) -> list[Outcome]:
    module: dict[str, Any] = {}
    exec(compile(source.encode(), "model.py", "exec"), module)

    def outcome(row: Mapping[str, Any]) -> Outcome:
        try:
            chances = module["probabilities"](row) if "CLASSES" in module else {}
            return module["predict"](row), list(chances.values())
        except ValueError:
            return None

    return list(map(outcome, rows))


def run_c(source: str, rows: Sequence[Mapping[str, str]], folder: Path) -> list[Outcome]:
    (folder / "model.c").write_text(source, encoding="utf-8")
    (folder / "driver.c").write_text(_DRIVER)
    subprocess.run(["cc", *_STRICT, "driver.c", "-o", "driver", "-lm"], cwd=folder, check=True)
    names = list(rows[0])
    cells = "".join(f"{row[name]}\0" for row in rows for name in names).encode()
    printed = subprocess.check_output([folder / "driver", *names], input=cells).decode()
    return list(map(_read_line, printed.splitlines()))


def _read_line(line: str) -> Outcome:
    if "=" not in line:
        return (float(line), []) if line else None
    chances, label = line.split("=")
    return bytes.fromhex(label).decode(), list(map(float, chances.split()))


def run_sql(database: Any, prediction: str, probabilities: Sequence[str]) -> list[Outcome]:
    """Evaluate expressions over the table `data` of an SQLite or DuckDB connection."""
    columns = [
        [row[0] for row in database.execute(f"SELECT {each} FROM data ORDER BY rowid").fetchall()]
        for each in (prediction, *probabilities)
    ]
    return [None if first is None else (first, rest) for first, *rest in zip(*columns, strict=True)]


def load_sqlite(database: Any, rows: Sequence[Mapping[str, Any]], kind: str = "") -> Any:
    """Make the table `data`, with every column declared as `kind`."""
    columns = ", ".join('"{}" {}'.format(name.replace('"', '""'), kind) for name in rows[0])
    database.execute(f"CREATE TABLE data ({columns})")
    slots = ", ".join("?" * len(rows[0]))
    database.executemany(f"INSERT INTO data VALUES ({slots})", [[*row.values()] for row in rows])
    return database


def largest_gap(found: Sequence[Outcome], wanted: Sequence[Outcome], scale: float = 1.0) -> float:
    """The largest difference in a probability, or in a number as a share of `scale`.
    A different class or refusal counts as infinite."""

    def gap(ours: Outcome, theirs: Outcome) -> float:
        if ours is None or theirs is None:
            return 0.0 if ours is theirs else float("inf")
        if isinstance(theirs[0], str):
            gaps = [abs(a - b) for a, b in zip(ours[1], theirs[1], strict=True)]
            return max(gaps) if ours[0] == theirs[0] else float("inf")
        return abs(float(ours[0]) - theirs[0]) / scale

    gaps = [gap(*pair) for pair in zip(found, wanted, strict=True)]
    return max(each if each == each else float("inf") for each in gaps)


def product_outcomes(output: Any, scores: Any) -> list[Outcome]:
    """What `elfkb predict` gives for these scores."""
    if not output.classes:
        return [(value, []) for value in output.predict(scores).tolist()]
    chances = output.probabilities(scores).tolist()
    return [(output.classes[row.index(max(row))], row) for row in chances]
