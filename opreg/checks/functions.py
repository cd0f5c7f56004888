"""Load and call the Python functions that a registry file or a backend names."""

from __future__ import annotations

import contextlib
import importlib.util
import inspect
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from opreg.checks.modules import watch_modules
from opreg.errors import Location, UserError, suggest


@cache
def load_function(folder: Path, text: str) -> Callable[..., Any]:
    """The function that `file.py:function` names. Modules beside the file can be imported from it."""
    name, _, function = text.rpartition(":")
    path = (folder / name).absolute()
    spec = importlib.util.spec_from_file_location(f"opreg_user_{path.stem}", path)
    if spec is None or not path.is_file():
        raise UserError(f"there is no file {folder / name}", remedy="create it")
    module = importlib.util.module_from_spec(spec)
    sys.modules[spec.name] = module
    sys.path.append(str(path.parent))
    with blamed(text, folder):
        # Compiled afresh: a cached .pyc misses an edit of the same size within the same second.
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    if not callable(found := getattr(module, function, None)):
        raise UserError(f'{name} defines no function "{function}"', remedy=suggest(function, vars(module)))
    return found  # type: ignore[no-any-return]


def call_by_name(function: Callable[..., Any], offered: Mapping[str, Any]) -> Any:
    """Pass those of the offered arguments that the function names, or all if it takes `**kwargs`."""
    parameters = inspect.signature(function).parameters.values()
    if any(each.kind is each.VAR_KEYWORD for each in parameters):
        return function(**offered)
    for each in parameters:
        if each.name not in offered and each.default is each.empty:
            message = f'{function.__name__} asks for "{each.name}", which the checks cannot give it'
            place = Location(_relative(function.__code__.co_filename), function.__code__.co_firstlineno)
            raise UserError(message, place, suggest(each.name, offered))
    return function(**{each.name: offered[each.name] for each in parameters if each.name in offered})


@contextlib.contextmanager
def blamed(what: str, folder: Path) -> Iterator[None]:
    """Report an exception at the innermost line inside `folder`, where the user can mend it."""
    watch_modules()
    # No __pycache__ in the user's folders, where a stale one could hide an edit.
    writing, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        yield
    except (UserError, MemoryError):
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if Path(frame.filename).is_relative_to(folder.absolute())]
        place = Location(_relative(own[-1].filename), own[-1].lineno or 1) if own else None
        remedy = (
            own[-1].line or "" if own else "the fault is in that function or its arguments, not the kernel"
        )
        raise UserError(f"{what} raised {type(error).__name__}: {error}", place, remedy) from None
    finally:
        sys.dont_write_bytecode = writing


def _relative(file: str) -> str:
    path = Path(file)
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
