"""What an audit says of each fault, and the command that mends it."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from itertools import chain, count
from pathlib import Path
from typing import Any, Literal

from paperstruct.casework.audit.instrument import InstrumentPeak
from paperstruct.casework.audit.misfiling import AlikePair, Stray
from paperstruct.database import Entry, StoredSide
from paperstruct.display import Brief
from paperstruct.errors import some_of
from paperstruct.evidence import MIN_SOURCES
from paperstruct.names import name_key
from paperstruct.shell import pasteable

FindingKind = Literal["misfiled", "same-piece", "look-alike", "instrument", "missing-scan"]

_MAX_NAMED_PEAKS = 6  # a line or two; a strong pattern brings dozens of harmonics
_ONCE = "Studies count it once."
_BOTH = "It cannot be of both sources: check which is right."
_CHECK = "Check where the sheet came from before you move it."
_JOIN = (
    "Join them if they are one stock. If they are two, keep both: a calibration must know that such"
    " pairs exist."
)


@dataclass(frozen=True)
class Finding(Brief, shows="kind source sheet other_source"):
    """One fault of a collection. A look-alike has no `sheet`, and an instrument no `source`."""

    kind: FindingKind
    source: str | None
    sheet: str | None
    text: str
    command: tuple[str, ...]  # the remedy, word by word
    other_source: str | None = None  # that it fits, or in which its twin is
    other_sheet: str | None = None
    figures: Mapping[str, Any] = field(default_factory=dict, hash=False)  # those in `text`

    @property
    def remedy(self) -> str:
        """The command, quoted for this system's shell."""
        return pasteable(self.command)

    @property
    def caution(self) -> str:
        """The part of `text` that other findings of this kind share, if any."""
        return next((words for words in (_ONCE, _BOTH, _CHECK, _JOIN) if words in self.text), "")

    def describe(self) -> dict[str, Any]:
        return asdict(self) | {"remedy": self.remedy}


@dataclass(frozen=True)
class AuditSummary(Brief, shows="findings audited"):
    """A study's audit. Without the default method's scores, it finds only repeated pieces."""

    findings: tuple[Finding, ...] = ()
    audited: bool = False  # whether it had those scores

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> "AuditSummary":
        """Restore a summary from what `asdict` gave."""
        findings = (Finding(**{**f, "command": tuple(f["command"])}) for f in stored["findings"])
        return cls(tuple(findings), stored["audited"])

    def describe(self) -> dict[str, Any]:
        """Return plain data, without the remedies: a record must not rest on the path in them."""
        findings = [{k: v for k, v in vars(f).items() if k != "command"} for f in self.findings]
        return {"findings": findings, "audited": self.audited}


class FindingWriter:
    """Words one database's findings, so that their commands work one after another."""

    def __init__(self, database: Path, entries: Sequence[Entry]) -> None:
        self._database = database
        # Each sheet that a study can use, and its source once the sheets so far are set right.
        self._usable = {e: e.source for e in entries if not (e.problems or e.obsolete)}
        self._sheets: defaultdict[str, set[str]] = defaultdict(set)  # the names that are taken
        self._joined: dict[str, str] = {}
        for entry in entries:
            self._sheets[entry.source].add(name_key(entry.sheet))

    def same_piece(self, entry: Entry, twin: Entry) -> Finding:
        self._usable.pop(entry, None)
        caution = _ONCE if entry.source == twin.source else _BOTH
        text = f"{entry.name} is the same piece of paper as {twin.name}. {caution}"
        names, reason = (entry.source, entry.sheet), f"audit: the same piece as {twin.name}"
        command = self._command("remove", *names, reason=reason)
        return Finding("same-piece", *names, text, command, twin.source, twin.sheet)

    def misfiled(self, entry: Entry, other: str, stray: Stray) -> Finding:
        if entry in self._usable:
            self._usable[entry] = other
        text = (
            f"{entry.name} scores {stray.fit_to_other:.1f} against {other}, and"
            f" {stray.fit_to_own:.1f} against the rest of its own source. {_CHECK}"
        )
        names, reason = (entry.source, entry.sheet), f"audit: misfiled in {entry.source}"
        prefix = self._moved(entry.source, [entry.sheet], other)
        command = self._command("relabel", *names, source=other, prefix=prefix, reason=reason)
        figures = {"fit_to_own": stray.fit_to_own, "fit_to_other": stray.fit_to_other}
        return Finding("misfiled", *names, text, command, other, figures=figures)

    def look_alike(self, first: str, second: str, pair: AlikePair) -> Finding | None:
        """Word a pair of look-alike sources. Return None if earlier findings already join them."""
        if self._home(first) == self._home(second):
            return None
        if second in {*self._joined, *self._joined.values()}:
            first, second = second, first  # so that, if it can be, the one that moves is untouched
        home, moved = self._home(first), self._home(second)
        text = (
            f"{second} cannot be told from {first}: their sheets score {pair.between:.1f} against"
            f" each other, where {pair.within:.1f} is expected within a source. {_JOIN}"
        )
        for name in filter(self._joined.__contains__, (first, second)):
            text += f" An earlier remedy puts {name} in {self._home(name)}."
        self._joined[moved] = home
        prefix = self._moved(moved, self._sheets[moved], home)
        reason = f"audit: {second} is of one stock with {first}"
        command = self._command("relabel", moved, source=home, prefix=prefix, reason=reason)
        figures = {"between": pair.between, "within": pair.within}
        return Finding("look-alike", second, None, text, command, first, figures=figures)

    def instrument(self, peaks: Sequence[InstrumentPeak]) -> Finding:
        places = [f"({p.fx:z.2f}, {p.fy:z.2f}) in {p.sources} sources" for p in peaks]
        text = (
            "Unrelated sources have peaks at the same places among the pixels, so a scanner or"
            f" camera made them. In cycles/mm: {some_of(places, _MAX_NAMED_PEAKS)}. They raise the"
            " plain scores of search and compare. Collection scores are without them, and so are"
            " the LRs of a calibration on this collection."
        )
        sheets = Counter(map(self._home, self._usable.values()))
        verb, suffix = "scores", ".scores.csv"  # whose `collection_score` is without them
        if sum(number > 1 for number in sheets.values()) >= MIN_SOURCES:
            verb, suffix = "calibrate", ".calibration.json"
        names = (f"{self._database}{f'.{n}' if n > 1 else ''}{suffix}" for n in count(1))
        command = self._command(verb, out=next(name for name in names if not os.path.lexists(name)))
        figures = {"peaks": [asdict(peak) for peak in peaks]}
        return Finding("instrument", None, None, text, command, figures=figures)

    def missing_scan(self, entry: Entry, side: StoredSide, fault: str) -> Finding:
        """Word a scan that is missing or has changed. No command can bring it back."""
        text, command = f"The {side.file.side} of {entry.name}: {fault}.", self._command("log")
        figures = {"file": str(side.file.file), "page": side.file.page, "sha256": side.sha256}
        return Finding("missing-scan", entry.source, entry.sheet, text, command, figures=figures)

    def _home(self, source: str) -> str:
        return self._home(self._joined[source]) if source in self._joined else source

    def _moved(self, source: str, sheets: Iterable[str], target: str) -> str:
        """Take names for these sheets in `target`, and give the prefix that they need there."""
        taken, stem = self._sheets[target], " ".join(source.split())
        prefixes = chain(["", f"{stem}-"], (f"{stem}-{number}-" for number in count(2)))
        keys = [name_key(sheet) for sheet in sheets]
        prefix = next(p for p in prefixes if taken.isdisjoint(name_key(p + key) for key in keys))
        taken.update(name_key(prefix + key) for key in keys)
        return prefix

    def _command(self, verb: str, *names: str, **options: str) -> tuple[str, ...]:
        words = [word for key, value in options.items() if value for word in (f"--{key}", value)]
        names = (str(self._database), *names)
        if any(name.startswith("-") for name in names):  # or it would be taken for an option
            return "paperstruct", verb, *words, "--", *names
        return "paperstruct", verb, *names, *words
