"""A lineage as data and as graphs."""

import json
import re
import textwrap
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any
from xml.etree import ElementTree

from ..history.results import Relative
from ..history.run import Run
from .summary import weight_words
from .text import csv_text, visible

JSON_VERSION = 1
LABEL_WIDTH = 40

_GRAPHML_TYPES = {
    **dict.fromkeys(("id", "parent", "born", "died", "age", "offspring", "conditions"), "int"),
    **dict.fromkeys(("rule", "kind", "reason"), "string"),
}


def to_json(run: Run, family: Sequence[Relative]) -> str:
    document = {
        "format": "elfkb-lineage",
        "version": JSON_VERSION,
        "run": asdict(run.status()),
        "output": asdict(run.output),
        "vocabulary": run.vocabulary.to_json(),
        "features": [
            _fields(run, each) | {"zeros": record.pattern, "bit": record.bit}
            for each in sorted(family, key=lambda each: each.id)
            for record in [run.view.born[each.id]]
        ],
    }
    # JSON has no NaN or infinity, which a task's score may be.
    strict = json.loads(json.dumps(document), parse_constant=lambda _: None)
    return json.dumps(strict, indent=1) + "\n"


def to_csv(run: Run, family: Sequence[Relative]) -> str:
    rows = [_flat(run, each) for each in sorted(family, key=lambda each: each.id)]
    return csv_text(list(rows[0]), (row.values() for row in rows))


def to_graphml(run: Run, family: Sequence[Relative]) -> str:
    rows = [_flat(run, each) for each in family]
    keys = {name: f"d{at}" for at, name in enumerate(rows[0]) if name != "id"}
    root = ElementTree.Element("graphml", xmlns="http://graphml.graphdrawing.org/xmlns")
    for name, key in keys.items():
        declared = {"attr.name": name, "attr.type": _GRAPHML_TYPES.get(name, "double")}
        ElementTree.SubElement(root, "key", {"id": key, "for": "node"} | declared)
    graph = ElementTree.SubElement(root, "graph", id="lineage", edgedefault="directed")
    for row in rows:
        node = ElementTree.SubElement(graph, "node", id=str(row["id"]))
        for name, key in keys.items():
            if row[name] is not None:
                ElementTree.SubElement(node, "data", key=key).text = visible(str(row[name]))
    for parent, child in _edges(family):
        ElementTree.SubElement(graph, "edge", source=str(parent), target=str(child))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def to_dot(run: Run, family: Sequence[Relative]) -> str:
    def label(lines: Sequence[str]) -> str:
        parts = [part for line in lines for part in textwrap.wrap(line, LABEL_WIDTH)]
        return r"\n".join(re.sub(r'[\\"]', r"\\\g<0>", x).replace("&", "&amp;") for x in parts)

    dimmed = ', style="rounded,dashed", color=gray60, fontcolor=gray45'
    lines = [
        f'rankdir=LR; labelloc=t; fontname=Helvetica; label="{label([visible(run.view.label)])}";',
        "node [shape=box, style=rounded, fontname=Helvetica, fontsize=11];",
        *(
            f'{each.id} [label="{label(_label(each))}"{dimmed * (each.died is not None)}];'
            for each in family
        ),
        *(f"{parent} -> {child};" for parent, child in _edges(family)),
    ]
    return "digraph lineage {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


def to_mermaid(run: Run, family: Sequence[Relative]) -> str:
    def label(lines: Sequence[str]) -> str:
        coded = (re.sub(r"[^\w ,.=!+-]|_", lambda c: f"#{ord(c[0])};", line) for line in lines)
        return "<br>".join(coded)

    lines = [
        "classDef deleted fill:none,stroke:#999,stroke-dasharray:4,color:#888",
        *(
            f'f{each.id}["{label(_label(each))}"]{":::deleted" * (each.died is not None)}'
            for each in family
        ),
        *(f"f{parent} --> f{child}" for parent, child in _edges(family)),
    ]
    return "flowchart LR\n" + "".join(f"  {line}\n" for line in lines)


def _edges(family: Sequence[Relative]) -> list[tuple[int, int]]:
    return [(each.parent, each.id) for each in family if each.parent is not None]


def _label(feature: Relative) -> list[str]:
    weight = "deleted" if feature.weight is None else weight_words(feature.weight)
    return [
        visible(f"[{feature.id}] {feature.rule}"),
        visible(weight) + (f", {feature.hidden:,} more below" if feature.hidden else ""),
    ]


def _fields(run: Run, feature: Relative) -> dict[str, Any]:
    fields = {k: v for k, v in vars(feature).items() if k not in ("depth", "added", "hidden")}
    return fields | {"reason": None if feature.died is None else run.view.born[feature.id].reason}


def _flat(run: Run, feature: Relative) -> dict[str, Any]:
    """With a column for each class's weight."""
    fields = _fields(run, feature)
    if run.output.width > 1:
        weights = fields.pop("weight") or {}
        fields |= {f"weight({visible(name)})": weights.get(name) for name in run.output.classes}
    return fields
