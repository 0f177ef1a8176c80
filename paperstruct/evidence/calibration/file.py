"""A calibration as a JSON file."""

import json
from collections.abc import Mapping
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO

from paperstruct.errors import CalibrationError
from paperstruct.evidence.calibration.fit import FORMAT, Calibration
from paperstruct.evidence.docstrings import documented
from paperstruct.output import Output, json_kind, write_outputs

CALIBRATION = json_kind("calibration", FORMAT)


def save_calibration(
    calibration: Calibration,
    path: str | PathLike[str],
    *,
    provenance: Mapping[str, Any] | None = None,
    overwrite: bool = False,
) -> None:
    """Write a calibration as JSON.

    Parameters
    ----------
    calibration, path
        From `fit_calibration`, and the file to write.
    provenance
        The caller's account of where it came from, as plain data.
    overwrite
        Whether an earlier calibration may be replaced.
    """
    document = {**calibration.to_dict(), "provenance": provenance}

    def fill(stream: BinaryIO) -> None:
        """Write the JSON a piece at a time, since the provenance may carry a collection."""
        pieces = json.JSONEncoder(indent=1, allow_nan=False).iterencode(document)
        stream.writelines(piece.encode() for piece in chain(pieces, "\n"))

    write_outputs(Output(Path(path), CALIBRATION, fill), overwrite=overwrite)


@documented
def load_calibration(path: str | PathLike[str]) -> Calibration:
    """Read a calibration that this release or an earlier one saved.

    Parameters
    ----------
    path
        The JSON file.
    """
    return calibration_and_provenance(path)[0]


def calibration_and_provenance(path: str | PathLike[str]) -> tuple[Calibration, Any]:
    try:
        document = json.loads(Path(path).read_text("utf-8-sig"))
        return Calibration.from_dict(document), document.get("provenance")
    except OSError as error:
        raise CalibrationError(f"{path} cannot be read: {error.strerror}") from error
    except ValueError as error:
        raise CalibrationError(
            f"{path} is not JSON: give the file that `calibrate --out` wrote"
        ) from error
    except CalibrationError as error:
        raise CalibrationError(f"{path}: {error}") from error
