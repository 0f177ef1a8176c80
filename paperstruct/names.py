"""Names that users give, in the one spelling in which they are stored and looked up."""

import re
import unicodedata
from collections.abc import Iterable

# What some system forbids in a file's name, or reads otherwise. A BagIt manifest would escape %.
_UNPORTABLE = re.compile(
    r"""(?ix) [\x00-\x1f"%*/:<>?\\|] | [\ .]\Z | \A\Z
    | \A(?=(con|conin\$|conout\$|prn|aux|nul|(com|lpt)[\d¹²³])\ *(\.|\Z))"""
)
_MAX_NAME_CHARS = 60  # most systems allow 255 bytes, and a letter can take four


def normal_text(name: str) -> str:
    """Return valid Unicode in NFC, with a file name's non-UTF-8 bytes escaped."""
    return unicodedata.normalize("NFC", name.encode(errors="backslashreplace").decode())


def spaced(name: str) -> str:
    """Return `normal_text` without the doubled, outer or no-break spaces that nobody sees."""
    return " ".join(normal_text(name).split())


def portable(name: str) -> str:
    """Return a like name that every system allows for a file. A long one loses its start."""
    return _UNPORTABLE.sub("_", normal_text(name)[-_MAX_NAME_CHARS:])


def is_portable(name: str) -> bool:
    return not _UNPORTABLE.search(name)


def name_key(name: str) -> str:
    """Return a key that is equal for names that differ only in case."""
    return normal_text(name).casefold()


def respelled(names: Iterable[str]) -> tuple[str, str] | None:
    """Return the first name that differs only in case or spacing from an earlier one, and that.

    `Pack A` and `pack a` would count as two sources, and no figure of a study would show it.
    """
    first: dict[str, str] = {}
    for name in dict.fromkeys(names):
        earlier = first.setdefault(name_key(spaced(name)), name)
        if earlier != name:
            return name, earlier
    return None
