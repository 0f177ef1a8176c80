"""What every method offers, and what it returns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from paperstruct.display import Brief
from paperstruct.features import Sheet

Part = Literal["marks", "ceiling", "tint", "polar", "profile", "sample_marks", "sample_ceiling"]
Reads = Part | tuple[Part, ...] | Literal["signature"]  # one array, several, or all that is kept
Scores = NDArray[np.floating]
Oriented = TypeVar("Oriented", float, Scores)

PEAK_PARTS: Reads = ("marks", "ceiling", "tint")


@dataclass(frozen=True, eq=False)
class Stack(Brief, shows="two_sided"):
    """What a method reads of many sheets, as [sheet, side, ...]. A lone side stands twice.

    Of one part, `data` is that array. Of several it has a field for each, as in `data["marks"]`.
    Of "signature" it holds the `Signature` objects.
    """

    data: NDArray[Any]
    two_sided: NDArray[np.bool_]

    @classmethod
    def of(cls, sheets: Sequence[Sheet], part: Reads) -> "Stack":
        """Stack sheets that have the same settings.

        Parameters
        ----------
        sheets
            In the order of the stack.
        part
            A method's `part`.

        Returns
        -------
        Stack
        """
        if isinstance(part, tuple):
            return cls.joined({name: cls.of(sheets, name) for name in part})
        for sheet in sheets[1:]:
            sheets[0].settings.require_same(sheet.settings, f"{sheets[0].name} and {sheet.name}")
        sides = [[sheet.sides[0], sheet.sides[-1]] for sheet in sheets]
        if part != "signature":
            sides = [[getattr(side, part) for side in both] for both in sides]
        return cls(np.array(sides), np.array([len(sheet.sides) == 2 for sheet in sheets]))

    @classmethod
    def joined(cls, parts: Mapping[str, "Stack"]) -> "Stack":
        """Join stacks of the same sheets into one, with a field for each."""
        columns = [(name, stack.data.dtype, stack.data.shape[2:]) for name, stack in parts.items()]
        two_sided = next(iter(parts.values())).two_sided
        # Zeros, since a calibration stores the padding between the fields too.
        data = np.zeros((len(two_sided), 2), np.dtype(columns, align=True))
        for name, stack in parts.items():
            data[name] = stack.data
        return cls(data, two_sided)

    def __len__(self) -> int:
        return len(self.two_sided)

    def __getitem__(self, rows: slice | NDArray[np.intp]) -> "Stack":
        return Stack(self.data[rows], self.two_sided[rows])


@dataclass(frozen=True)
class PeakPair:
    """A peak as (fx, fy) in cycles/mm in the known side's frame; None where a side lacks it."""

    questioned: tuple[float, float] | None
    known: tuple[float, float] | None
    firm: bool = True  # in each side that has it


@dataclass(frozen=True)
class SideResult(Brief, shows="questioned known score angle_deg agreeing disagreeing unseen"):
    """One questioned side against one known side, each by its index in its sheet.

    The questioned scan lines up with the known one when it is mirrored left to right (if
    `mirrored`) and then turned anticlockwise by `angle_deg`, or by 180 degrees more. Where the
    pattern is `symmetric`, the other way up fits about as well: `mirrored` then only says which of
    the two the angle is for, and nothing about the sheets.
    """

    questioned: int
    known: int
    score: float
    angle_deg: float | None = None
    mirrored: bool | None = None
    stretch_percent: float | None = None  # how much longer the known's pattern is...
    stretch_axis_deg: float | None = None  # ...along this axis of the known scan
    scale_percent: float | None = None  # ...and at right angles to it
    agreeing: tuple[PeakPair, ...] = ()
    disagreeing: tuple[PeakPair, ...] = ()  # firm in one side and absent from the other
    unseen: tuple[PeakPair, ...] = ()  # firm in one side, where the other scan could not show it
    symmetric: bool = False


@dataclass(frozen=True)
class Pairing:
    """One way in which two sheets' sides can correspond. A method need not give `sides`."""

    score: float
    sides: tuple[SideResult, ...]


@dataclass(frozen=True)
class Comparison(Brief, shows="method score lower_is_alike angle_deg"):
    """Two sheets' score, with every pairing of their sides, the best first."""

    method: str
    score: float
    lower_is_alike: bool
    pairings: tuple[Pairing, ...]

    @property
    def best(self) -> SideResult:
        return next(iter(self.pairings[0].sides), SideResult(0, 0, self.score))

    @property
    def angle_deg(self) -> float | None:
        return self.best.angle_deg


@dataclass(frozen=True)
class Shortlist:
    """How a search picks the sheets that are worth a method's full score."""

    part: Reads  # what `rough_scores` reads, which may be less than the method does
    #: From unprepared stacks of one sheet and of many, a value for each of the many. High is alike.
    rough_scores: Callable[[Stack, Stack], Scores]
    share: float  # of the collection is kept,
    least: int  # but no fewer sheets than this,
    per_hit: int  # and so many more for each hit that is asked for
    doublings: int = 0  # at most, each made while some of the best sheets are in its later half

    def length(self, sheets: int, top: int) -> int:
        """Return how many sheets are scored in full.

        Parameters
        ----------
        sheets, top
            The size of the collection, and the number of hits that is asked for.

        Returns
        -------
        int
        """
        return max(self.least, int(self.share * sheets)) + self.per_hit * top


class Method(Brief, shows="name version"):
    """A way from two sheets' signatures to a score that does not depend on their order.

    A subclass defines `scores`, and whatever else differs from these defaults.
    """

    name: str = ""
    #: Changes whenever scores do, for the same signatures. Calibrations and records hold it.
    version: int | str = 1
    part: Reads = "signature"  # what `prepare` is given of each side
    lower_is_alike: bool = False

    scale: str = ""  # how to read a score, in sentences
    score_format: str = ".4g"
    lists_peaks: bool = False  # whether `pairings` gives the peaks that agree and disagree
    link_at: float | None = None  # pages that are more alike than this score are linked

    has_collection_score: bool = False  # then `normalisation` gives it, and LRs rest on it

    shortlist: Shortlist | None = None
    sheets_per_read: int = 64  # that a search holds in memory at once
    sheets_per_call: int = 1  # in `a`, among all pairs: more suit matrix products, but repeat pairs
    bench_sheets: int = 16  # whose pairs are timed: enough that `prepare` is a small part of it

    @property
    def option(self) -> str:
        """What to type after `--method`."""
        return self.name

    def is_same(self, name: str, version: int | str) -> bool:
        """Whether scores that were stored under this name and version are this method's.

        Parameters
        ----------
        name, version
            As a calibration or a record holds them.

        Returns
        -------
        bool
        """
        return (name, version) == (self.name, self.version)

    def is_calibrated_by(self, name: str, version: int | str) -> bool:
        """Whether a calibration that was made for this name and version holds for this method.

        Parameters
        ----------
        name, version
            As the calibration holds them.

        Returns
        -------
        bool
        """
        return self.is_same(name, version)

    def similarity(self, scores: Oriented) -> Oriented:
        """Return scores with the sign that makes a higher one more alike."""
        return -scores if self.lower_is_alike else scores

    def prepare(self, stack: Stack) -> Stack:
        """Put a stack in the form that `scores` takes. Do it once for many calls."""
        return stack

    def scores(self, a: Stack, b: Stack) -> Scores:
        """Score every sheet of one stack against every sheet of another.

        Parameters
        ----------
        a, b
            From `prepare`.

        Returns
        -------
        numpy.ndarray
            As [a, b].
        """
        raise NotImplementedError("a method needs scores(a, b)")

    def scores_within(self, stack: Stack, skip: int) -> Scores:
        """Score a stack's own pairs.

        Parameters
        ----------
        stack, skip
            From `prepare`, and how far above the diagonal the wanted cells start.

        Returns
        -------
        numpy.ndarray
            As [sheet, sheet]. Its other cells mean nothing.
        """
        scores = np.full((len(stack),) * 2, np.nan)
        for start in range(0, len(stack) - skip, self.sheets_per_call):
            rows = slice(start, min(start + self.sheets_per_call, len(stack) - skip))
            scores[rows, start + skip :] = self.scores(stack[rows], stack[start + skip :])
        return scores

    def pairings(self, questioned: Sheet, known: Sheet) -> list[Pairing]:
        """Compare one pair in detail.

        Parameters
        ----------
        questioned, known
            The two sheets.

        Returns
        -------
        list of Pairing
            The best has the score that `scores` gives.
        """
        stack = self.prepare(Stack.of([questioned, known], self.part))
        return [Pairing(float(self.scores(stack[:1], stack[1:])[0, 0]), ())]

    def chance_level(self, sources: int) -> float | None:
        """Return a score that the best of so many unrelated sources seldom passes, if known."""
        return None


CORRELATION = "A correlation from 0 to 1. Higher is more alike, and unrelated sheets score above 0."
DISTANCE = "A distance. Lower is more alike."


def side_pairings(questioned: int, known: int) -> list[list[tuple[int, int]]]:
    """List the ways in which sides can correspond, given two sheets' numbers of sides.

    Two and two correspond straight or crossed. A lone side may be either of the other's.
    """
    if questioned == known == 2:
        return [[(0, 0), (1, 1)], [(0, 1), (1, 0)]]
    return [[(q, k)] for q in range(questioned) for k in range(known)]
