"""What may be typed next, from the commands' declarations and the current run."""

import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, fields
from functools import cached_property
from itertools import islice
from pathlib import Path

import click
from click.shell_completion import split_arg_string
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from ..history.results import Feature
from ..history.run import Run
from ..model.errors import ElfError
from ..model.variables import Numbers
from . import params, registry, render
from .line import WORD
from .session import Place, Session
from .task_options import value_of

MOST = 200
COLUMN_OPTIONS = {"target", "weight", "ignore", "categorical", "group", "chosen"}
COLUMN_OPTIONS |= {"split_by", "split_time"}

Offer = tuple[str, str]
"""A word, and a few words about it."""


class Completions(Completer):
    def __init__(self, place: Place) -> None:
        self.place = place
        self.forget()

    def forget(self) -> None:
        """Drop what was read from the knowledge base, which a command may have changed."""
        self._sources: dict[tuple[str | None, ...], _Source] = {}

    def get_completions(self, document: Document, event: CompleteEvent) -> Iterator[Completion]:
        line = document.text_before_cursor
        if line.lstrip().startswith("#") or not (line.strip() or event.completion_requested):
            return
        typed = list(WORD.finditer(line))
        partial = typed.pop()[0] if typed and typed[-1].end() == len(line) else ""
        words = ["".join(split_arg_string(word[0])) for word in typed]
        # A half-typed line may name a run, a file or a task that isn't there.
        with suppress(ElfError, OSError):
            yield from islice(self._complete(words, partial), MOST)

    def _complete(self, words: list[str], partial: str) -> Iterator[Completion]:
        if not words:
            yield from _matching(_commands(), partial)
            return
        command, words = registry.find(words[0]), words[1:]
        source = self._source(words)
        further: list[click.Parameter] = []
        # Typing must never run a FILE.py: only Enter does.
        if any(w.startswith("-") for w in (*words, partial)) and not any(".py" in w for w in words):
            with suppress(ElfError):
                further = command.options_for(words, source.session)
        options = [each for each in (*command.params, *further) if isinstance(each, click.Option)]
        if words and command.takes_value(words[-1], further):
            wanted: click.Parameter | None = next(o for o in options if words[-1] in o.opts)
        elif partial.startswith("-"):
            flags = ((flag, o.help or "") for o in options for flag in o.opts if flag[1] == "-")
            yield from _matching((offer for offer in flags if offer[0] not in words), partial)
            return
        else:
            wanted = _next_argument(command, words, further)
        if wanted is None:
            return
        if isinstance(wanted.type, params.Verbatim):
            partial = re.split(r"\W", partial)[-1]
            yield from _matching(source.offers(wanted, "", words), partial, quote=False)
        else:
            plain = "".join(split_arg_string(partial))
            yield from _matching(source.offers(wanted, plain, words), partial)

    def _source(self, words: list[str]) -> "_Source":
        kb, run = key = value_of("--kb", words), value_of("--run", words)
        if key not in self._sources:
            self._sources[key] = _Source(Session(self.place).overridden(kb, run))
        return self._sources[key]


def _commands() -> Iterator[Offer]:
    for name, command in registry.commands().items():
        yield name, command.get_short_help_str(60)


def _next_argument(
    command: registry.Command, words: list[str], further: list[click.Parameter]
) -> click.Parameter | None:
    pairs = zip(["", *words], words, strict=False)
    given = sum(w[:1] != "-" and not command.takes_value(last, further) for last, w in pairs)
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    return next((each for i, each in enumerate(arguments) if i == given or each.nargs < 0), None)


def _matching(offers: Iterable[Offer], partial: str, quote: bool = True) -> Iterator[Completion]:
    start = ("".join(split_arg_string(partial)) if quote else partial).lower()
    for word, about in offers:
        if word.lower().startswith(start) and word.isprintable():
            text = shlex.quote(word) if quote and re.search(r"""[\s'"\\]""", word) else word
            yield Completion(text, -len(partial), word, render.visible(about))


@dataclass
class _Source:
    """The words that the knowledge base has to offer."""

    session: Session
    headers: dict[str, Iterable[str]] = field(default_factory=dict)

    @cached_property
    def run(self) -> Run:
        return self.session.at()

    @cached_property
    def features(self) -> list[Offer]:
        dead = (each for each in self.run.features(deleted=True) if each.died is not None)
        live = [(str(each.id), each.rule) for each in self.run.rank(root=True)]
        return live + [(str(each.id), f"† {each.rule}") for each in dead]

    @cached_property
    def schema(self) -> list[Offer]:
        store = self.session.knowledge().store
        names = "select name, type from sqlite_schema where type in ('table', 'view')"
        tables = [("current", "view"), *store.sql(names).rows]
        offers = {str(name): str(kind) for name, kind in tables}
        for name, _ in tables:
            empty = self.run.sql(f'select * from "{name}" limit 0')
            offers = dict.fromkeys(empty.columns, "column") | offers
        return sorted(offers.items(), key=lambda offer: offer[1] == "column")

    def offers(self, parameter: click.Parameter, partial: str, words: list[str]) -> Iterator[Offer]:
        kind = parameter.type
        if isinstance(kind, click.Choice):
            yield from _bare(kind.choices)
        elif isinstance(kind, click.Path | click.File):
            yield from _files(partial)
        elif kind is params.FEATURE:
            yield from self.features
        elif isinstance(kind, params.Words):
            yield from _bare(kind.words)
            if kind.runs:
                records = self.session.knowledge().store.runs()
                yield from ((each.name, f"{each.task}, {each.state}") for each in records[::-1])
            yield from self._special(kind, partial)
        if parameter.name in COLUMN_OPTIONS and (data := value_of("--data", words)):
            yield from _bare(self._columns(data))

    def _columns(self, file: str) -> Iterable[str]:
        if file not in self.headers:
            from ..tabular import read_table

            self.headers[file] = read_table(Path(file).expanduser()).names
        return self.headers[file]

    def _special(self, kind: params.Words, partial: str) -> Iterator[Offer]:
        if kind is params.COMMAND:
            yield from _commands()
        elif kind is params.TASK:
            from ..train import task_names

            yield from _bare(task_names())
            yield from (offer for offer in _files(partial) if offer[0].endswith(".py"))
        elif kind is params.VARIABLE:
            yield from _bare(self.run.vocabulary.names)
        elif kind is params.STATE:
            yield from self._assignments(partial)
        elif kind is params.SERIES:
            yield from _bare(self.run.series_names())
            yield from self.features
        elif kind is params.CONDITION:
            yield from ((each.name, "column") for each in fields(Feature))
        elif kind is params.STATEMENT:
            yield from self.schema

    def _assignments(self, partial: str) -> Iterator[Offer]:
        vocabulary = self.run.vocabulary
        name, equals, _ = partial.partition("=")
        if not equals:
            yield from _bare(f"{name}=" for name in vocabulary.names)
            return
        variable = vocabulary.variables[vocabulary.index(name)]
        if isinstance(variable, Numbers):
            values = list(map(variable.text, variable.pair or variable.thresholds))
        else:
            values = list(variable.values)
        yield from _bare(f"{name}={value}" for value in values + ["missing"] * variable.missing)


def _bare(words: Iterable[str]) -> Iterator[Offer]:
    return ((word, "") for word in words)


def _files(partial: str) -> Iterator[Offer]:
    folder, slash, start = partial.rpartition("/")
    for path in sorted(Path(folder + slash).expanduser().iterdir()):
        if start or not path.name.startswith("."):
            yield folder + slash + path.name + "/" * path.is_dir(), ""
