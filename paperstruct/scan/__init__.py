"""Files to scans, and files to sheets. A format's library is loaded when a file needs it."""

from paperstruct.scan.find import find_sheets
from paperstruct.scan.model import (
    MM_PER_INCH,
    SIMULATOR,
    Found,
    PageInfo,
    Scan,
    SheetFiles,
    Side,
    SideFile,
)
from paperstruct.scan.names import natural_key, sheet_of
from paperstruct.scan.read import read_info, read_scan, read_side, scan_from_array

__all__ = [
    "MM_PER_INCH",
    "SIMULATOR",
    "Found",
    "PageInfo",
    "Scan",
    "SheetFiles",
    "Side",
    "SideFile",
    "find_sheets",
    "natural_key",
    "read_info",
    "read_scan",
    "read_side",
    "scan_from_array",
    "sheet_of",
]
