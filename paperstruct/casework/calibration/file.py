"""A case calibration as JSON: a score calibration, with all the rest under `provenance.case`."""

import base64
import io
import json
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from paperstruct.casework.audit.findings import AuditSummary
from paperstruct.casework.calibration.calibration import CaseCalibration, ReferenceSheets
from paperstruct.casework.calibration.conditions import Conditions, Coverage
from paperstruct.casework.versions import FIRST_VERSION
from paperstruct.errors import CalibrationError, SettingsError
from paperstruct.evidence import Calibration, VerbalScale, save_calibration
from paperstruct.evidence.calibration.file import calibration_and_provenance
from paperstruct.features import Settings
from paperstruct.features.identity import ScanIdentity, SheetIdentity
from paperstruct.features.identity.formation import KEYPOINT
from paperstruct.hashing import file_sha256
from paperstruct.scoring import Stack
from paperstruct.tables import read_table
from paperstruct.version import __version__

VERSION = 3  # of `provenance.case`

_LINE_BYTES = 3 << 14  # of an archive in Base64, which as one string would be copied three times
_DAMAGE = AttributeError, KeyError, TypeError, ValueError, EOFError, zipfile.BadZipFile, zlib.error


def save_case_calibration(
    made: CaseCalibration, path: str | PathLike[str], *, seed: int, overwrite: bool
) -> CaseCalibration:
    case = _case(made) | _reference_as_text(made.reference)
    provenance = {"paperstruct": __version__, "seed": seed, "case": case}
    save_calibration(made.calibration, path, provenance=provenance, overwrite=overwrite)
    return replace(made, file=Path(path), sha256=file_sha256(path))


def load_case_calibration(path: str | PathLike[str]) -> CaseCalibration:
    """Read a calibration of a database, to use it for several comparisons.

    Parameters
    ----------
    path
        The JSON file that `calibrate_database` wrote.

    Returns
    -------
    CaseCalibration
    """
    fitted, provenance = calibration_and_provenance(path)
    try:
        if (case := (provenance or {}).get("case")) is None:
            raise CalibrationError(
                f"{path}: was made from a table, which does not say what scans it holds for;"
                " make one with: paperstruct calibrate DB --out FILE"
            )
        case = _migrated(path, case)
        loaded = _from_case(fitted, case, _reference_from_text(case))
    except SettingsError as error:
        raise CalibrationError(f"{path}: {error}") from error
    except _DAMAGE as error:
        raise CalibrationError(f"{path}: is damaged ({error!r}); calibrate again") from error
    return replace(loaded, file=Path(path), sha256=file_sha256(path))


def fit_as_json(made: CaseCalibration) -> str:
    """Write all but the reference sheets, for a reader that has the database."""
    return json.dumps([made.calibration.to_dict(), _case(made)], allow_nan=False)


def fit_from_json(text: str, reference: ReferenceSheets) -> CaseCalibration:
    fitted, case = json.loads(text)
    return _from_case(Calibration.from_dict(fitted), case, reference)


def read_verbal_scale(path: str | PathLike[str]) -> VerbalScale:
    """Read a table with a row for each band: the LR that it starts `above`, and its `label`."""
    table = read_table(path, required=["above", "label"])
    edges = table.numbers("above")
    if len(edges) < 2 or edges[0] != 1 or (np.diff(edges) <= 0).any():
        raise CalibrationError(f"{path}: needs two bands or more, with `above` rising from 1")
    return VerbalScale(tuple(edges[1:].tolist()), tuple(table.text("label")))


def verbal_scale_from(stored: Mapping[str, Any]) -> VerbalScale:
    return VerbalScale(tuple(stored["edges"]), tuple(stored["labels"]))


def _case(made: CaseCalibration) -> dict[str, Any]:
    return {
        "version": VERSION,
        "conditions": asdict(made.conditions),
        "collection": made.collection,
        "samples": made.samples,
        "validation": made.validation,
        "audit": asdict(made.mentions),
        "verbal_scale": asdict(made.verbal_scale),
        "same_scores": made.same_scores,
        "different_scores": made.different_scores,
    }


def _from_case(
    fitted: Calibration, case: Mapping[str, Any], reference: ReferenceSheets
) -> CaseCalibration:
    stored = case["conditions"]
    parties = {
        role: Coverage(*(stored[role][field.name] for field in fields(Coverage)))
        for role in ("questioned", "known")
    }
    return CaseCalibration(
        fitted,
        Conditions(**stored | parties | {"settings": Settings.from_stored(stored["settings"])}),
        case["collection"],
        case["samples"],
        case["validation"],
        verbal_scale_from(case["verbal_scale"]),
        case["same_scores"],
        case["different_scores"],
        AuditSummary.from_stored(case["audit"]),
        reference,
    )


def _migrated(path: str | PathLike[str], case: dict[str, Any]) -> dict[str, Any]:
    """Bring what any release stored into today's form."""
    if case["version"] not in range(1, VERSION + 1):
        raise CalibrationError(
            f"{path}: has conditions of version {case['version']!r}, and this release reads up to"
            f" version {VERSION}; use the release that wrote it, or calibrate again"
        )
    if case["version"] == 1:
        conditions = case["conditions"]
        conditions |= {"recipe": FIRST_VERSION, "method_version": FIRST_VERSION}
        conditions["most_known_sheets"] = conditions["known_sheets"]
        case["collection"] |= {"outdated": [], "same_piece": []}
        case |= {"audit": asdict(AuditSummary()), "pieces": ""}
    if case["version"] <= 2:
        case |= {key: [case[key]] for key in ("pieces", "reference") if case.get(key)}
        case["conditions"]["opposite_faces"] = False
        case["collection"]["source_word"] = case["collection"]["source_column"]
    return case


def _reference_as_text(reference: ReferenceSheets) -> dict[str, Any]:
    scans = [scan for sheet in reference.identities for scan in sheet.sides]
    files = {f"{scan.scan_key[0]} {scan.scan_key[1]}" for scan in scans if scan.scan_key}
    formations = [scan.formation for scan in scans]
    text = {
        "scans": sorted(files | {scan.fingerprint for scan in scans}),
        "pieces": _packed(
            landmarks=np.concatenate([scan.landmarks for scan in scans]),
            counts=[len(scan.landmarks) for scan in scans],
            formations=np.concatenate([formation.ravel() for formation in formations]),
            shapes=[formation.shape for formation in formations],
        ),
    }
    if marks := reference.marks:
        arrays = {"data": marks.data, "two_sided": marks.two_sided, "sources": reference.sources}
        text["reference"] = _packed(**arrays)
    return text


def _reference_from_text(case: Mapping[str, Any]) -> ReferenceSheets:
    scans = [_listed_scan(text) for text in case["scans"]]
    scans += _pieces(_unpacked(case["pieces"])) if case["pieces"] else []
    identities = [SheetIdentity((scan,)) for scan in scans]
    if "reference" not in case:
        return ReferenceSheets(identities, None, ())
    stored = _unpacked(case["reference"])
    marks = Stack(stored["data"], stored["two_sided"])
    return ReferenceSheets(identities, marks, stored["sources"].tolist())


def _listed_scan(text: str) -> ScanIdentity:
    """Read "SHA-256 page", or else a fingerprint."""
    sha256, _, page = text.partition(" ")
    key = (sha256, int(page)) if page.isdigit() else None
    return ScanIdentity(key, text, np.zeros(0, KEYPOINT), lambda: np.zeros((0, 0), np.int8))


def _pieces(stored: Mapping[str, Any]) -> Sequence[ScanIdentity]:
    counts, shapes = stored["counts"], stored["shapes"]
    landmarks = np.split(stored["landmarks"].astype(KEYPOINT), counts.cumsum()[:-1])
    cells = np.split(stored["formations"], shapes.prod(axis=1).cumsum()[:-1])
    return [
        ScanIdentity(None, "", some, partial(flat.reshape, shape))
        for some, flat, shape in zip(landmarks, cells, shapes, strict=True)
    ]


def _packed(**arrays: Any) -> list[str]:
    """Write what `np.savez_compressed` does, which takes five times as long."""
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as npz:
        for name, array in arrays.items():
            with npz.open(f"{name}.npy", "w") as member:
                np.save(member, array)
    file.seek(0)
    return [base64.b64encode(part).decode() for part in iter(partial(file.read, _LINE_BYTES), b"")]


def _unpacked(lines: Sequence[str]) -> dict[str, Any]:
    return dict(np.load(io.BytesIO(b"".join(map(base64.b64decode, lines))), allow_pickle=False))
