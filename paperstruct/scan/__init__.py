"""Files to scans, and files to sheets."""

from paperstruct.scan.model import MM_PER_INCH, PageInfo, Scan, SheetFiles, Side, SideFile

__all__ = ["MM_PER_INCH", "PageInfo", "Scan", "SheetFiles", "Side", "SideFile"]
