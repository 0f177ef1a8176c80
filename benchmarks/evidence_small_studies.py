"""Simulate small studies: is cross-validated Cllr honest, and do the 95% intervals hold?

The truth for Cllr is the fitted calibration's cost on 50,000 new sources. The truth for an LR is
the model's own, held within the calibration's bounds; it is known for the Gaussian scores.
An LR is overstated when its whole interval supports a proposition more than the truth does.
"""

import argparse

import numpy as np
from numpy.typing import NDArray

from paperstruct import evidence

Array = NDArray[np.float64]
#: How far apart the Gaussian classes lie, or None for log-normal same-source scores.
SHAPES = {"Gaussian, 2 SD apart": 2.0, "Gaussian, 5 SD apart": 5.0, "long same-source tail": None}


def same_source_scores(z: Array, gap: float | None) -> Array:
    return 2 + np.exp(3 + 1.25 * z) if gap is None else gap + z


def study(sources: int, items: int, gap: float | None, seed: int) -> tuple[float, ...]:
    rng = np.random.default_rng(seed)
    pairs = evidence.all_pairs(np.repeat(np.arange(sources), items))
    (a, b), same = pairs.sources, pairs.same_source
    # Half of a score's variance is shared by all pairs of the same two sources.
    z = (rng.normal(size=(sources, sources))[a, b] + rng.normal(size=len(a))) / np.sqrt(2)
    scores = np.where(same, same_source_scores(z, gap), z)

    lrs = evidence.cross_validate(scores, same, sources=pairs.sources)
    measured = evidence.assess(lrs, same, sources=pairs.sources, are_log10_lrs=True)
    options = {"resamples": 0} if gap is None else {}
    calibration = evidence.fit_calibration(scores, same, sources=pairs.sources, **options)

    new, new_same = rng.normal(size=100_000), np.arange(100_000) % 2 == 0
    new_scores = np.where(new_same, same_source_scores(new, gap), new)
    truth = evidence.cllr(calibration.apply(new_scores), new_same)
    low, high = measured.intervals["cllr"]
    lr_covered = overstated = np.nan
    if gap is not None:
        true_log10_lrs = np.array([-1.0, -0.5, 0.0, 0.5, 1.0, 1.5])
        lower, upper = calibration.interval(true_log10_lrs * np.log(10) / gap + gap / 2)
        held = np.clip(true_log10_lrs, calibration.lower_log10_lr, calibration.upper_log10_lr)
        lr_covered = np.mean((lower <= held) & (held <= upper))
        overstated = np.mean((lower > np.maximum(held, 0)) | (upper < np.minimum(held, 0)))
    largest_lr = 10**calibration.upper_log10_lr
    return measured.cllr, truth, truth > high, truth < low, lr_covered, overstated, largest_lr


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=60)
    studies = parser.parse_args().studies
    print(f"{'':30} CV Cllr  true  above  below  LR held  overstated  largest LR")
    for sources, items in ((12, 2), (30, 3)):
        for name, gap in SHAPES.items():
            runs = np.array([study(sources, items, gap, seed) for seed in range(studies)])
            measured, truth, above, below, held, overstated, _ = runs.mean(axis=0)
            print(
                f"{sources} x {items}, {name:22} {measured:.3f}    {truth:.3f} {above:4.0%}"
                f"   {below:4.0%}   {held:4.0%}     {overstated:4.0%}"
                f"        {runs[:, -1].max():.0f}",
                flush=True,
            )
