"""What the verbs that write a report share: their options, the writing and the printing."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from paperstruct.cli import options, output
from paperstruct.cli.options import PATH
from paperstruct.report.text import Account

if TYPE_CHECKING:
    from paperstruct.casework.records.record import Reportable


@dataclass(frozen=True)
class Reporter:
    path: Path | None
    case: str
    notes: tuple[str, ...]
    overwrite: bool

    def write(self, result: "Reportable") -> dict[str, Path | None]:
        """Write the report, if one was asked for, and say where."""
        if self.path is None:
            return {"report": None, "record": None}
        from paperstruct.report.html import write_report

        record = write_report(
            result, self.path, case=self.case, notes=self.notes, overwrite=self.overwrite
        )
        output.warn(f"Wrote {self.path} and its record {record}")
        return {"report": self.path, "record": record}

    def tell(self, result: "Reportable", account: Account, **words: object) -> None:
        """Write any report, and print the result. Its JSON gets these `words` too."""
        verbose = output.asked_for("--verbose")
        more = ["", *account.details] if verbose else ["--verbose gives the details."]
        output.tell([*account.finding, *more], result, **words, **self.write(result))


def report_options(function: Callable[..., None]) -> Callable[..., None]:
    """Give the verb a `reporter`, whose place is checked before any work is done."""

    @click.option(
        "--report", type=PATH, metavar="FILE", help="Write an HTML report and its record."
    )
    @click.option("--case", default="", metavar="ID", help="The case's identifier, for the report.")
    @click.option("--note", "notes", multiple=True, help="A note for the report. Repeatable.")
    @options.overwrite_option
    @wraps(function)
    def verb(
        report: Path | None, case: str, notes: tuple[str, ...], overwrite: bool, **given: Any
    ) -> None:
        if report is not None:
            from paperstruct.report.html import check_report

            check_report(report, overwrite=overwrite)
        elif case or notes:
            raise click.UsageError("--case and --note need --report")
        function(reporter=Reporter(report, case, notes, overwrite), **given)

    return verb


# What `compare`, `case` and `pages` share.
casework_options = options.together(
    click.option(
        "--database", type=PATH, metavar="DB", help="Calibrate on this collection, and give LRs."
    ),
    click.option(
        "--exclude", multiple=True, metavar="SOURCE", help="Leave it out of DB. Repeatable."
    ),
    options.source_column_option,
    options.max_sources_option,
    options.verbal_scale_option,
    options.method_option,
    report_options,
    options.duplex_option,
    options.workers_option,
    output.verbose_option,
    output.json_option,
)
