"""Scans, folders and manifests to sheets. No scan is opened, and no file goes unaccounted for."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from paperstruct.errors import ScanError
from paperstruct.scan import camera, names
from paperstruct.scan.model import Found, SheetFiles
from paperstruct.scan.names import Named, natural_key
from paperstruct.scan.resolution import GivenDpi, dpi_pair
from paperstruct.tables import TABLE_SUFFIXES

# Pictures, which must not pass for notes: leaving one out would drop a side unnoticed.
_UNREAD_SUFFIXES = frozenset(
    {".avif", ".djvu", ".exr", ".gif", ".heic", ".heif", ".hif", ".jxl", ".jxr", ".pam", ".pcx"}
    | {".psb", ".psd", ".tga", ".webp", ".xcf"}
)
_RENAME = "name each scan SHEET_front or SHEET_back, or list them in a manifest"


@dataclass
class _Gathered:
    named: list[list[Named]] = field(default_factory=list)  # each sheet's files
    listed: list[SheetFiles] = field(default_factory=list)  # by manifests
    skipped: dict[Path, str] = field(default_factory=dict)
    failed: dict[Path, str] = field(default_factory=dict)

    def fail(self, file: Path, why: str) -> None:
        self.failed[file] = f"{file}: {why}"


def find_sheets(
    paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]], *, dpi: GivenDpi | None = None
) -> Found:
    """Sort scans into sheets, by their names or a manifest. No scan is read.

    Parameters
    ----------
    paths
        Scans, folders that hold `SOURCE/SHEET_SIDE.ext`, and manifests.
    dpi
        Pixels per inch, in place of what the file states: one number, or x and y.

    Returns
    -------
    Found
        Its `sheets` are in natural order. A file whose sheet is in doubt fails alone.

    Raises
    ------
    TableError
        For a manifest with a bad row.

    Examples
    --------
    >>> find_sheets("scans")
    <Found sheets=4 skipped=1 failed=0>
    """
    given = None if dpi is None else dpi_pair(dpi, "--dpi")
    found = _Gathered()
    visited: set[str] = set()
    neighbours = cache(lambda folder: names.by_sheet(folder.iterdir()))
    each = [paths] if isinstance(paths, str | os.PathLike) else paths
    named = dict.fromkeys(names.awaited(Path(path)) for path in each)
    leaves = Counter(map(names.without_side, named))
    for path in named:
        if path.is_dir():
            _add_folder(found, path, visited)
        elif path.suffix.lower() in TABLE_SUFFIXES:
            from paperstruct.scan.manifest import read_manifest  # which a worker starts without

            found.listed += read_manifest(path, given)
        elif not path.exists():
            found.fail(path, names.why_absent(path))
        elif names.is_litter(path.name):
            found.skipped[path] = "a hidden or system file"
        elif camera.is_raw(path):
            found.fail(path, camera.RAW_REFUSAL)
        else:
            try:
                files = names.with_other_side(path, neighbours(path.parent))
                if leaves[names.without_side(path)] == 1:  # no other side was named to doubt
                    files = [replace(file, doubt=None) for file in files]
                _add_sheet(found, files)
            except ScanError as error:
                found.failed[path] = str(error)
    sources = _source_names({files[0].file.parent for files in found.named})
    by_name = [names.make_sheet(f, sources[f[0].file.parent], given) for f in found.named]
    sheets = _without_clashes(found, [*found.listed, *by_name])
    return Found(
        tuple(sorted(sheets, key=lambda s: (natural_key(s.source), natural_key(s.sheet)))),
        tuple(sorted(found.skipped.items(), key=lambda item: natural_key(item[0]))),
        tuple(sorted(found.failed.items(), key=lambda item: natural_key(item[0]))),
    )


def _add_folder(found: _Gathered, root: Path, visited: set[str]) -> None:
    for files in _walk(found, root, visited):
        for file in map(names.awaited, files):
            suffix = file.suffix.lower()
            if names.is_litter(file.name):
                found.skipped[file] = "a hidden or system file"
            elif camera.is_raw(file):
                found.fail(file, camera.RAW_REFUSAL)
            elif suffix in _UNREAD_SUFFIXES:
                found.fail(file, f"{suffix} images are not read; save the scan as TIFF")
            elif suffix in TABLE_SUFFIXES - {".txt"}:
                found.skipped[file] = (
                    "a table: a manifest is not read as part of a folder; to use it, "
                    "name it in place of the folder"
                )
            elif suffix not in names.SCAN_SUFFIXES:
                found.skipped[file] = "not a scan"
        for sheet in names.by_sheet(files).values():
            _add_sheet(found, sheet)


def _walk(found: _Gathered, root: Path, visited: set[str]) -> Iterator[list[Path]]:
    """Yield each folder's files, once, however many links or arguments lead there."""

    def unreadable(error: OSError) -> None:
        found.fail(Path(error.filename), f"{error.strerror}; check the folder's permissions")

    for place, folders, files in os.walk(root, onerror=unreadable, followlinks=True):
        folder, real = Path(place), os.path.realpath(place)
        if real in visited:
            if folder.is_symlink():
                found.skipped[folder] = "a link to a folder that is already included"
            folders.clear()
            continue
        visited.add(real)
        for litter in filter(names.is_litter, folders):
            found.skipped[folder / litter] = "a hidden or system folder"
        # Links come last, so that a source is called after the real folder.
        kept = (name for name in folders if not names.is_litter(name))
        folders[:] = sorted(kept, key=lambda name: ((folder / name).is_symlink(), name))
        yield [folder / name for name in sorted(files)]


def _add_sheet(found: _Gathered, files: list[Named]) -> None:
    if doubts := [named.doubt for named in files if named.doubt]:
        why = doubts[0]
    elif len(files) > 1 and sorted(str(named.side) for named in files) != ["back", "front"]:
        why = f"ambiguous: {names.list_names(files)} are not one front and one back of a sheet"
    else:
        found.named.append(files)
        return
    for named in files:
        found.fail(named.file, f"{why}; {_RENAME}")


def _source_names(folders: Iterable[Path]) -> dict[Path, str]:
    """Name each folder, with as many parents as it takes to tell namesakes apart."""
    full = {folder: names.absolute(folder).parts for folder in folders}
    pending, depth, called = set(full.values()), 1, {}
    while pending:
        tails = {parts: names.composed("/".join(parts[-depth:])) for parts in pending}
        uses = Counter(tails.values())
        for parts, tail in tails.items():
            if uses[tail] == 1 or depth >= len(parts):
                called[parts] = tail if uses[tail] == 1 else "/".join(parts)
        pending, depth = pending - called.keys(), depth + 1
    return {folder: called[parts] for folder, parts in full.items()}


def _without_clashes(found: _Gathered, sheets: Sequence[SheetFiles]) -> list[SheetFiles]:
    """Drop repeats of a sheet, and fail the sheets that share only a name or a file."""
    real_folder = cache(os.path.realpath)
    distinct: dict[tuple[object, ...], SheetFiles] = {}
    claims = defaultdict(list)
    for sheet in sheets:
        scans = [(real_folder(s.file.parent), s.file.name, s.page or 1) for s in sheet.sides]
        key = sheet.source, sheet.sheet, *scans
        if distinct.setdefault(key, sheet) is sheet:
            for claim in ((sheet.source, sheet.sheet), *scans):
                claims[claim].append(key)
    clashing = set()
    for keys in (keys for keys in claims.values() if len(keys) > 1):
        clashing.update(keys)
        rivals = [distinct[key] for key in keys]
        listing = " and ".join(f"{s.source}/{s.sheet} ({s.sides[0].file})" for s in rivals[:2])
        for side in (side for sheet in rivals for side in sheet.sides):
            found.fail(
                side.file,
                f"the sheets {listing} share a name or a scan; give each sheet its own, "
                "and add a folder or its manifest, not both",
            )
    return [sheet for key, sheet in distinct.items() if key not in clashing]
