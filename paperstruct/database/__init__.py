"""A reference collection in one SQLite file: building, upkeep, listing and search."""

from paperstruct.database.add_report import AddReport
from paperstruct.database.admission import Outcome
from paperstruct.database.build import add_scans
from paperstruct.database.connection import is_database as is_database
from paperstruct.database.entry import Entry, LogRecord, StoredSide
from paperstruct.database.export import (
    ScoresReport,
    pair_scores,
    select,
    write_list,
    write_scores,
)
from paperstruct.database.label_groups import Group
from paperstruct.database.leads import Hit, Searches, SearchResult, rank, search, search_each
from paperstruct.database.merging import merge
from paperstruct.database.renewal import KeptSheet, UpgradeReport, upgrade
from paperstruct.database.repeats import Repeat, same_pieces
from paperstruct.database.schema import FORMAT_VERSION
from paperstruct.database.store import Database, DatabaseLike
from paperstruct.database.store import opened as opened
from paperstruct.database.upkeep import relabel_sheets, remove_sheet
from paperstruct.hashing import file_sha256

__all__ = [
    "FORMAT_VERSION",
    "AddReport",
    "Database",
    "DatabaseLike",
    "Entry",
    "Group",
    "Hit",
    "KeptSheet",
    "LogRecord",
    "Outcome",
    "Repeat",
    "ScoresReport",
    "SearchResult",
    "Searches",
    "StoredSide",
    "UpgradeReport",
    "add_scans",
    "file_sha256",
    "merge",
    "pair_scores",
    "rank",
    "relabel_sheets",
    "remove_sheet",
    "same_pieces",
    "search",
    "search_each",
    "select",
    "upgrade",
    "write_list",
    "write_scores",
]
