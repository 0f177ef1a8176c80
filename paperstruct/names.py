"""Names that users give, in the one spelling in which they are stored and looked up."""

import unicodedata


def normal_text(name: str) -> str:
    """Valid Unicode in one spelling. Bytes of a file name that are not UTF-8 are spelled out."""
    return unicodedata.normalize("NFC", name.encode(errors="backslashreplace").decode())


def name_key(name: str) -> str:
    """Equal for names that differ only in case."""
    return normal_text(name).casefold()
