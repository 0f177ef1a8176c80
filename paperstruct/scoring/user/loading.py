"""A user's function or object, given as it is or as MODULE:NAME, made into a method."""

import atexit
import gc
import inspect
import sys
from importlib import import_module, invalidate_caches
from pathlib import Path
from types import ModuleType
from typing import Any

from paperstruct.errors import MethodError
from paperstruct.scoring.user.adapter import FunctionMethod, ObjectMethod, OwnMethod, users_code
from paperstruct.scoring.user.code_version import code_version, defining


def load_method(text: str) -> OwnMethod:
    """Load MODULE:NAME. MODULE is installed, in the current folder, or the path of a .py file."""
    place, _, name = text.rpartition(":")
    if not place or not name:
        raise MethodError(f"method {text}: give MODULE:NAME, such as mine:score for mine.py")
    module = _imported(text, place)
    if not hasattr(module, name):
        where = getattr(module, "__file__", None) or place
        raise MethodError(f"method {text}: {where} defines no {name}; check the name")
    return own_method(getattr(module, name), f"{module.__name__}:{name}", text)


def own_method(given: Any, found_as: str = "", typed: str = "") -> OwnMethod:
    """Wrap a user's function or object as a method, whose version follows from its code.

    Its name has a colon, which no built-in method's has.
    """
    origin = defining(given)
    name = found_as or f"{origin.__module__}:{origin.__qualname__}"
    with users_code(name):
        if inspect.isclass(given) and hasattr(given, "scores"):
            given = given()
        if label := getattr(given, "name", ""):
            name = f"{name.partition(':')[0]}:{label}"
        if not callable(getattr(given, "scores", given)):
            raise MethodError(
                f"method {name}: is a {type(given).__name__}; give a function of two signatures,"
                " or an object with scores(a, b)"
            )
        kind = ObjectMethod if hasattr(given, "scores") else FunctionMethod
        return kind(given, name, code_version(given), typed or name)


def _imported(text: str, place: str) -> ModuleType:
    path = Path(place if place.endswith(".py") else f"{place.replace('.', '/')}.py")
    folder, name = (path.parent, path.stem) if place.endswith(".py") else (Path(), place)
    # Last, so that a stray file in a case folder cannot stand in for a library.
    if str(folder.absolute()) not in sys.path:
        sys.path.append(str(folder.absolute()))
    invalidate_caches()
    atexit.unregister(gc.freeze)  # a command's quick end would not flush a file that it leaves open
    with users_code(text):
        try:
            module = import_module(name)
        except ModuleNotFoundError as error:
            if not f"{name}.".startswith(f"{error.name}."):
                raise  # something that the module itself imports
            raise MethodError(
                f"method {text}: there is no {path}, and no module {name} is installed; run the"
                " command in the file's folder, or give FILE.py:NAME"
            ) from error
    file = getattr(module, "__file__", None) or "built in"
    if (path.is_file() or place.endswith(".py")) and Path(file).resolve() != path.resolve():
        raise MethodError(
            f"method {text}: another module is called {name} ({file}); check the path of {path},"
            " or rename it"
        )
    return module
