"""A likelihood ratio in words: its propositions, its bound, its interval and its verbal band."""

from typing import TYPE_CHECKING, Any

from paperstruct.report.wording import collection_name, ratio

if TYPE_CHECKING:
    from paperstruct.casework.weighing import LikelihoodRatio

HEADER = "likelihood ratio", "interval", "in words"


def source_word(collection: dict[str, Any] | None) -> str:
    """What the laboratory's "same source" means, such as "mill"."""
    return str(collection["source_column"]).replace("_", " ") if collection else "source"


def propositions(sheet: str, others: str, collection: dict[str, Any]) -> list[str]:
    source = source_word(collection)
    return [
        f"H1: {sheet} has the same {source} as {others}.",
        f"H2: it has another {source}, from the population that the collection represents.",
    ]


def headline(lr: "LikelihoodRatio", collection: dict[str, Any]) -> str:
    source = source_word(collection)
    meaning = {"H1": f" (the same {source})", "H2": f" (another {source})"}
    way = favoured(lr.verbal, lr.log10_lr)
    return (
        f"Likelihood ratio {_figure(lr)}: {_support(lr.verbal, lr.log10_lr)}"
        f"{meaning.get(way, ' proposition')}."
    )


def explanation(lr: "LikelihoodRatio", collection: dict[str, Any], stocks: int) -> list[str]:
    """What the figure says, and how far it can be trusted."""
    first, second = ("H1", "H2") if lr.log10_lr >= 0 else ("H2", "H1")
    times = ratio(abs(lr.log10_lr))
    likelier = f"{times} times more probable if {first} than if {second}"
    if times == "1.0":
        likelier = "as probable if H1 as if H2"
    lines = [
        f"A score like this is {'counted as' if lr.at_bound else 'about'} {likelier}, given"
        f" reference collection {collection_name(collection)}."
    ]
    if lr.at_bound:
        what = "That figure is a" if stocks == 1 else "The stock that counts most is at a"
        lines.append(
            f"{what} bound, not an estimate: the score points further, but this collection can"
            f" support nothing stronger. {larger_collection(lr)}".strip()
        )
    elif lr.in_gap:
        lines.append("No reference pair scored like this, so the figure rests on the fitted curve.")
    return [*lines, f"{_interval_sentence(lr)} {_bands_sentence(lr)}".strip()]


def larger_collection(lr: "LikelihoodRatio") -> str:
    """The size of collection that could pass the bound, if that is known."""
    if (needed := lr.larger_collection) is None:
        return ""
    kind = "sources" if needed.log10_lr > 0 else "sources with two or more sheets each"
    return (
        f"A figure beyond {ratio(needed.log10_lr)} would take a collection of at least"
        f" {needed.sources:,} {kind}; this one has {needed.sources_now:,}."
    )


def cells(lr: "LikelihoodRatio | None") -> tuple[str, str, str]:
    """For a table, under `HEADER`."""
    if lr is None:
        return "-", "-", "no likelihood ratio"
    low, high = (
        ratio(end) + " (cut off)" * is_open
        for end, is_open in zip(lr.interval, lr.open_ends, strict=True)
    )
    interval = "at the bound" if _all_at_bound(lr) else f"{low} to {high}"
    words, (weakest, strongest) = _support(lr.verbal, lr.log10_lr), _end_bands(lr)
    if weakest != strongest:
        words += f" (interval: {weakest} to {strongest})"
    return _figure(lr), interval, words


def _figure(lr: "LikelihoodRatio") -> str:
    return ratio(lr.log10_lr) + " (a bound)" * lr.at_bound


def _all_at_bound(lr: "LikelihoodRatio") -> bool:
    return lr.at_bound and ratio(lr.interval[0]) == ratio(lr.interval[1])


def _interval_sentence(lr: "LikelihoodRatio") -> str:
    if _all_at_bound(lr):
        return f"The whole {lr.interval_name} lies at the bound or beyond it."
    low, high = map(ratio, lr.interval)
    cut = "where the collection's bound cuts it off"
    reach = {
        (False, False): f"{low} to {high}",
        (False, True): f"{low} up to {high}, {cut}",
        (True, False): f"{high} down to {low}, {cut}",
        (True, True): f"{low} to {high}, and the collection's bounds cut it off at both ends",
    }[lr.open_ends]
    return f"The {lr.interval_name} runs from {reach}."


def _bands_sentence(lr: "LikelihoodRatio") -> str:
    low, high = _end_bands(lr)
    start, end = (high, low) if lr.open_ends == (True, False) else (low, high)
    return f"It spans more than one verbal band, from {start} to {end}." * (low != high)


def _end_bands(lr: "LikelihoodRatio") -> tuple[str, str]:
    low, high = map(_support, lr.verbal_interval, lr.interval)
    return low, high


def _support(label: str, log10_lr: float) -> str:
    return f"{label} for {favoured(label, log10_lr)}"


def favoured(label: str, log10_lr: float) -> str:
    if ratio(abs(log10_lr)) == "1.0" or label == "no support":
        return "either"
    return "H1" if log10_lr > 0 else "H2"
