"""Loops that Numba compiles when they first run, and their cache in the user's cache folder.

Numba's own cache checks only the file that defines a function, so it outlives an upgrade. It also
stops at a damaged file, and its test for write access can retry for ever on Windows.
"""

import atexit
import hashlib
import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite
import numba
import numpy as np
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime.nrt import rtsys
from numba.core.serialize import dumps
from numba.extending import register_jitable
from platformdirs import user_cache_path

F = TypeVar("F", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parents[1]
_DIGEST_BYTES = hashlib.sha256().digest_size


def _build_key() -> bytes:
    """Hash all that can be compiled in: any module's functions and constants, and the compiler."""
    key = hashlib.sha256()
    for module in (numba, llvmlite, np):
        key.update(module.__version__.encode())
    for source in sorted(_PACKAGE.rglob("[!.]*.py")):
        key.update(source.read_bytes())
    return key.digest()


_BUILD_KEY = _build_key()


class _Cache(NullCache):
    """One function's machine code. What is stale, damaged or cannot be kept is compiled anew.

    A file starts with the hash of the build key and its code, which shows each of those faults.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"
        self.compiler: subprocess.Popen[bytes] | None = None  # another process that fills this

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        if self.compiler:
            self.compiler.wait()
        # Numba's own cache loads the whole compiler here, and SciPy's linear algebra with it.
        rtsys.initialize(target_context)
        with suppress(OSError, RuntimeError):  # the latter for an account without a home
            if code := _unsealed(self._file(sig, target_context.codegen())):
                return CompileResult._rebuild(target_context, *pickle.loads(code))
        return None

    def has_code(self, codegen: Any) -> bool:
        with suppress(OSError, RuntimeError):
            return any(map(_unsealed, _folder().glob(f"{self._stem(codegen)}-*")))
        return False

    def save_overload(self, sig: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # addresses, which hold for this process alone
            return
        with suppress(OSError, RuntimeError):
            file = self._file(sig, result.codegen)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(_sealed(dumps(result._reduce())))

    def _stem(self, codegen: Any) -> str:
        """Return a name for each installation, function and processor."""
        return _name_for((_PACKAGE, sys.version, self._name, codegen.magic_tuple()))

    def _file(self, sig: Any, codegen: Any) -> Path:
        return _folder() / f"{self._stem(codegen)}-{_name_for(str(sig))}.nbc"


def _folder() -> Path:
    return user_cache_path("paperstruct", appauthor=False)


def _name_for(key: object) -> str:
    return hashlib.sha256(ascii(key).encode()).hexdigest()[:16]


def _sealed(code: bytes) -> bytes:
    return hashlib.sha256(_BUILD_KEY + code).digest() + code


def _unsealed(file: Path) -> bytes | None:
    data = file.read_bytes()
    return code if data == _sealed(code := data[_DIGEST_BYTES:]) else None


def compiled(function: F) -> F:
    """Compile without the GIL, and keep the result on disk if it can be written."""
    dispatcher: Any = numba.njit(function, nogil=True, error_model="numpy")
    dispatcher._cache = _Cache(function)
    return cast(F, dispatcher)


def compile_aside(loop: Any, first_use: Callable[[], object]) -> bool:
    """Return whether a `compiled` loop has yet to be compiled. If so, another process starts on it.

    That process calls `first_use`, a module's function. Here the loop's first call waits for it,
    and compiles whatever it failed to leave in the cache.
    """
    cache = loop._cache
    if loop.overloads or cache.compiler or cache.has_code(loop.targetctx.codegen()):
        return False
    with suppress(OSError, RuntimeError):
        _folder().mkdir(parents=True, exist_ok=True)
        if sys.executable and os.access(_folder(), os.W_OK):
            call = f"from {first_use.__module__} import {first_use.__name__} as use; use()"
            command = [sys.executable, "-c", f"import sys; sys.path = sys.argv[1:]; {call}"]
            nowhere = subprocess.DEVNULL
            cache.compiler = subprocess.Popen(
                [*command, *map(str, sys.path)], stdin=nowhere, stdout=nowhere, stderr=nowhere
            )
            atexit.register(_stop, cache.compiler)
    return True


def _stop(process: "subprocess.Popen[bytes]") -> None:
    process.kill()
    process.wait()


def inlined(function: F) -> F:
    """Compile into each loop that calls it. Called from Python, it stays Python.

    Its arithmetic is done as it is written. With `fastmath`, the last bits of a score would depend
    on what else the process had compiled. It may make no array, and so counts no references.
    """
    return register_jitable(forceinline=True, error_model="numpy", _nrt=False)(function)
