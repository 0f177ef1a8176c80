"""The work on one scan, and the process that does it: jobs in on stdin, results out on stdout."""

import os
import pickle
import signal
import sys
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2

from paperstruct import __version__
from paperstruct.database.codec import Encoded, encode
from paperstruct.database.hashing import Stamp, file_sha256
from paperstruct.errors import PaperstructError
from paperstruct.features import RECIPE, Region, Settings, make_signature
from paperstruct.scan import SideFile, read_side


@dataclass(frozen=True)
class Job:
    file: SideFile
    settings: Settings
    region: Region | None
    known: frozenset[str]  # a file with one of these hashes needs no signature
    release: tuple[str, int] = (__version__, RECIPE)  # the writer's


@dataclass(frozen=True)
class Result:
    """A file's hash and, if it was needed, its signature. Or the reason for neither."""

    sha256: str = ""
    stamp: Stamp | None = None  # given if the hash may be remembered under it
    signature: Encoded | None = None
    pages: int = 1
    error: str | None = None


def work(job: Job) -> Result:
    path = job.file.file
    if job.release != (__version__, RECIPE):
        return Result(
            error=f"{path}: the worker runs paperstruct {__version__} (recipe {RECIPE}) and the"
            f" writer {job.release[0]} (recipe {job.release[1]}); install one on every machine"
        )
    try:
        if not path.is_file():  # opening a pipe would wait for ever
            return Result(error=f"{path}: no such file; check the name, or the link")
        stamp = Stamp.of(path)
        settled = stamp.is_settled()
        sha256 = _remembered_sha256(path, stamp) if settled else file_sha256(path)
        signature, pages = None, 1
        if sha256 not in job.known:
            scan = read_side(job.file)
            made = make_signature(scan, job.settings, region=job.region, side=job.file.side)
            signature, pages = encode(made), scan.info.pages if scan.info else 1
        if Stamp.of(path) != stamp or not (settled or file_sha256(path) == sha256):
            return Result(error=f"{path}: changed while it was read; add it when it is complete")
        return Result(sha256, stamp if settled else None, signature, pages)
    except PaperstructError as error:
        return Result(error=str(error))
    except OSError as error:
        return Result(error=f"{path}: {error.strerror or error}; check the file's permissions")
    except MemoryError:
        return Result(error=f"{path}: out of memory; add it again with fewer --workers")
    except Exception as error:  # a fault of ours must not end a night's build
        return Result(error=f"{path}: unexpected {error!r}; please report it, with the file")


@lru_cache(maxsize=4)  # the pages of one file follow each other
def _remembered_sha256(path: Path, stamp: Stamp) -> str:
    return file_sha256(path)


def serve() -> None:
    """Work until stdin closes, which it also does if the parent is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C does
    cv2.setNumThreads(1)
    results = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a library that prints must not garble the results
    try:
        while True:
            pickle.dump(work(pickle.load(sys.stdin.buffer)), results)
            results.flush()
    except (EOFError, BrokenPipeError):
        os._exit(0)  # nobody is left to flush to
