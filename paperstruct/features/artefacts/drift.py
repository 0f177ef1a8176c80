"""Tell print from marks by how far their waves drift, which needs no overtones and no colour.

Paper dries unevenly, so a fabric's marks stray from an even grid by some hundredths of a
millimetre. Print comes after the drying, and keeps step however faint or blurred it is.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from paperstruct.arrays import Floats
from paperstruct.features.artefacts.phase_coherence import Waves
from paperstruct.features.spectrum.power import BLOCK_MM


class _Drift(NamedTuple):
    """How the drift of a pattern varies from sheet to sheet: log-normally."""

    median_mm: float
    sd: float  # of its logarithm


# These hold for whole blocks; half the width drifts half as far.
_MARKS = _Drift(0.03, 0.7)  # chosen: archive paper drifts 0.038 mm, and modern paper half as far
_PRINT = _Drift(0.002, 0.6)  # chosen: as the lines of squared paper do
_WAVES_SD = 0.5  # chosen: of the logarithm, between the waves of one pattern on one sheet

_DRIFTS_MM = np.geomspace(1e-4, 1, 47)  # derived: both spreads, in steps well under `_WAVES_SD`
_SHARES = (np.arange(10) + 0.5) / 10  # derived: of a side's waves that are print; any is as likely


def chances_of_print(waves: Waves) -> tuple[float, Floats]:
    """The log of the likelihood ratio that some waves are print, and each one's chance if so.

    The waves are judged together. One sheet's marks drift alike, so those that are plainly marks
    say how far the others should, and many steady waves make the next one likelier to be print.
    """
    likelihoods = _likelihoods(waves)
    (prints, as_print), (sheets, as_mark) = (_by_sheet(likelihoods, d) for d in (_PRINT, _MARKS))
    shares = _SHARES[:, None, None, None]
    printed = shares * as_print[:, None]
    either = printed + (1 - shares) * as_mark  # [share, the print's drift, the marks', wave]
    with_print = np.log(either).sum(axis=-1) + np.log(prints[:, None] * sheets / len(_SHARES))
    without = np.log(as_mark).sum(axis=-1) + np.log(sheets)
    chances = np.tensordot(_softmax(with_print), printed / either, axes=3)
    return float(np.logaddexp.reduce(with_print.ravel()) - np.logaddexp.reduce(without)), chances


def coherence_log_lr(waves: Waves) -> Floats:
    """For each wave taken alone, the log of the likelihood ratio of print to a mark."""
    likelihoods = _likelihoods(waves)
    as_print, as_mark = (np.matmul(*_by_sheet(likelihoods, d)) for d in (_PRINT, _MARKS))
    return np.asarray(np.log(as_print / as_mark))


def _likelihoods(waves: Waves) -> Floats:
    """As [wave, drift], each wave's up to a factor. The scatter of its phase is a chi-square."""
    radians = 2 * np.pi * abs(waves.at)[:, None] * _DRIFTS_MM * (waves.size_mm / BLOCK_MM)
    # Of a normal phase, sinh of the variance is the mean squared sine over the squared mean cosine.
    expected = np.sinh(np.minimum(radians**2, 50)) + waves.noise[:, None]
    logs = -waves.freedom / 2 * (waves.scatter[:, None] / expected + np.log(expected))
    return _softmax(logs, axis=1)


def _softmax(logs: Floats, axis: int | None = None) -> Floats:
    """As SciPy's, whose import takes longer than five signatures."""
    shares = np.exp(logs - logs.max(axis, keepdims=True))
    return np.asarray(shares / shares.sum(axis, keepdims=True))


def _by_sheet(likelihoods: Floats, drift: _Drift) -> tuple[Floats, Floats]:
    """The chances of a sheet's possible drifts, and the likelihoods as [that drift, wave]."""
    chances, spreads = _sheets(drift)
    return chances, spreads @ likelihoods.T + 1e-300


@cache
def _sheets(drift: _Drift) -> tuple[Floats, Floats]:
    """The chances of a sheet's possible drifts, and for each those of its waves' drifts."""
    deviations = np.arange(-4, 4.1, _WAVES_SD / drift.sd)[:, None]
    apart = np.log(_DRIFTS_MM / drift.median_mm) - drift.sd * deviations
    spreads = _softmax(-0.5 * (apart / _WAVES_SD) ** 2, axis=1)
    return _softmax(-0.5 * deviations.ravel() ** 2), spreads
