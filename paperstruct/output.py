"""The one way to write a result: whole or not at all, and over nothing but its own kind."""

import os
import re
import secrets
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from paperstruct.errors import OutputError

_GLANCE_BYTES = 1 << 16  # past any header that is written here, and nothing beside a scan


@dataclass(frozen=True)
class OutputKind:
    """A kind of output. `recognises` judges a file that is in the way by what it holds."""

    name: str
    recognises: Callable[[Path], bool]


@dataclass(frozen=True)
class Output:
    """A file to be written. `fill` is given an empty stream."""

    path: Path
    kind: OutputKind
    fill: Callable[[BinaryIO], object]

    @classmethod
    def of_text(cls, path: str | os.PathLike[str], kind: OutputKind, text: str) -> "Output":
        return cls(Path(path), kind, lambda stream: stream.write(text.encode()))


def json_kind(name: str, format_name: str) -> OutputKind:
    """Return the kind for JSON documents that start with this `format`, in any version."""
    start = re.compile(rb'{\s*"format": ?"%b"' % format_name.encode())
    return OutputKind(name, lambda path: bool(start.match(first_bytes(path))))


def first_bytes(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(_GLANCE_BYTES)


def last_bytes(path: Path) -> bytes:
    with path.open("rb") as stream:
        stream.seek(max(0, path.stat().st_size - _GLANCE_BYTES))
        return stream.read()


def check_output(
    target: str | os.PathLike[str], kind: OutputKind, *, overwrite: bool, make_folders: bool = False
) -> None:
    """Raise what `write_outputs` would, short of a full disk. Call it before long work."""
    path = Path(target)
    with explained(path):
        if _is_stream(path):
            return
        _check_replaceable(path, kind, overwrite)
        place = path.resolve()
        if absent := _absent_folders(place):
            if not make_folders:
                raise OutputError(
                    f"{path}: its folder does not exist; make it, or choose another place"
                )
            place = absent[0]
        with ExitStack() as cleanup:
            _spare_name(place, cleanup).touch()


def write_outputs(*outputs: Output, overwrite: bool, make_folders: bool = False) -> None:
    """Write all of `outputs`, or leave everything as it was.

    Each is drafted beside its place, and none takes its place before all are on the disk. A pipe
    or a terminal is written to directly.
    """
    for output in outputs:
        check_output(output.path, output.kind, overwrite=overwrite, make_folders=make_folders)
    with ExitStack() as cleanup:
        drafts = []
        for output in outputs:
            with explained(output.path):
                if _is_stream(output.path):
                    with output.path.open("wb") as stream:
                        output.fill(stream)
                else:
                    drafts.append((output, _draft(output, cleanup)))
        for output, _ in drafts:  # the drafts may have taken hours
            with explained(output.path):
                _check_replaceable(output.path, output.kind, overwrite)
        _put_in_place([(draft, output.path) for output, draft in drafts], cleanup)


def _check_replaceable(path: Path, kind: OutputKind, overwrite: bool) -> None:
    if not path.exists():
        return
    if path.is_dir():
        raise OutputError(f"{path}: is a folder; name a file in it")
    if not path.is_file() or (path.stat().st_size and not kind.recognises(path)):
        raise OutputError(
            f"{path}: exists, and is no {kind.name} that paperstruct wrote, so not even"
            " --overwrite replaces it; choose another name"
        )
    if not overwrite:
        raise OutputError(f"{path}: exists; choose another name, or replace it with --overwrite")
    if not os.access(path, os.W_OK):
        raise OutputError(f"{path}: is read-only; choose another name, or allow writing to it")


def _draft(output: Output, cleanup: ExitStack) -> Path:
    place = output.path.resolve()
    for folder in _absent_folders(place):
        folder.mkdir(exist_ok=True)  # another process may be writing there too
        cleanup.callback(_quietly, folder.rmdir)  # which spares a folder that was filled
    draft = _spare_name(place, cleanup)
    with draft.open("x+b") as stream:
        output.fill(stream)
        stream.flush()
        os.fsync(stream.fileno())  # a network share may report a full disk no sooner
    if place.exists():
        _quietly(lambda: shutil.copymode(place, draft))  # some file systems have no modes
    return draft


def _put_in_place(moves: Sequence[tuple[Path, Path]], cleanup: ExitStack) -> None:
    """Rename each draft to its path. If one fails, as for a file open on Windows, undo the rest."""
    copies = {}
    for _, path in moves if len(moves) > 1 else ():
        with explained(path):
            if path.exists():
                copies[path] = _spare_name(path.resolve(), cleanup)
                shutil.copy2(path, copies[path])
    with ExitStack() as undo:
        for draft, path in moves:
            with explained(path):
                place = draft.replace(path.resolve())
            if path in copies:
                undo.callback(copies[path].replace, place)
            else:
                undo.callback(place.unlink)
        undo.pop_all()


def _spare_name(beside: Path, cleanup: ExitStack) -> Path:
    spare = beside.with_name(f".paperstruct-{secrets.token_hex(8)}.tmp")
    cleanup.callback(_quietly, spare.unlink)
    return spare


def _absent_folders(place: Path) -> list[Path]:
    """Return the parent folders that do not exist, the outermost first."""
    return [folder for folder in reversed(place.parents) if not folder.exists()]


def _is_stream(path: Path) -> bool:
    return path.is_fifo() or path.is_char_device()


def _quietly(action: Callable[[], object]) -> None:
    with suppress(OSError):
        action()


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn a failure to write at `path` into a message that names it."""
    try:
        yield
    except BrokenPipeError:
        raise  # the reader has left, and needs no message
    except OSError as error:
        raise OutputError(
            f"{path}: cannot be written ({error.strerror or error}); free some space, close it if"
            " it is open elsewhere, or choose another place"
        ) from error
