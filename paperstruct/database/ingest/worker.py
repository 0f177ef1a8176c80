"""The work on one scan, as a worker does it. Whatever goes wrong fails that scan alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from paperstruct.database.entry import StoredSide
from paperstruct.database.storage.codec import encode
from paperstruct.database.storage.locate import find_scan
from paperstruct.database.storage.rows import Measurement
from paperstruct.errors import PaperstructError, is_out_of_memory
from paperstruct.features import RECIPE, Settings, make_signature
from paperstruct.hashing import FileStamp, stamped_sha256
from paperstruct.hashing import file_sha256 as file_sha256
from paperstruct.scan import SideFile, read_side
from paperstruct.scan.names import why_absent
from paperstruct.version import __version__


@dataclass(frozen=True)
class ScanJob:
    file: SideFile
    settings: Settings
    known: frozenset[str] = frozenset()  # a file with one of these hashes needs no signature
    release: tuple[str, int] = (__version__, RECIPE)  # the writer's


def work(job: ScanJob) -> Measurement:
    path = job.file.file

    def failed(why: str) -> Measurement:
        return Measurement(error=f"{path}: {why}")

    if job.release != (__version__, RECIPE):
        return failed(
            f"the worker runs paperstruct {__version__} (recipe {RECIPE}) and the writer"
            f" {job.release[0]} (recipe {job.release[1]}); install one on every machine"
        )
    try:
        if not path.is_file():  # opening a pipe would wait for ever
            return failed(why_absent(path))
        stamp = FileStamp.of(path)
        settled = stamp.is_settled()
        sha256 = stamped_sha256(path, stamp)
        result = Measurement(sha256, stamp if settled else None)
        if sha256 not in job.known:
            scan = read_side(job.file)
            made = make_signature(scan, job.settings, region=job.file.region, side=job.file.side)
            assert scan.info
            pages, scanner = scan.info.pages, scan.info.scanner
            result = replace(result, signature=encode(made), pages=pages, scanner=scanner)
        if FileStamp.of(path) != stamp or not (settled or file_sha256(path) == sha256):
            return failed("changed while it was read; try again when it is complete")
        return result
    except PaperstructError as error:
        return Measurement(error=str(error))
    except OSError as error:
        return failed(f"{error.strerror or error}; check the file's permissions")
    except Exception as error:  # a fault of ours must not end a night's build
        if is_out_of_memory(error):
            return failed("out of memory; try again with fewer --workers")
        return failed(f"unexpected {error!r}; please report it, with the file")


def work_again(
    job: ScanJob, side: StoredSide, database: Path, copies: Sequence[Path]
) -> Measurement:
    """Make a new signature from the very bytes that a stored side was made from."""
    try:
        found = find_scan(side, database, copies)
    except PaperstructError as error:
        return Measurement(error=str(error))
    result = work(replace(job, file=found))
    if not result.error and result.sha256 != side.sha256:
        return Measurement(error=f"{found.file}: changed while it was read; restore it")
    return replace(result, found=found)
