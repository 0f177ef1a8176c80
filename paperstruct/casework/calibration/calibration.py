"""A calibration made from a reference collection, with the conditions that it holds for."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, Any

from paperstruct.casework.audit.findings import AuditSummary, Finding
from paperstruct.casework.calibration.conditions import Conditions
from paperstruct.casework.exhibits.exhibit import Exhibit
from paperstruct.display import Shown
from paperstruct.evidence import Calibration, VerbalScale
from paperstruct.features import RECIPE
from paperstruct.features.identity import SheetIdentity, relations
from paperstruct.features.settings import FIRST_COMPARABLE_RECIPE
from paperstruct.scoring import Method, Stack

if TYPE_CHECKING:
    from paperstruct.scoring.normalisation.case_scores import CaseScores


@dataclass(frozen=True, eq=False)
class ReferenceSheets:
    """What a calibration carries of its collection."""

    identities: Sequence[SheetIdentity]  # by which a case's sheet is known to be one of them
    marks: Stack | None  # of the known samples, if the method normalises its scores
    sources: Sequence[int]  # of each of those

    @cached_property
    def scores(self) -> "CaseScores":
        from paperstruct.scoring.normalisation.case_scores import CaseScores  # loads Numba

        assert self.marks is not None
        return CaseScores(self.marks, self.sources)


@dataclass(frozen=True, eq=False)
class CaseCalibration(Shown, shows="file conditions.method calibration simulated"):
    """A calibration with the conditions that it holds for, and what it was made from."""

    calibration: Calibration
    conditions: Conditions
    collection: dict[str, Any]
    samples: dict[str, Any]
    validation: dict[str, Any]
    verbal_scale: VerbalScale
    same_scores: Sequence[float]
    different_scores: Sequence[float]
    mentions: AuditSummary
    reference: ReferenceSheets
    file: Path | None = None  # None if it was made for a case, and not saved
    sha256: str | None = None

    @property
    def findings(self) -> tuple[Finding, ...]:
        """What was wrong with its collection when it was made."""
        return self.mentions.findings

    @property
    def simulated(self) -> bool:
        return bool(self.collection["simulated"])

    def describe(self) -> dict[str, Any]:
        return {
            "file": self.file and str(self.file.absolute()),
            "sha256": self.sha256,
            "demonstration": self.simulated,
            "conditions": asdict(self.conditions),
            "collection": self.collection,
            "samples": self.samples,
            "calibrator": self.calibration.method,
            "lower_log10_lr": self.calibration.lower_log10_lr,
            "upper_log10_lr": self.calibration.upper_log10_lr,
            "cross_validated": self.validation,
            **self.mentions.describe(),
        }

    def other_signatures(self, items: Sequence[Exhibit]) -> list[str]:
        """Say why these sheets' scores are not of the kind that was calibrated."""
        found = []
        if differences := self.conditions.settings.differences(items[0].sheet.settings):
            found.append(
                f"it was made with other settings ({', '.join(differences)}); compare with those,"
                " or build the database again with these and calibrate"
            )
        recipes = {item.name: min(side.recipe for side in item.sheet.sides) for item in items}
        if older := [name for name in recipes if recipes[name] < FIRST_COMPARABLE_RECIPE]:
            found.append(f"{older[0]} has older signatures; give its scans, or upgrade them")
        if self.simulated and not all(item.sheet.simulated for item in items):
            found.append(
                "it is a demonstration made from simulated scans; calibrate on a collection of"
                " real paper"
            )
        return found

    def other_case(
        self, method: Method, questioned: Exhibit, known: Sequence[Exhibit]
    ) -> list[str]:
        """Say why a calibration that was not made for this case does not hold for it."""
        found = self._other_scores(method) + self.conditions.objections(questioned, known)
        items = [questioned, *known]
        for row, _ in relations([item.identity for item in items], self.reference.identities):
            found.append(
                f"the {'known' if row else 'questioned'} {items[row].scan_name} is part of its"
                " collection; compare with --database, which leaves that source out"
            )
        return found

    def _other_scores(self, method: Method) -> list[str]:
        made, found = self.conditions, []
        if not FIRST_COMPARABLE_RECIPE <= made.recipe <= RECIPE:
            database = PureWindowsPath(self.collection["file"]).name
            remedy = (
                f"run paperstruct upgrade {database}, and then calibrate again"
                if made.recipe < RECIPE
                else "use the release that made it"
            )
            found.append(
                f"it is for signatures of recipe {made.recipe}, and this release makes recipe"
                f" {RECIPE}; {remedy}"
            )
        if not method.is_calibrated_by(made.method, made.method_version):
            made_for = f"method {made.method}"
            if method.name == made.method:
                made_for = f"version {made.method_version} of {made_for}, not {method.version}"
            found.append(f"it is for {made_for}; calibrate with --method {method.option}")
        return found
