"""The templates, of which only the HTML ones escape what they are given."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..history.words import counted, number
from .summary import leading_weight, weight_words
from .text import code_cell, code_span, prose, visible

if TYPE_CHECKING:
    from jinja2 import Environment


def render(template: str, **values: Any) -> str:
    return _environment().get_template(f"{template}.jinja").render(values)


@cache
def _environment() -> "Environment":
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=jinja2.select_autoescape(["html.jinja"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "repr": repr,
        "number": number,
        "counted": counted,
        "leading": lambda weight: leading_weight(weight)[0],
        "visible": visible,
        "prose": prose,
        "code": code_span,
        "cell": code_cell,
    }
    environment.globals["weight_words"] = weight_words
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment
