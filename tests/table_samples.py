"""Made-up tables, and ways to save them."""

import csv
import io
from dataclasses import replace
from datetime import date, timedelta

import numpy as np

from elfkb import Numbers, Vocabulary
from elfkb.tabular import fit_vocabulary, read_table

HEADER = ["day", "city", "zip", "price", "count", "open", "note", "y"]


def sales(rows=60, seed=0):
    """Typed rows with dates, accents, leading zeros, gaps and the word None."""
    rng = np.random.default_rng(seed)
    return [
        [
            date(2024, 1, 1) + timedelta(int(rng.integers(300))),
            str(rng.choice(["Zürich", "São Paulo", "New York, NY"])),
            str(rng.choice(["01234", "00501", "98765"])),
            round(float(rng.uniform(-2000, 5000)), 2),
            int(rng.integers(5000)) if rng.random() < 0.8 else None,
            bool(rng.random() < 0.5),
            rng.choice(["NA", "None", '5" pipe', None]),
            round(float(rng.uniform(0, 9)), 3),
        ]
        for _ in range(rows)
    ]


def as_text(rows, header=HEADER, spell=None, **dialect):
    """`spell` maps a type to the function that writes its values."""
    spell = {type(None): lambda _: ""} | (spell or {})
    out = io.StringIO()
    writer = csv.writer(out, **{"lineterminator": "\n"} | dialect)
    writer.writerow(header)
    writer.writerows([spell.get(type(cell), str)(cell) for cell in row] for row in rows)
    return out.getvalue()


def saved(folder, content, name="table.csv"):
    file = folder / name
    file.write_bytes(content.encode() if isinstance(content, str) else content)
    return file


def understood(file, **options):
    """All that learning sees of a file."""
    fitted = fit_vocabulary(read_table(file, **options))
    variables = [
        replace(each, mark="") if isinstance(each, Numbers) else each
        for each in fitted.vocabulary.variables
    ]
    return Vocabulary(variables), fitted.states.tolist()
