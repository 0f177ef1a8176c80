"""A case in one file for the other party: report, record, exhibits, and what the LR needs."""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from itertools import count
from pathlib import Path, PureWindowsPath
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

from paperstruct.casework.calibration.case_reference import SEED
from paperstruct.casework.calibration.population import Collection, choose
from paperstruct.casework.calibration.samples import keeps_small_samples
from paperstruct.casework.records import bag, withholding
from paperstruct.casework.records.inputs import Inputs, exhibits, find_inputs, scans
from paperstruct.casework.records.record import load_record, reading, stamp_of
from paperstruct.casework.records.replay import BUNDLED_RECORD, replay
from paperstruct.database import Database, StoredSide
from paperstruct.database.extract import write_extract
from paperstruct.display import Shown
from paperstruct.errors import RecordError, ScanError, SettingsError, some_of
from paperstruct.features.signature import MAX_SMALL_MM2
from paperstruct.hashing import file_sha256
from paperstruct.names import name_key, portable
from paperstruct.output import Output, check_output, explained, write_outputs
from paperstruct.progress import Progress, silent
from paperstruct.scoring.methods import BUILT_IN, MethodLike
from paperstruct.scoring.published.as_printed import AS_PRINTED


@dataclass(frozen=True)
class Bundle(Shown, shows="file scans reference_sheets reproduced"):
    """A bundle that was written. If its replay did not reproduce it, `not_reproduced` says why."""

    file: Path
    sha256: str
    size_bytes: int
    scans: int  # files of the exhibits
    reference_sheets: int
    reference_scans: int  # files, from which small samples are cut
    names_kept: bool
    not_reproduced: tuple[str, ...]

    @property
    def reproduced(self) -> bool:
        return not self.not_reproduced

    def describe(self) -> dict[str, Any]:
        return asdict(self) | {"file": str(self.file), "reproduced": self.reproduced}


def bundle(
    record: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    database: str | os.PathLike[str] | None = None,
    keep_names: bool = False,
    methods: Sequence[MethodLike] = (),
    overwrite: bool = False,
    progress: Progress = silent,
) -> Bundle:
    """Pack a case into one ZIP file that replays alone, and replay it to be sure.

    Parameters
    ----------
    record, out
        The JSON file beside a report, and the file to write.
    database
        Where the record's database lies now, if it has moved.
    keep_names
        Whether the reference sheets keep their sources, names and labels. By default they are
        numbered.
    methods
        Any of your own that the record was made with. Without them the bundle is not replayed.
    overwrite
        Whether an earlier bundle may be replaced.
    progress
        Is given a line of text at each step.

    Returns
    -------
    Bundle
    """
    path, target = Path(record), Path(out)
    check_output(target, bag.BUNDLE, overwrite=overwrite)
    document, not_reproduced = load_record(path), list[str]()
    with reading(path), TemporaryDirectory(prefix="paperstruct-") as temporary:
        progress("gathering the case")
        contents = _Contents(Path(temporary), keep_names)
        with explained(contents.folder):
            contents.gather(document, path, None if database is None else Path(database))
        own = [name for name in stamp_of(document).methods if name not in BUILT_IN]

        def fill(stream: BinaryIO) -> None:
            progress("packing the bundle")
            bag.write_bag(stream, contents.files)
            stream.flush()
            if own and not methods:
                not_reproduced.append(f"method {own[0]} was not given with --method")
            else:
                not_reproduced.extend(_checked(Path(stream.name), path, methods, progress))

        if target.exists() and not target.is_file():
            raise SettingsError(f"cannot be bundled into {target}, which is no file; name one")
        write_outputs(Output(target, bag.BUNDLE, fill), overwrite=overwrite)
    return Bundle(
        target,
        file_sha256(target),
        target.stat().st_size,
        sum(name.startswith("exhibits/") for name in contents.files),
        contents.reference_sheets,
        sum(name.startswith("scans/") for name in contents.files),
        keep_names,
        tuple(not_reproduced),
    )


def _checked(
    draft: Path, record: Path, methods: Sequence[MethodLike], progress: Progress
) -> Sequence[str]:
    """Replay the draft. Return the changes of method, and refuse any other difference."""
    found = replay(draft, methods=methods, progress=progress)
    if faults := found.changed_inputs or (not found.changed_method and found.differences):
        raise RecordError(
            f"{record}: its bundle would not reproduce it ({some_of(faults, 3)}); see replay, and"
            " make the report again"
        )
    return found.changed_method


@dataclass
class _Contents:
    """The files of a bundle, by their names in it. Those that are made for it lie in `folder`."""

    folder: Path
    keep_names: bool
    files: dict[str, Path] = field(default_factory=dict)
    reference_sheets: int = 0
    _names: dict[Path, str] = field(default_factory=dict)
    _taken: set[str] = field(default_factory=set)
    _folders: dict[Path, int] = field(default_factory=dict)

    def gather(self, record: dict[str, Any], path: Path, database: Path | None) -> None:
        then, report = record["result"], _report_of(record, path)
        if "bundled" in record:
            raise SettingsError("is from a bundle; pass that on as it is")
        basis = then.get("collection") or then.get("calibration") or {}
        clean = withholding.without_folders(_paths(record, basis))
        inputs = find_inputs(record, path, database)
        if inputs.changed:
            raise SettingsError(
                f"cannot be bundled: {some_of(inputs.changed)}; restore these files"
            )

        shown = {key: basis[key] for key in ("digest", "sha256") if key in basis}  # by the report
        record |= {"folder": "", "bundled": {"record_sha256": file_sha256(path), **shown}}
        for side in scans(then):
            side["file"] = self._add("exhibits", Path(side["file"]), read=bool(side["sha256"]))
        packed = withholding.withheld(record, clean, keep_names=self.keep_names)
        if then.get("collection"):
            packed["result"]["collection"] |= self._add_collection(record, inputs)
            if "options" in then:  # a study, whose bundle holds only the sources that it drew
                packed["result"]["options"]["max_sources"] = packed["result"]["drawn_from"] = None
        elif basis:
            calibration = json.loads(Path(basis["file"]).read_text("utf-8-sig"))
            text = json.dumps(withholding.calibration_without_names(calibration))
            sha256 = file_sha256(self._write("calibration.json", text))
            packed["result"]["calibration"] |= {"file": "calibration.json", "sha256": sha256}
        self._write("report.html", clean(report))
        self._write(BUNDLED_RECORD, json.dumps(packed, indent=1, allow_nan=False) + "\n")
        size = sum(file.stat().st_size for file in self.files.values())
        if size > bag.MAX_BYTES:
            raise SettingsError(
                f"would make a bundle of {size:,} bytes, and the limit is {bag.MAX_BYTES:,};"
                " split the case"
            )

    def _write(self, name: str, text: str) -> Path:
        self.files[name] = self.folder / name
        self.files[name].write_bytes(text.encode())
        return self.files[name]

    def _add(self, kind: str, file: Path, *, read: bool = True, called: str = "") -> str:
        """Name a scan. The files of one folder stay together, unless their names would clash."""
        if file not in self._names:
            first = self._folders.setdefault(file.parent, len(self._folders) + 1)
            base = portable(called or PureWindowsPath(file.name).name)
            names = (f"{kind}/{number}/{base}" for number in count(first))
            self._names[file] = next(name for name in names if name_key(name) not in self._taken)
            self._taken.add(name_key(self._names[file]))
            if read:
                self.files[self._names[file]] = file
        return self._names[file]

    def _add_collection(self, record: Mapping[str, Any], inputs: Inputs) -> dict[str, str]:
        """Add the reference sheets that took part, and return what the record must say of them."""
        assert inputs.database
        file, files = self.folder / "collection.db", dict[StoredSide, Path]()
        with Database(inputs.database, revision=inputs.revision) as database:
            collection = _taking_part(record["result"], database)
            sides = [side for entry in collection.entries for side in entry.sides]
            for side in sides if _reads_scans(record, collection) else ():
                with suppress(ScanError):  # as perhaps for the case; the replay will tell
                    scan = database.find_scan(side).file
                    name = self._add("scans", scan, called=side.sha256[:16] + scan.suffix)
                    files[side] = Path("data", name)
            names = withholding.namings(collection, keep=self.keep_names)
            write_extract(database, file, names, files)
        self.files[file.name], self.reference_sheets = file, len(names)
        with Database(file) as extract:
            return {"file": file.name, "digest": extract.digest()}


def _paths(record: Mapping[str, Any], basis: Mapping[str, Any]) -> list[str]:
    """List the files that a record speaks of. The reason why one failed starts with its path."""
    named = *scans(record["result"]), basis, basis.get("collection", {})
    failed = (file["reason"].partition(": ")[0] for file in record["result"].get("failed", ()))
    return [f"{record['folder']}/.json", *(entry.get("file") or "" for entry in named), *failed]


def _report_of(record: Mapping[str, Any], path: Path) -> str:
    for report in filter(Path.is_file, map(path.with_suffix, (".html", ".htm", ".HTML", ".HTM"))):
        if record["made"] in (text := report.read_bytes().decode()):
            return text
    raise SettingsError(f"its report is not beside it; restore {path.with_suffix('.html').name}")


def _taking_part(result: Mapping[str, Any], database: Database) -> Collection:
    taken, column = result["collection"], result["collection"]["source_column"]
    if study := result.get("options"):
        return choose(database, column, study["max_sources"], study["seed"])
    left_out = {*taken["exclude"], *(own["source"] for own in taken["own_paper"])}
    return choose(database, column, taken["drawn_sources"], SEED).without(left_out)


def _reads_scans(record: Mapping[str, Any], collection: Collection) -> bool:
    """Whether the work reads the collection's scans, for small samples or uncleaned ones."""
    result = record["result"]
    if "options" in result:
        study = result["options"]
        return bool(study["sizes_mm"]) or any(name in AS_PRINTED for name in study["methods"])
    areas = (fmean(s.get("area_mm2", MAX_SMALL_MM2) for s in i["sides"]) for i in exhibits(result))
    kept = keeps_small_samples(collection, BUILT_IN.get(result["method"]))
    return min(areas) < MAX_SMALL_MM2 and not kept
