"""Finding tasks and methods, and deciding which files may be run."""

import hashlib
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.metadata import EntryPoints, entry_points
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from ..learn.learner import Learner
from ..model.errors import ElfError, InputError, unknown
from .outcome import TrainingError
from .task import Task

TaskSource = str | type[Task] | Task
"""A name, `FILE.py:Class`, a class or an instance."""

_METHODS = {"refit": "elfkb.learn.refit:Refit", "paper": "elfkb.learn.paper:Paper"}
METHODS = tuple(_METHODS)
DEFAULT_METHOD = METHODS[0]

_folders: list[Path] = []
"""Those that plug-ins have added to the import path, the latest first."""


def load_method(name: str) -> type[Learner]:
    if name not in _METHODS:
        raise unknown("method", str(name), METHODS)
    return resolve_name(_METHODS[name])


@cache
def _installed() -> EntryPoints:
    return entry_points(group="elfkb.tasks")


def task_names() -> list[str]:
    return sorted(_installed().names)


def load_task(spec: str) -> type[Task]:
    """The class that a task's name or `FILE.py:Class` stands for."""
    if located := locate(spec):
        return _class_in(*located)
    if spec not in _installed().names:
        raise InputError(f"{unknown('task', spec, task_names())} A file's task is FILE.py:Class.")
    with blaming(spec, InputError):
        return _checked(_installed()[spec].load(), spec)


def task_class(source: TaskSource) -> type[Task]:
    if isinstance(source, str):
        return load_task(source)
    return type(source) if isinstance(source, Task) else _checked(source, repr(source))


def locate(spec: str) -> tuple[Path, str] | None:
    """The file and the class name in `FILE.py:Class`. The name may be left out."""
    file, _, name = (spec, "", "") if spec.endswith(".py") else spec.rpartition(":")
    return (Path(file).expanduser().resolve(), name) if file.endswith(".py") else None


def label(source: TaskSource) -> str:
    """What a run stores to say which task it had."""
    task = task_class(source)
    if isinstance(source, str):
        located = locate(source)
        return f"{located[0]}:{located[1] or task.__name__}" if located else source
    place = task.__module__, task.__qualname__
    names = (each.name for each in _installed() if (each.module, each.attr) == place)
    return next(names, task.__name__)


def _class_in(file: Path, name: str) -> type[Task]:
    if not file.is_file():
        raise InputError(f"The plug-in {file} does not exist. Give the task as FILE.py:Class.")
    module = _module(file, file.read_bytes())
    own = {
        key: value
        for key, value in vars(module).items()
        if _is_task(value) and value.__module__ == module.__name__
    }
    if not name and len(own) == 1:
        return own.popitem()[1]
    if not hasattr(module, name):
        raise unknown(f"task class in {file.name} named", name, own)
    return _checked(getattr(module, name), f"{name} in {file.name}")


@cache
def _module(file: Path, source: bytes) -> ModuleType:
    """Keyed by its text, so that a file edited during a session is loaded anew."""
    spec = spec_from_file_location(f"elfkb_plugin_{_digest(file)}", file)
    assert spec
    module = sys.modules[spec.name] = module_from_spec(spec)
    _import_from(file.parent)
    with blaming(file.name, InputError):
        exec(compile(source, file, "exec"), vars(module))
    return module


def _import_from(folder: Path) -> None:
    """A plug-in imports the files beside it, and never their namesakes beside an earlier one."""
    for earlier in _folders:
        for name, file in modules_in(earlier).items():
            if earlier != folder and (folder / file.relative_to(earlier)).exists():
                del sys.modules[name]
    if folder in _folders or str(folder) not in sys.path:
        _folders[:] = dict.fromkeys([folder, *_folders])
        ours = list(map(str, _folders))
        sys.path[:] = [entry for entry in sys.path if entry not in ours] + ours


def modules_in(folder: Path) -> dict[str, Path]:
    """The files of the modules that have been imported from a folder, by name."""
    found = {}
    for name, module in list(sys.modules.items()):
        # Asking for the attribute itself could wake a lazy module.
        file = getattr(module, "__dict__", {}).get("__file__") or ""
        if file.startswith(str(folder)) and not name.startswith("elfkb"):
            stem = folder.joinpath(*name.split("."))
            if Path(file) in (Path(f"{stem}.py"), stem / "__init__.py"):
                found[name] = Path(file)
    return found


def _is_task(value: Any) -> bool:
    return isinstance(value, type) and issubclass(value, Task)


def _checked(value: Any, name: str) -> type[Task]:
    if not _is_task(value):
        raise InputError(f"{name} is not a task. Make it a subclass of elfkb.Task or elfkb.Domain.")
    return value


def trust(source: TaskSource | None) -> None:
    """Note that this user has named a file, so that later commands may load it unasked."""
    if isinstance(source, str) and (located := locate(source)):
        with suppress(OSError):  # Then it has to be named each time.
            mark = _mark(located[0])
            mark.parent.mkdir(parents=True, exist_ok=True)
            mark.touch()


def is_trusted(file: Path) -> bool:
    return _mark(file).exists()


def _mark(file: Path) -> Path:
    from platformdirs import user_state_path

    return user_state_path("elfkb") / "plugins" / _digest(file)


def _digest(file: Path) -> str:
    return hashlib.sha256(bytes(file)).hexdigest()[:32]


@contextmanager
def blaming(plugin: str, kind: type[ElfError] = TrainingError) -> Iterator[None]:
    """Give a plug-in's own exception a message that says where it arose."""
    try:
        yield
    except ElfError:
        raise
    except Exception as error:
        raise kind(f"The plug-in {plugin} failed. {cause(error)}") from error


def cause(error: BaseException) -> str:
    """An exception in one sentence, with the last line of the user's code that led to it."""
    if isinstance(error, ElfError):
        return str(error)
    calls = traceback.extract_tb(error.__traceback__)
    libraries = sys.prefix, sys.base_prefix, str(Path(__file__).parents[1]), "<"
    call = ([each for each in calls if not each.filename.startswith(libraries)] or calls)[-1]
    place = f"{Path(call.filename).name}, line {call.lineno}, in {call.name}"
    where = "" if isinstance(error, SyntaxError) else f" ({place})"
    return f"{type(error).__name__}: {str(error).rstrip('.')}{where}."
