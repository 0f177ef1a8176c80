"""Whatever a method reads, from a database."""

from collections.abc import Sequence

from paperstruct.database.entry import Entry
from paperstruct.database.store import Database
from paperstruct.scoring import Reads, Stack


def load_stack(database: Database, part: Reads, entries: Sequence[Entry]) -> Stack:
    if isinstance(part, tuple):
        return Stack.joined({name: database.stack(name, entries) for name in part})
    if part == "signature":
        return Stack.of([database.sheet(entry) for entry in entries], part)
    return database.stack(part, entries)
