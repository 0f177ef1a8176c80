from pathlib import Path
from typing import Any

import click

from paperstruct.cli import options
from paperstruct.cli.output import end_with, status
from paperstruct.cli.reporting import Reporter, casework_options


@click.command("case")
@click.argument("questioned", type=options.PATH)
@click.argument("known", type=options.PATH, nargs=-1, required=True)
@casework_options
@options.party_options
def command(questioned: Path, known: tuple[Path, ...], reporter: Reporter, **given: Any) -> None:
    """Compare every questioned sheet with every known source.

    Each is a folder, a manifest or a multi-page file. KNOWN has a subfolder for each source, or is
    given once for each. An exhibit that cannot be used fails alone, and makes the exit code 1.

    Example: paperstruct case letters/ packs/ --database reference.db --report case.html
    """
    from paperstruct.casework.case import compare_case
    from paperstruct.report.text import cases

    with status() as progress:
        result = compare_case(questioned, known, progress=progress, **given)
    account = cases.account(result)
    reporter.tell(
        result, account, notes=[*account.problems, *cases.cautions(result), *cases.notes(result)]
    )
    end_with(account.problems, failed=not result.complete)
