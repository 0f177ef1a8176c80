"""A case as the plain file case.json: its exhibits, and how each is to be read."""

import json
import secrets
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path, PurePosixPath

from filelock import FileLock

from paperstruct.errors import WorkbenchError
from paperstruct.output import Output, json_kind, write_outputs
from paperstruct.scan import Found, SheetFiles, SideFile, find_sheets
from paperstruct.scan.model import Region
from paperstruct.scan.paged import Order, front_and_back, page_of, split_pages
from paperstruct.workbench.folder import Folder

FORMAT, VERSION = "paperstruct-workbench-case", 1
INBOX = "_inbox"  # the scans that wait to be filed are kept like a case, under this name
MAX_SHEETS = 600  # the most that a comparison takes of both parties
_KIND = json_kind("case", FORMAT)


@dataclass
class CaseSide:
    file: str  # from the workbench's folder
    page: int | None = None
    dpi: float | None = None  # in place of what the file states
    region: str | None = None  # as `Region.parse` reads it


@dataclass
class CaseSheet:
    name: str
    pack: str  # the known paper that it is of, or in the inbox its folder. Else it is empty
    sides: list[CaseSide]  # front first
    id: str = field(default_factory=lambda: secrets.token_hex(4))

    def files(self, folder: Folder) -> SheetFiles:
        sides = (
            SideFile(
                folder.inside(side.file),
                "back" if index else "front",
                side.page,
                (side.dpi, side.dpi) if side.dpi else None,
                "manifest" if side.dpi else "tag",
                Region.parse(side.region) if side.region else None,
            )
            for index, side in enumerate(self.sides)
        )
        return SheetFiles(self.pack or "questioned", self.name, tuple(sides))


@dataclass
class CaseFile:
    folder: Folder
    name: str  # of its own folder
    title: str
    notes: str = ""
    demonstration: bool = False
    sheets: list[CaseSheet] = field(default_factory=list)
    orders: dict[str, str] = field(default_factory=dict)  # of the duplex files: an `Order`'s name

    @classmethod
    def open(cls, folder: Folder, name: str) -> "CaseFile":
        path = folder.inside("cases", name, "case.json")
        if name == INBOX and not path.exists():
            return cls(folder, name, "New scans")
        try:
            stored = json.loads(path.read_bytes())
            if (stored.pop("format"), stored.pop("version")) != (FORMAT, VERSION):
                raise WorkbenchError(f"{path}: is of a later release; open it with that one")
            sheets = [
                CaseSheet(**sheet | {"sides": [CaseSide(**side) for side in sheet["sides"]]})
                for sheet in stored.pop("sheets")
            ]
            return cls(folder, name, sheets=sheets, **stored)
        except FileNotFoundError as error:
            raise WorkbenchError(f"there is no case “{name}” in this folder") from error
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise WorkbenchError(f"{path}: is damaged; restore it from a backup") from error

    @classmethod
    @contextmanager
    def editing(cls, folder: Folder, name: str) -> Iterator["CaseFile"]:
        """Open a case, and save it unless the change is refused. Pages and jobs take turns."""
        with FileLock(folder.cache("editing.lock")):
            case = cls.open(folder, name)
            yield case
            case.save()

    def save(self) -> None:
        fields = {name: v for name, v in asdict(self).items() if name not in ("folder", "name")}
        text = json.dumps({"format": FORMAT, "version": VERSION, **fields}, indent=1)
        output = Output.of_text(self.path("case.json"), _KIND, text)
        write_outputs(output, overwrite=True, make_folders=True)

    def path(self, *parts: str) -> Path:
        return self.folder.inside("cases", self.name, *parts)

    @property
    def database(self) -> Path:
        return self.folder.demonstration if self.demonstration else self.folder.database

    @property
    def packs(self) -> dict[str, list[CaseSheet]]:
        """The sheets of each known paper, and under "" the questioned ones."""
        packs = dict.fromkeys(["", *(sheet.pack for sheet in self.sheets)])
        return {pack: [sheet for sheet in self.sheets if sheet.pack == pack] for pack in packs}

    @property
    def paged_files(self) -> list[str]:
        return list(dict.fromkeys(side.file for side in self._sides() if side.page))

    def sheet(self, sheet_id: str) -> CaseSheet:
        for sheet in self.sheets:
            if sheet.id == sheet_id:
                return sheet
        raise WorkbenchError("that sheet is no longer in the case")

    def add(self, paths: Sequence[Path], pack: str | None) -> Found:
        """Add the sheets that are new. Without a `pack`, each is of its folder's."""
        for path in paths:
            for below in path.rglob("*") if path.is_dir() else ():
                self.folder.inside(below)  # a link may lead out
        whole = find_sheets(paths)
        for side in (side for files in whole.sheets for side in files.sides):
            self.folder.inside(side.file)
        found, held = split_pages(whole, paths, duplex=False), self._sides()
        homes = {sheet.pack: PurePosixPath(sheet.sides[0].file).parent for sheet in self.sheets}
        for files in found.sheets:
            sides = [CaseSide(self.folder.relative(s.file), s.page) for s in files.sides]
            home = PurePosixPath(sides[0].file).parent
            # An earlier folder of the same name may well hold other paper.
            own = files.source if homes.get(files.source, home) == home else str(home)
            if not any((a.file, a.page) == (b.file, b.page) for a in sides for b in held):
                self.sheets.append(CaseSheet(files.sheet, own if pack is None else pack, sides))
        if len(self.sheets) > MAX_SHEETS:
            raise WorkbenchError(f"a case takes at most {MAX_SHEETS} sheets; add fewer")
        return found

    def separate(self, sheet: CaseSheet) -> None:
        """Make a sheet of each side."""
        sides = zip(sheet.sides, sheet.files(self.folder).sides, strict=True)
        self._replace([sheet], (self._single(sheet, side, file) for side, file in sides))

    def join(self, front: CaseSheet, back: CaseSheet) -> None:
        if front is back or len(front.sides + back.sides) != 2:
            raise WorkbenchError("a sheet has two sides; join two sheets that have one each")
        self._replace([front, back], [replace(front, sides=front.sides + back.sides)])

    def pair_pages(self, file: str, order: Order | None) -> None:
        """Pair a file's pages as fronts and backs or, without an order, make a sheet of each."""
        for sheet in [s for s in self.sheets if any(side.file == file for side in s.sides)]:
            self.separate(sheet)
        pages = [sheet for sheet in self.sheets if sheet.sides[0].file == file]
        pages.sort(key=lambda sheet: sheet.sides[0].page or 0)
        if order and len(pages) % 2:
            raise WorkbenchError(
                f"{file} has {len(pages)} pages here, so one sheet lacks a side; join the sides of"
                " each sheet by hand"
            )
        paired = [self._paired(*pair) for pair in order.pairs(pages)] if order else pages
        self._replace(pages, paired)
        self.orders[file] = order.name if order else ""

    def _sides(self) -> list[CaseSide]:
        return [side for sheet in self.sheets for side in sheet.sides]

    def _single(self, sheet: CaseSheet, side: CaseSide, file: SideFile) -> CaseSheet:
        name = page_of(sheet.files(self.folder), file).sheet if side.page else file.file.stem
        return CaseSheet(name, sheet.pack, [side])

    def _paired(self, front: CaseSheet, back: CaseSheet) -> CaseSheet:
        name = front_and_back(front.files(self.folder), back.files(self.folder)).sheet
        return CaseSheet(name, front.pack, front.sides + back.sides)

    def _replace(self, old: Sequence[CaseSheet], new: Iterable[CaseSheet]) -> None:
        at = min(map(self.sheets.index, old), default=0)
        self.sheets[at:] = [*new, *(sheet for sheet in self.sheets[at:] if sheet not in old)]
