"""Fusion by the product rule, for evidence that is independent under both propositions.

Scores of the same items rarely are. Fuse those by giving `fit_calibration` a column for each.
"""

import numpy as np
from numpy.typing import ArrayLike

from paperstruct.errors import EvidenceError
from paperstruct.evidence.checks import Floats, as_numbers, first_row
from paperstruct.evidence.cost import LN10


def product_log10_lr(log10_lrs: ArrayLike, *, moderation: ArrayLike = 0.0) -> Floats:
    """The product of the LRs along the last axis, as a log10 LR.

    `moderation`, one constant or one for each input, is added to an input's two likelihoods after
    scaling them to sum to 1. That keeps its LR within (1 + c) / c of 1, so it cannot veto the rest.
    """
    nats = LN10 * as_numbers(log10_lrs, what="log10 LR")
    added = as_numbers(moderation, what="moderation", finite=True)
    if not nats.ndim or not nats.shape[-1]:
        raise EvidenceError("there is nothing to fuse: give the inputs along the last axis")
    if (added < 0).any() or added.shape not in ((), nats.shape[-1:]):
        raise EvidenceError("moderation is a number of 0 or more, or one such for each input")
    with np.errstate(divide="ignore", invalid="ignore"):
        pro, con = (np.logaddexp(-np.logaddexp(0, x), np.log(added)) for x in (-nats, nats))
        fused = (pro - con).sum(axis=-1) / LN10
    if np.isnan(fused).any():
        raise EvidenceError(
            f"two inputs in {first_row(np.isnan(fused))} are certain of opposite things: "
            "moderate them"
        )
    return np.asarray(fused)


def product_rule(posteriors: ArrayLike, *, prior: float, moderation: ArrayLike = 0.0) -> Floats:
    """The fused probability of a proposition, from posteriors that each began at `prior`."""
    given = as_numbers(posteriors, what="posterior")
    if not 0 < prior < 1 or ((given < 0) | (given > 1)).any():
        raise EvidenceError("posteriors must lie in [0, 1], and the prior strictly between")
    prior_log10_odds = np.log10(prior / (1 - prior))
    with np.errstate(divide="ignore"):
        log10_lrs = np.log10(given) - np.log10(1 - given) - prior_log10_odds
    log10_odds = product_log10_lr(log10_lrs, moderation=moderation) + prior_log10_odds
    return np.asarray(np.exp(-np.logaddexp(0, -LN10 * log10_odds)))
