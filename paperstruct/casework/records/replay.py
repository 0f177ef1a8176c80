"""A record's work done again, and what has changed since: a file, the method, or a value."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from paperstruct.casework.records import bag
from paperstruct.casework.records.inputs import Inputs, find_inputs
from paperstruct.casework.records.record import VERSION, load_record, reading, stamp_of, versions
from paperstruct.casework.records.rework import Rework, recorded_methods
from paperstruct.casework.records.today import Today, with_todays_collection
from paperstruct.casework.versions import MethodVersions
from paperstruct.database import Database
from paperstruct.display import Shown
from paperstruct.errors import MethodError, PaperstructError, SettingsError
from paperstruct.progress import Progress, silent
from paperstruct.scoring import Method, MethodLike, get_method
from paperstruct.version import __version__

BUNDLED_RECORD = "record.json"

# Processors and systems round float32 differently. This is far below the figures that are reported.
_TOLERANCE = 1e-4
# A time is never the same twice. The others are inputs, which are checked apart or simply given.
_NOT_COMPARED = frozenset(
    {"seconds_per_pair", "digest", "revision", "exclude", "file", "made_with"}
)
# Sentences, which another release or a bundle may word otherwise. They must be there, or absent.
_PROSE = frozenset({"no_lr_because", "problems", "reason"})


@dataclass(frozen=True)
class Replay(Shown, shows="kind reproduced changed_inputs changed_method differences"):
    """What a replay found. If there are `changed_inputs`, nothing was recomputed."""

    kind: str
    made_by: str  # the release that wrote the record
    checked_files: int
    changed_inputs: tuple[str, ...]
    changed_method: tuple[str, ...]  # the signatures' recipe, a method's version, an upgrade
    other_versions: tuple[str, ...]
    differences: tuple[str, ...] = ()
    not_repeated: str | None = None  # why the changed method cannot do the recorded work
    today: Today | None = None  # if it was asked for. It has no bearing on `reproduced`

    @property
    def reproduced(self) -> bool:
        return not (self.changed_inputs or self.changed_method or self.differences)

    def describe(self) -> dict[str, Any]:
        return {"reproduced": self.reproduced, **asdict(self)}


def replay(
    path: str | os.PathLike[str],
    *,
    database: str | os.PathLike[str] | None = None,
    today: bool = False,
    methods: Sequence[MethodLike] = (),
    progress: Progress = silent,
) -> Replay:
    """Check a record's hashes, do its work again, and list whatever comes out differently.

    The work is done with the collection as it then stood, and with no score that was kept.

    Parameters
    ----------
    path
        A bundle, or a record: the JSON file beside a report. The files that a record names are
        sought where they were, and else where they would be had they moved with it.
    database
        Where a record's database lies now. For a bundle, the one that `today` uses.
    today
        Whether to find also what the collection gives as it stands now.
    methods
        Any of your own that it was made with. A record never says what is imported.
    progress
        Is given a line of text at each step.

    Returns
    -------
    Replay
        `reproduced` says whether nothing differs.
    """
    file, given = Path(path), [get_method(method) for method in methods]
    moved = None if database is None else Path(database)
    if not bag.is_zip(file):
        with reading(file):
            return _replay(load_record(file), file, moved, today, given, progress)
    progress("unpacking the bundle")
    with bag.unpacked(file) as (folder, faults), reading(file):
        if faults:
            return Replay("bundle", "", 0, tuple(faults), (), ())
        record = {"bundled": True, **load_record(folder / BUNDLED_RECORD)}  # whatever it says
        return _replay(record, folder / BUNDLED_RECORD, moved, today, given, progress)


def _replay(
    record: Mapping[str, Any],
    path: Path,
    database: Path | None,
    today: bool,
    given: Sequence[Method],
    progress: Progress,
) -> Replay:
    then, stamp = record["result"], stamp_of(record)
    names_database = then.get("collection") and "bundled" not in record
    if not names_database and today != bool(database):
        raise SettingsError("needs no database; to try one, give both --database and --today")
    inputs = find_inputs(record, path, database)
    work = Rework(record["kind"], then, recorded_methods(stamp, given), progress)
    scorers = (get_method(method, then.get("search", "polar")) for method in work.methods)
    found = Replay(
        record["kind"],
        record["versions"]["paperstruct"],
        inputs.checked,
        tuple(inputs.changed),
        (*stamp.changes(MethodVersions.of(*scorers)), *inputs.upgraded),
        tuple(
            f"{name} {record['versions'].get(name)} then, {current} now"
            for name, current in versions().items()
            if record["versions"].get(name) != current
        ),
    )
    if not inputs.changed:
        found = _repeated(found, record, work, inputs)
    if today and not inputs.exhibits_changed and (current := database or inputs.database):
        found = replace(found, today=with_todays_collection(work, inputs, current))
    return found


def _repeated(found: Replay, record: Mapping[str, Any], work: Rework, inputs: Inputs) -> Replay:
    file, exclude = inputs.database, (work.then.get("collection") or {}).get("exclude", ())
    if "bundled" in record:  # whose collection lacks those sources already
        exclude = ()
    try:
        with Database(file, revision=inputs.revision) if file else nullcontext() as database:
            now = work.described(database, exclude)
    except PaperstructError as error:
        if not found.changed_method or isinstance(error, MethodError):
            raise
        return replace(found, not_repeated=str(error))
    same_release = (record["version"], found.made_by) == (VERSION, __version__)
    prose = frozenset() if same_release and "bundled" not in record else _PROSE
    return replace(found, differences=tuple(_differences(work.then, now, "", prose)))


def _differences(then: Any, now: Any, where: str, prose: frozenset[str]) -> Iterator[str]:
    """Yield each value that differs. A key that a release added or renamed is no difference."""
    if isinstance(then, dict) and isinstance(now, dict):
        for key in (key for key in then if key in now and key not in _NOT_COMPARED):
            if key not in prose or bool(then[key]) != bool(now[key]):
                yield from _differences(then[key], now[key], f"{where}.{key}".lstrip("."), prose)
    elif isinstance(then, list) and isinstance(now, list):
        if len(then) != len(now):
            yield f"{where}: {len(then)} entries recorded, {len(now)} now"
        else:
            for index, pair in enumerate(zip(then, now, strict=True)):
                yield from _differences(pair[0], pair[1], f"{where}[{index}]", prose)
    elif isinstance(then, float) and isinstance(now, float):
        if not math.isclose(then, now, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE):
            yield f"{where}: {then:.6g} recorded, {now:.6g} now"
    elif then != now:
        yield f"{where}: {then!r} recorded, {now!r} now"
