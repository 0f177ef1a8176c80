"""The library's messages as a page shows them: without options, commands or this folder's path."""

import os
import re

from paperstruct.report.text.escaping import printable
from paperstruct.workbench.folder import Folder

_IN_PLACE_OF = {
    r" with --dpi or a manifest's dpi column": "",
    r"give its --dpi": "give its resolution",
    r"point to one with --region": "draw a region on one",
    r" with \(1\) --region .*? draws them": "",
    r"a table: a manifest .*": "tables are read only by the add command",
    # What is left is a remedy that only the command line has.
    r"[;,] [^;]*?(?<!\S)(--[a-z]|paperstruct [a-z])[^;]*": "",
    r"\. To renew them: .*": ".",
}


def plain(folder: Folder, message: str) -> str:
    text = printable(str(message).replace(f"{folder.root}{os.sep}", ""))
    for pattern, words in _IN_PLACE_OF.items():
        text = re.sub(pattern, words, text)
    return text


def sentence(folder: Folder, message: str) -> str:
    """Return `plain`, with a capital and a full stop. A file's name keeps its case."""
    text = plain(folder, message).removesuffix(".")
    return f"{text[0].upper() + text[1:] if re.match('[a-z]+ ', text) else text}."
