"""Remove or relabel sheets. Each change needs a reason, which the log keeps."""

from collections.abc import Mapping
from pathlib import Path

from paperstruct.database.database import Location
from paperstruct.database.entry import Entry
from paperstruct.database.storage.rows import Naming, StoredSheet, stored_sheet
from paperstruct.database.storage.writer import Writer
from paperstruct.errors import DatabaseError
from paperstruct.names import name_key, normal_text, spaced
from paperstruct.scan import manifest
from paperstruct.tables import column_name

# A label of such a name could not be told from a manifest's own columns.
_NOT_LABELS = ("", *manifest.REQUIRED, *manifest.OPTIONAL)


def require_reason(reason: str) -> str:
    if not reason.strip():
        raise DatabaseError("the reason is empty; say why, for the database's log")
    return reason.strip()


def remove_sheet(database: Location, source: str, sheet: str, *, reason: str) -> Entry:
    """Take a sheet out. Its scans stay on disk, and `add_scans` skips them.

    Parameters
    ----------
    database
        The file.
    source, sheet
        The sheet's names.
    reason
        For the log.

    Returns
    -------
    Entry
        As it was.
    """
    reason = require_reason(reason)
    with Writer(Path(database)) as db, db.changing():
        (stored,) = _named(db, source, sheet)
        (entry,) = db.entries([stored.id])
        record = db.log("remove", stored.name, reason, {"before": entry.describe()})
        for side in entry.sides:
            db.execute("REPLACE INTO removed VALUES (?, ?, ?)", *side.scan_key, record)
        db.execute("DELETE FROM sheets WHERE id = ?", stored.id)
    return entry


def relabel_sheets(
    database: Location,
    source: str,
    sheet: str | None = None,
    *,
    reason: str,
    new_source: str | None = None,
    new_sheet: str | None = None,
    prefix: str = "",
    labels: Mapping[str, str] | None = None,
) -> tuple[Entry, ...]:
    """Rename or label sheets.

    Parameters
    ----------
    database
        The file.
    source, sheet
        One sheet's names or, without `sheet`, a whole source's.
    reason
        For the log.
    new_source, new_sheet
        By default a name stays.
    prefix
        Goes before each sheet's name, so that two sources with the same names can be joined.
    labels
        Values by the labels' names. One that is set to "" is dropped, and one that is not mentioned
        stays.

    Returns
    -------
    tuple of Entry
        Those that changed, as they now stand.
    """
    reason, changes = require_reason(reason), given_labels(labels)
    if any(name is not None and not spaced(name) for name in (new_source, new_sheet)):
        raise DatabaseError("the new name is empty; give a source or a sheet a name")
    changed = []
    with Writer(Path(database)) as db, db.changing():
        new_source = new_source and spelled(db, new_source)
        for stored in _named(db, source, sheet):
            old = stored.name
            new = Naming(
                new_source or old.source,
                normal_text(prefix.lstrip() + (spaced(new_sheet) if new_sheet else old.sheet)),
                {name: value for name, value in {**old.labels, **changes}.items() if value},
            )
            # A whole source may change its case, though its sheets clash on the way.
            respelling = sheet is None and new.key == old.key
            if not respelling and (clash := db.name_clash(new, stored.id)):
                raise db.refusal(f"{clash}; choose another name. Nothing was changed")
            if new != old:
                db.rename(stored, new, reason)
                changed.append(stored.id)
        return db.entries(changed)


def given_labels(labels: Mapping[str, str] | None) -> dict[str, str]:
    """Spell labels as a manifest's columns and cells are read."""
    given = {column_name(spaced(name)): spaced(value) for name, value in (labels or {}).items()}
    if reserved := [name for name in given if name in _NOT_LABELS]:
        raise DatabaseError(f"{reserved[0]!r} cannot be the name of a label; choose another")
    return given


def spelled(db: Writer, source: str) -> str:
    """Spell a source as it is stored: a folder may have spacing that a manifest could not give."""
    name = normal_text(source)
    stored = db.sheet("source_key = ? AND source = ?", name_key(name), name)
    return name if stored else spaced(source)


def _named(db: Writer, source: str, sheet: str | None) -> list[StoredSheet]:
    query = "SELECT * FROM sheets WHERE source_key = ? AND sheet_key = coalesce(?, sheet_key)"
    if found := db.execute(
        f"{query} ORDER BY sheet_key", name_key(source), sheet and name_key(sheet)
    ):
        return list(map(stored_sheet, found))
    what = f"source {source!r}" if sheet is None else f"sheet {sheet!r} in source {source!r}"
    raise db.refusal(f"has no {what}; see its names with the list command")
