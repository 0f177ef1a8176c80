"""The JSON record of a comparison, a page check or a validation, and its replay."""

import json
import math
import os
import platform
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from paperstruct import __version__
from paperstruct.casework.calibration import load_case_calibration
from paperstruct.casework.comparison import CaseComparison, compare_items
from paperstruct.casework.items import described_files, load_item
from paperstruct.casework.pages import PageCheck, check_pages
from paperstruct.casework.trials import Progress
from paperstruct.casework.validation import Validation, validate
from paperstruct.database import Database, file_sha256
from paperstruct.errors import RecordError
from paperstruct.features import Region, Settings
from paperstruct.output import json_kind

Result = CaseComparison | PageCheck | Validation

FORMAT = "paperstruct-record"
VERSION = 1
RECORD = json_kind("record", FORMAT)
KINDS = {CaseComparison: "compare", PageCheck: "pages", Validation: "validate"}

_LIBRARIES = (
    "numpy",
    "scipy",
    "opencv-python-headless",
    "pyfftw",
    "tifffile",
    "imagecodecs",
    "pillow",
    "pypdfium2",
)
# Processors round float32 differently. This is far below the figures that are reported.
_TOLERANCE = 1e-4


@dataclass(frozen=True)
class Replay:
    """If any of `changed_inputs` is listed, nothing was recomputed."""

    kind: str
    checked_files: int
    changed_inputs: tuple[str, ...]
    differences: tuple[str, ...]
    other_versions: tuple[str, ...]

    @property
    def reproduced(self) -> bool:
        return not self.changed_inputs and not self.differences


def make_record(result: Result, folder: Path, case: Mapping[str, Any]) -> dict[str, Any]:
    """Everything needed to repeat `result`, for a record that will lie in `folder`."""
    return {
        "format": FORMAT,
        "version": VERSION,
        "kind": KINDS[type(result)],
        "made": datetime.now(UTC).isoformat(timespec="seconds"),
        "folder": str(folder.absolute()),
        "case": dict(case),
        "versions": _versions(),
        "result": result.describe(),
    }


def replay(path: str | os.PathLike[str], *, progress: Progress = lambda message: None) -> Replay:
    """Check a record's hashes, do its work again, and list whatever comes out differently.

    Files are sought where they were, and else where they would be had they moved with the record.
    """
    record = load_record(Path(path))
    try:
        kind, then = record["kind"], record["result"]
        inputs = list(_inputs(then))
        changed = [
            problem
            for entry in inputs
            if (problem := _locate(entry, Path(record["folder"]), Path(path).absolute().parent))
        ]
        differences = []
        if not changed:
            now = json.loads(json.dumps(_redo(kind, then, progress).describe()))
            differences = list(_differences(then, now, ""))
        versions = [
            f"{name} {record['versions'].get(name)} then, {current} now"
            for name, current in _versions().items()
            if record["versions"].get(name) != current
        ]
    except (AttributeError, IndexError, KeyError, TypeError) as error:
        raise RecordError(f"{path}: is damaged ({error!r}); use an unedited copy") from error
    return Replay(kind, len(inputs), tuple(changed), tuple(differences), tuple(versions))


def _versions() -> dict[str, str]:
    libraries = {name: version(name) for name in _LIBRARIES}
    return {"paperstruct": __version__, "python": platform.python_version(), **libraries}


def load_record(path: Path) -> dict[str, Any]:
    remedy = "give the .json file that --report writes beside the report"
    try:
        record = json.loads(path.read_bytes())
    except OSError as error:
        raise RecordError(f"{path}: cannot be read ({error.strerror}); {remedy}") from error
    except ValueError as error:
        raise RecordError(f"{path}: is not JSON; {remedy}") from error
    if not isinstance(record, dict) or record.get("format") != FORMAT:
        raise RecordError(f"{path}: is not a record; {remedy}")
    if record.get("version") != VERSION:
        raise RecordError(
            f"{path}: has record version {record.get('version')!r}, and this release reads"
            f" version {VERSION}; use the release that wrote it"
        )
    return record


def _inputs(result: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """The parts of a result that name a file, and the hash or digest that it must have."""
    items = [result["questioned"]] if "questioned" in result else []
    for item in items + [i for key in ("known", "left_out", "items") for i in result.get(key, ())]:
        yield from item["sides"]
    yield from (result[key] for key in ("calibration", "collection") if result.get(key))


def _locate(entry: dict[str, Any], then: Path, now: Path) -> str | None:
    """Point `entry` at its file, or say what is wrong."""
    recorded = Path(entry["file"])
    places = [recorded]
    if recorded.anchor == then.anchor:
        places.insert(0, Path(os.path.normpath(now / os.path.relpath(recorded, then))))
    present = [place for place in places if place.is_file()]
    for file in present:
        if _unchanged(file, entry):
            entry["file"] = str(file)
            return None
    return f"{present[-1]} has changed" if present else f"{recorded} is missing"


def _unchanged(file: Path, entry: Mapping[str, Any]) -> bool:
    if "digest" not in entry:
        return bool(file_sha256(file) == entry["sha256"])
    with Database(file) as database:
        return bool(database.digest() == entry["digest"])


def _redo(kind: str, then: Mapping[str, Any], progress: Progress) -> Result:
    if kind == "validate":
        return validate(then["collection"]["file"], **then["options"], progress=progress)
    # Signatures are made by this release's recipe, and any change that it brings is listed.
    settings = Settings.from_stored(then["settings"])
    skipped = [(entry["name"], entry["reason"]) for entry in then["skipped"]]
    if kind == "pages":
        files = [described_files(item)[0] for item in then["items"]]
        region = then["region"] and Region(**then["region"])
        return check_pages(files, settings, region, skipped, progress)
    described = map(described_files, (then["questioned"], *then["known"], *then["left_out"]))
    questioned, *known = (load_item(files, settings, region) for files, region in described)
    calibration = then["calibration"] and load_case_calibration(then["calibration"]["file"])
    return compare_items(
        questioned,
        known,
        then["method"],
        calibration=calibration,
        search=then["search"],
        skipped=skipped,
    )


def _differences(then: Any, now: Any, where: str) -> Iterator[str]:
    if isinstance(then, dict) and isinstance(now, dict):
        for key in {**then, **now}:
            yield from _differences(then.get(key), now.get(key), f"{where}.{key}".lstrip("."))
    elif isinstance(then, list) and isinstance(now, list):
        if len(then) != len(now):
            yield f"{where}: {len(then)} entries recorded, {len(now)} now"
        else:
            for index, pair in enumerate(zip(then, now, strict=True)):
                yield from _differences(pair[0], pair[1], f"{where}[{index}]")
    elif isinstance(then, float) and isinstance(now, float):
        if not math.isclose(then, now, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE):
            yield f"{where}: {then:.6g} recorded, {now:.6g} now"
    elif then != now:
        yield f"{where}: {then!r} recorded, {now!r} now"
