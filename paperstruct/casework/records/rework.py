"""A record's work, done again with the collection as it stood or as it stands today."""

import json
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from paperstruct.casework.calibration.case_reference import Population
from paperstruct.casework.calibration.file import load_case_calibration, verbal_scale_from
from paperstruct.casework.case import work_case
from paperstruct.casework.comparison import compare_items
from paperstruct.casework.examination import Procedure
from paperstruct.casework.exhibits.exhibit import Exhibit, described_files
from paperstruct.casework.exhibits.known_source import KnownSource
from paperstruct.casework.exhibits.reading import Remarks, load_exhibits
from paperstruct.casework.pages import check_pages
from paperstruct.casework.records.record import Reportable
from paperstruct.casework.validation import validate
from paperstruct.casework.versions import MethodVersions
from paperstruct.database import Database
from paperstruct.errors import SettingsError
from paperstruct.features import Settings
from paperstruct.pools import Executor
from paperstruct.progress import Progress
from paperstruct.scoring import Method
from paperstruct.scoring.methods import BUILT_IN

# A record may come from outside, so it chooses nothing else, such as a cluster to connect to.
_STUDY_OPTIONS = "sizes_mm", "sides", "source_column", "max_sources", "seed"


@dataclass(frozen=True)
class Rework:
    """The work of a recorded result, whose files have been found. No kept score is used."""

    kind: str
    then: Mapping[str, Any]
    methods: Sequence[Method]
    progress: Progress

    def described(self, database: Database | None, exclude: Sequence[str]) -> dict[str, Any]:
        """Do the work, and return its result as a record would hold it."""
        return dict(json.loads(json.dumps(self._result(database, exclude).describe())))

    def _result(self, database: Database | None, exclude: Sequence[str]) -> Reportable:
        then, method, executor = self.then, self.methods[0], Executor(progress=self.progress)
        if self.kind == "validate" and database:
            options = {name: then["options"][name] for name in _STUDY_OPTIONS}
            return validate(database, methods=self.methods, **options, progress=self.progress)
        settings, remarks = Settings.from_stored(then["settings"]), Remarks.from_described(then)
        asked, given = self._exhibits
        population = self._population(database, exclude) if database else None
        procedure = Procedure(method, settings, population, executor)
        with procedure.reference(asked + given) as reference:
            if self.kind == "case":
                return work_case(asked, given, procedure, remarks, reference)
            if self.kind == "pages":
                link_at = then["join_below" if "join_below" in then else "join_above"]
                return check_pages(asked, link_at, procedure, remarks, reference)
            questioned, *known = (exhibit.require_read() for exhibit in (*asked, *given))
            basis = reference or (
                then["calibration"] and load_case_calibration(then["calibration"]["file"])
            )
            source = KnownSource.of(then.get("known_source", ""), known, method)
            return compare_items(questioned, source, basis, then["search"], remarks)

    @cached_property
    def _exhibits(self) -> tuple[list[Exhibit], list[Exhibit]]:
        """The questioned sheets and the known ones."""
        then, executor = self.then, Executor(progress=self.progress)
        asked = [then["questioned"]] if self.kind == "compare" else then["items"]
        given = [*then.get("known", ()), *then.get("left_out", ())]
        files = list(map(described_files, asked + given))
        read = load_exhibits(files, Settings.from_stored(then["settings"]), executor)
        return read[: len(asked)], read[len(asked) :]

    def _population(self, database: Database, exclude: Sequence[str]) -> Population:
        taken = self.then.get("collection") or {}
        scale = verbal_scale_from(taken["verbal_scale"]) if taken.get("verbal_scale") else None
        column, most = taken.get("source_column", "source"), taken.get("max_sources")
        return Population(database, tuple(exclude), column, most, scale, reuse=False)


def recorded_methods(stamp: MethodVersions, given: Sequence[Method]) -> list[Method]:
    """Return each recorded method under its recorded name, from those built in and those given."""
    methods, used = [], []
    for name, version in stamp.methods.items():
        if name in BUILT_IN:
            methods.append(BUILT_IN[name])
            continue
        same = [method for method in given if method.is_same(name, version)]
        namesakes = same or [method for method in given if method.name == name]
        if not namesakes:
            raise SettingsError(
                f"was made with method {name}, which is not built in, and a name in a record is"
                " never imported; if you have that code and trust it, give it again with --method"
            )
        used.append(namesakes[0])
        methods.append(copy(namesakes[0]))
        methods[-1].name = name
    if unused := [m.name for m in given if m not in used and m.name not in stamp.methods]:
        raise SettingsError(f"was not made with method {unused[0]}; leave out that --method")
    return methods
