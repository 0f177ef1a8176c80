"""What a comparison, a case and a page check share: how they are done, and what they keep."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from itertools import islice
from typing import Any

from paperstruct.casework.calibration.case_reference import CaseReference, Population
from paperstruct.casework.exhibits.exhibit import Exhibit
from paperstruct.casework.exhibits.reading import Listing, Remarks, load_exhibits
from paperstruct.casework.likelihood_ratio import Weighing
from paperstruct.casework.versions import MethodVersions
from paperstruct.database.database import opened
from paperstruct.features import DEFAULT_SETTINGS, Region, Settings
from paperstruct.pools import Executor
from paperstruct.scoring import Method
from paperstruct.scoring.peaks import compile_meanwhile


class Procedure:
    """How exhibits are read, scored and weighed. A wrong database is refused at once."""

    def __init__(
        self,
        method: Method,
        settings: Settings | None,
        population: Population | None,
        executor: Executor,
    ) -> None:
        self.method, self.population, self.executor = method, population, executor
        usual = population.settings() if population else DEFAULT_SETTINGS
        self.settings = settings or usual

    def read(self, *parties: tuple[Listing, Region | None]) -> tuple[list[list[Exhibit]], Remarks]:
        """Read several listings side by side. A bad sheet fails alone."""
        compile_meanwhile(self.method, self.executor.progress)
        pages = [(page, region) for listing, region in parties for page in listing.pages]
        read = iter(load_exhibits(pages, self.settings, self.executor))
        each = [listing.paired(list(islice(read, len(listing.pages)))) for listing, _ in parties]
        return [sheets for sheets, _ in each], sum((remarks for _, remarks in each), Remarks())

    @contextmanager
    def reference(self, exhibits: Sequence[Exhibit]) -> Iterator[CaseReference | None]:
        if self.population is None:
            yield None
            return
        with opened(self.population.database) as database:
            yield CaseReference(database, self.population, exhibits, self.method, self.executor)


@dataclass(frozen=True, eq=False)
class Examination(ABC):
    scorer: Method
    settings: Settings
    remarks: Remarks
    collection: dict[str, Any] | None  # what was taken of the database, if one was given

    @property
    @abstractmethod
    def exhibits(self) -> tuple[Exhibit, ...]: ...

    @property
    @abstractmethod
    def weighings(self) -> list[tuple[str, Weighing]]:
        """Each with the name of what was weighed."""

    @property
    def method(self) -> str:
        return self.scorer.name

    @property
    def simulated(self) -> bool:
        saved = (w.calibration.collection for _, w in self.weighings if w.calibration)
        calibrated = any(taken["simulated"] for taken in (self.collection, *saved) if taken)
        return calibrated or any(exhibit.simulated for exhibit in self.exhibits)

    def describe(self) -> dict[str, Any]:
        return {
            "method": self.method,
            "demonstration": self.simulated,
            **self.remarks.describe(),
            "collection": self.collection,
            "settings": asdict(self.settings),
            "made_with": asdict(MethodVersions.of(self.scorer)),
        }
