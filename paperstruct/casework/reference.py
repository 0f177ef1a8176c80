"""The reference sheets that a calibration carries, so that a case gets its collection score."""

import base64
import io
import zipfile
import zlib
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from paperstruct.features import Sheet
from paperstruct.scoring import Method, Stack

if TYPE_CHECKING:
    from paperstruct.scoring.collection import Reference

DAMAGE = (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error)


def packed(method: Method, sheets: Sequence[Sheet], sources: Sequence[str]) -> str:
    """What `method` reads of the sheets, as a NumPy archive in Base64. Sources become numbers."""
    stack, file = Stack.of(sheets, method.part), io.BytesIO()
    numbers = np.unique(sources, return_inverse=True)[1]
    np.savez_compressed(file, data=stack.data, two_sided=stack.two_sided, sources=numbers)
    return base64.b64encode(file.getvalue()).decode()


def unpacked(method: Method, text: str) -> "Reference":
    """Raises one of `DAMAGE` if the text was altered."""
    with np.load(io.BytesIO(base64.b64decode(text)), allow_pickle=False) as stored:
        stack = Stack(stored["data"], stored["two_sided"])
        return method.reference(stack, stored["sources"].tolist())
