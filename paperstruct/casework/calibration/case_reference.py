"""A database as one case's reference collection, and the calibrations that it gives."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache, cached_property
from os import PathLike
from typing import Any

from paperstruct.casework.calibration.cache import Cache
from paperstruct.casework.calibration.calibration import CaseCalibration
from paperstruct.casework.calibration.file import fit_as_json, fit_from_json, read_verbal_scale
from paperstruct.casework.calibration.fit import fitted_on, reference_sheets
from paperstruct.casework.calibration.population import MAX_SHEETS, Collection, choose, source_of
from paperstruct.casework.calibration.samples import Cut, Samples, take_samples
from paperstruct.casework.calibration.trials import Scored, score_samples
from paperstruct.casework.exhibits.exhibit import Exhibit
from paperstruct.database.database import Database, DatabaseLike, opened
from paperstruct.errors import DatabaseError, EvidenceError, ScanError, SettingsError, some_of
from paperstruct.evidence import MIN_SOURCES, VerbalScale
from paperstruct.features import Settings, Sheet
from paperstruct.features.identity import relations
from paperstruct.features.signature import SAMPLE_MM
from paperstruct.names import normal_text
from paperstruct.pools import Executor
from paperstruct.scoring import DEFAULT_METHOD, METHODS, Method

_DRAWN_SHEETS = 500  # of a collection that is too large for a study: a minute's work
SEED = 0

GivenScale = VerbalScale | str | PathLike[str] | None


@dataclass(frozen=True)
class Population:
    """The part of a database that stands for other sources."""

    database: DatabaseLike
    exclude: tuple[str, ...] = ()
    source_column: str = "source"
    max_sources: int | None = None
    verbal_scale: VerbalScale | None = None
    reuse: bool = True  # the work of earlier cases

    @classmethod
    def of(
        cls,
        database: DatabaseLike | None,
        exclude: str | Sequence[str],
        source_column: str,
        max_sources: int | None,
        verbal_scale: GivenScale,
    ) -> "Population | None":
        names = tuple(map(normal_text, (exclude,) if isinstance(exclude, str) else exclude))
        if isinstance(verbal_scale, str | PathLike):
            verbal_scale = read_verbal_scale(verbal_scale)
        if database is not None:
            return cls(database, names, source_column, max_sources, verbal_scale)
        if names or source_column != "source" or max_sources or verbal_scale:
            raise SettingsError(
                "--exclude, --source-column, --max-sources and --verbal-scale need --database"
            )
        return None

    def settings(self) -> Settings:
        """Return the database's, or refuse it if it lacks a source that is to be excluded."""
        with opened(self.database) as database:
            sources = {source_of(entry, self.source_column) for entry in database.entries()}
            if unknown := [name for name in self.exclude if name not in sources]:
                raise DatabaseError(
                    f"{database.path}: has no {self.source_column} {unknown[0]!r} to exclude;"
                    f" choose from {some_of(sorted(sources))}"
                )
            return database.settings


class CaseReference:
    """The collection of one case. None of the case's `items` has a source in it."""

    def __init__(
        self,
        database: Database,
        population: Population,
        items: Sequence[Exhibit],
        method: Method,
        executor: Executor,
    ) -> None:
        executor.progress("looking for the case's own paper in the collection")
        self._population, self._method, self._executor = population, method, executor
        self._cache = Cache(database.path if population.reuse else None)
        self._drawn = _drawn(database, population)
        whole = choose(database, population.source_column, self._drawn, SEED, kept=self._cache)
        self._own = _own_paper(whole, items)
        self.collection = whole.without({*population.exclude, *(own[-1] for own in self._own)})
        self._facts = self.collection.describe()
        self._samples, self._scored = cache(self._take), cache(self._score)
        self._calibration, self.whole_sheet = cache(self._calibrate), cache(self._read)
        self._reference = cache(
            lambda cut: reference_sheets(self.collection, self._samples(cut), method)
        )

    def describe(self) -> dict[str, Any]:
        scale = self._population.verbal_scale
        return self._facts | {
            "exclude": self._population.exclude,
            "max_sources": self._population.max_sources,
            "drawn_sources": self._drawn,
            "verbal_scale": scale and asdict(scale),
            "own_paper": [{"case": a, "sheet": b, "source": c} for a, b, c in self._own],
        }

    @property
    def stored(self) -> Samples:
        """The sheets as they are stored."""
        return self._samples(Cut())

    def calibration(self, questioned: Sheet, known: Sequence[Sheet]) -> CaseCalibration:
        """Calibrate for a sheet against one stock, or raise `EvidenceError` with the remedy."""
        try:
            return self._calibration(self._cut_for([questioned]), self._cut_for(known), len(known))
        except EvidenceError as error:  # without the folder, so that a record can move
            path = self.collection.database.path
            raise EvidenceError(str(error).replace(str(path), path.name)) from error

    def _cut_for(self, party: Sequence[Sheet]) -> Cut:
        """Take no more of the reference sheets than the poorest of these offers."""
        one_face = any(sheet.faces == 1 for sheet in party)
        splits = any(len(entry.sides) == 2 for entry in self.collection.entries)
        small = any(sheet.small for sheet in party) and not self._is_small
        return Cut(1 if one_face and splits else None, SAMPLE_MM if small else None)

    @cached_property
    def _is_small(self) -> bool:
        return 2 * sum(sheet.small for sheet in self.stored.sheets) > len(self.stored.sheets)

    def _take(self, cut: Cut) -> Samples:
        try:
            return take_samples(self.collection, cut, self._executor, self._method)
        except ScanError as error:
            raise EvidenceError(
                f"a sheet of the case is under 3 cm, and {self.collection.database.path} keeps no"
                f" samples as small for method {self._method.name}, nor has all their scans; use"
                f" method {DEFAULT_METHOD} with a collection that was built or upgraded by this"
                " release"
            ) from error

    def _score(self, questioned: Cut, known: Cut, method: Method) -> Scored:
        samples = self._samples(questioned), self._samples(known)
        with self.collection.refusing():
            return score_samples(self.collection, *samples, method, self._executor, self._cache)

    def _calibrate(self, questioned: Cut, known: Cut, known_sheets: int) -> CaseCalibration:
        collection, method, given = self.collection, self._method, self._samples(known)
        if known_sheets > (most := collection.most_known_sheets(given.rows)):
            return self._calibration(questioned, known, most)
        reference = self._reference(known)
        kept = self._cache if method.name in METHODS else Cache()
        sheets = self._facts["digest"], [entry.name for entry in collection.entries]
        key = sheets, collection.sources, vars(method).get("model"), method.name, method.version
        if stored := kept.get((key, questioned, known, known_sheets)):
            made = fit_from_json(stored["fit"].tobytes().decode(), reference)
        else:
            scored = self._scored(questioned, known, method)
            self._executor.progress("fitting and cross-validating the calibration")
            audit = self._scored(Cut(), Cut(), METHODS[DEFAULT_METHOD]).audit
            made = fitted_on(collection, scored, known_sheets, audit, reference, SEED)
            kept.put((key, questioned, known, known_sheets), fit=fit_as_json(made).encode())
        scale = self._population.verbal_scale or made.verbal_scale
        return replace(made, collection=self._facts, verbal_scale=scale)  # it may have moved

    def _read(self, row: int) -> Sheet:
        return self.collection.database.sheet(self.collection.entries[row])


def _drawn(database: Database, population: Population) -> int | None:
    """Return how many sources are drawn at random, if not all can take part."""
    entries = database.entries()
    if population.max_sources or len(entries) <= MAX_SHEETS:
        return population.max_sources
    sources = {source_of(entry, population.source_column) for entry in entries}
    return max(2 * MIN_SOURCES, len(sources) * _DRAWN_SHEETS // len(entries))


def _own_paper(collection: Collection, items: Sequence[Exhibit]) -> list[tuple[str, str, str]]:
    """List each case sheet that is in the collection, with its name and its source there."""
    entries = [*collection.entries, *(repeat.entry for repeat in collection.repeats)]
    pairs = relations([item.identity for item in items], collection.identities)
    column = collection.source_column
    return sorted(
        {(items[i].name, entries[j].name, source_of(entries[j], column)) for i, j in pairs}
    )
