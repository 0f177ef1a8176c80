"""How a result shows itself at a prompt and in a notebook."""

import os

_TEXT_LENGTH = 60  # of one name or path: a few of them still fit in two lines


def brief(result: object, /, **facts: object) -> str:
    """A short repr. The angle brackets say that the result cannot be made again from it."""
    shown = (f"{name}={_short(value)}" for name, value in facts.items())
    return f"<{' '.join([type(result).__name__, *shown])}>"


def _short(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.4g}"
    if isinstance(value, tuple):
        return f"({', '.join(map(_short, value))})"
    if not isinstance(value, str | os.PathLike):
        return repr(value)
    text, half = str(value), _TEXT_LENGTH // 2
    return repr(text if len(text) <= _TEXT_LENGTH else f"{text[:half]}…{text[-half:]}")


class Shown:
    """A result that a notebook shows in the words and tables of its command."""

    def _repr_html_(self) -> str | None:
        # The one import against the flow of data. Only a notebook makes it, and no result needs it.
        from paperstruct.report.notebook import as_html

        return as_html(self)
