"""The published features against their literal forms, and peaks against planted waves."""

import math

import numpy as np
import pytest
from paper import DPI, eight_bits, front, millimetres, signature_of

from paperstruct.errors import ScanError, SettingsError, UnusableScanError
from paperstruct.features import Region, Settings, make_signature
from paperstruct.features.published import literal_steps, peak_pattern
from paperstruct.features.spectrum.power import RADIUS, SIZE, PowerSum
from paperstruct.scan import MM_PER_INCH, scan_from_array
from paperstruct.simulate import make_stock

PUBLISHED = Settings(clean=False)


def correlation(a, b):
    return np.vdot(a, b) / np.linalg.norm(a) / np.linalg.norm(b)


def equation_1(pattern, radii=range(RADIUS + 1)):
    """A Gaussian of width 1 for every pixel, at that pixel's radius."""
    y, x = np.nonzero(pattern)
    radius = np.hypot(y - RADIUS, x - RADIUS)
    return np.array([pattern[y, x] @ np.exp(-((r - radius) ** 2) / 2) for r in radii])


def test_the_spectrum_is_that_of_a_full_float64_transform():
    pixels = front(0, dpi=508).astype(np.float32)
    (power := PowerSum((0.05, 0.05))).add(pixels)
    fast, literal = power.spectrum(), literal_steps.power_spectrum(pixels, 0.05)
    assert np.abs(np.sqrt(fast) - np.sqrt(literal)).max() < 1e-4 * np.sqrt(literal.max())


@pytest.mark.parametrize("dpi", [300, 400, 507.7, 507.999, 508, 509, 600, 720])
def test_a_wave_lies_at_its_frequency_at_any_resolution(dpi):
    pitch_mm, at = MM_PER_INCH / dpi, (4.0, -3.5)
    y, x = np.indices((int(50 / pitch_mm),) * 2) * pitch_mm
    power = PowerSum((pitch_mm, pitch_mm), oversample=2)
    power.add(np.cos(2 * np.pi * (at[0] * x - at[1] * y), dtype=np.float32))
    row, column = 2 * RADIUS + 350, 2 * RADIUS + 400
    around = power.spectrum()[row - 2 : row + 3, column - 2 : column + 3]
    off = [np.average(range(-2, 3), weights=around.sum(axis)) for axis in (0, 1)]
    assert np.abs(off).max() < 0.05


def test_beyond_what_coarse_pixels_hold_the_spectrum_stays_level():
    (power := PowerSum((0.1, 0.125))).add(front(0)[:400, :500].astype(np.float32))
    spectrum = power.spectrum()
    assert (spectrum[:80] == spectrum[80]).all()
    assert (spectrum[:, -30:] == spectrum[:, -31, None]).all()
    assert spectrum[80, -31] > 0


@pytest.mark.parametrize(
    ("dpi", "size_mm", "least"), [(508, 50, 0.999), (2540, 50, 0.97), (600, 20, 0.8)]
)
def test_the_fast_peak_pattern_follows_scikit_image(dpi, size_mm, least):
    pixels = front(0, dpi=dpi, size_mm=size_mm)
    literal = literal_steps.peak_pattern(pixels, MM_PER_INCH / dpi)
    assert correlation(signature_of(pixels, dpi, PUBLISHED).pattern, literal) > least


def test_equation_1_by_hand():
    image = np.zeros((SIZE, SIZE), np.float32)
    image[RADIUS + 3, RADIUS + 4] = 2  # radius 5
    image[RADIUS, RADIUS - 7] = 1  # radius 7
    for profile in (peak_pattern.radial_profile(image), equation_1(image)):
        expected = [2 + math.exp(-2), 3 * math.exp(-0.5), 2 * math.exp(-2) + 1]
        assert profile[5:8] == pytest.approx(expected, rel=1e-5)


def test_the_fast_profile_follows_equation_1():
    peaks = peak_pattern.above_threshold(signature_of(front(0)).pattern, Settings())
    literal = equation_1(peaks)
    assert np.abs(peak_pattern.radial_profile(peaks) - literal).max() < 0.01 * literal.max()


def test_a_profile_of_3000_samples_follows_equation_1():
    pattern = signature_of(front(0), settings=PUBLISHED).pattern
    literal = equation_1(pattern, np.linspace(0, RADIUS, 3000)[::107])
    found = peak_pattern.radial_profile(pattern, 3000)
    assert len(found) == 3000 and np.abs(found[::107] - literal).max() < 0.01 * literal.max()


@pytest.mark.parametrize("size_mm", [(10, 10), (12, 70), (50, 50), (110, 64)])
def test_a_planted_wave_is_found_in_any_rectangle(size_mm):
    paper = front(0, strength=0, size_mm=size_mm)
    y, x = millimetres(paper)
    wave = np.cos(2 * np.pi * (1.7 * x - 1.1 * y))  # y runs down the image, and fy up
    peak = signature_of(eight_bits(paper + 2 * wave)).peaks[0]
    assert peak.cause in ("paper", "tint")  # the latter where its perfect step can be measured
    assert peak.wavelength_mm == pytest.approx(1 / math.hypot(1.7, 1.1), rel=0.005)
    assert peak.angle_deg == pytest.approx(math.degrees(math.atan2(1.1, 1.7)), abs=0.3)


def test_unequal_pitches_give_the_same_frequencies():
    pixels = front(0, dpi=600)
    halved = eight_bits(pixels[:-1].reshape(-1, 2, pixels.shape[1]).mean(axis=1))
    square, oblong = signature_of(pixels, 600).peaks[0], signature_of(halved, (600, 300)).peaks[0]
    assert (oblong.fx, oblong.fy) == pytest.approx((square.fx, square.fy), abs=0.003)


def test_firm_peaks_are_the_fabrics_waves():
    waves = np.concatenate([fabric.frequencies for fabric in make_stock(3)])
    peaks = signature_of(front(3, angle_deg=20, stretch=0)).peaks
    found = np.array([p.fx + 1j * p.fy for p in peaks if p.cause == "paper" and p.firmness > 8])
    planted = np.concatenate([waves, -waves]) * np.exp(1j * np.radians(20))
    assert len(found) >= 6
    assert np.abs(found[:, None] - planted).min(axis=1).max() < 0.015


def test_signatures_repeat_to_the_last_bit():
    a, b = signature_of(front(1)), signature_of(front(1))
    for part in ("marks", "ceiling", "polar", "profile", "half_pattern"):
        assert getattr(a, part).tobytes() == getattr(b, part).tobytes()


def test_a_region_picks_its_paper():
    both = np.hstack([front(1, size_mm=30), front(2, size_mm=30)])
    width_mm = front(1, size_mm=30).shape[1] * MM_PER_INCH / DPI
    right = signature_of(both, region=Region(width_mm, 0, width_mm, width_mm))
    assert right.peaks[0] == signature_of(front(2, size_mm=30)).peaks[0]


@pytest.mark.parametrize(
    ("region", "cause"), [(Region(20, 0, 20, 20), "runs past"), (Region(0, 0, 5, 20), "under 10")]
)
def test_a_bad_region_is_refused(region, cause):
    with pytest.raises(ScanError, match=cause):
        signature_of(front(1, size_mm=30), region=region)


def test_settings_out_of_range_are_refused():
    with pytest.raises(SettingsError, match="tophat_radius"):
        Settings(dilation_radius=5, tophat_radius=5)
    with pytest.raises(SettingsError, match="region"):
        Region(0, 0, math.nan, 10)


@pytest.mark.parametrize("seed", range(24))
def test_odd_pictures_give_a_finite_signature(seed):
    """Specks, slivers, ramps and pure waves, on any ground."""
    rng = np.random.default_rng(seed)
    shape = rng.integers(120, 400, 2)
    y, x = np.indices(shape)
    grounds = (
        128 + 0 * x,
        20 + x / 2,
        128 + 100 * np.sin(x / rng.uniform(0.5, 9)),
        60 + x % 7 * y % 9,
    )
    pixels = grounds[seed % 4].astype(float)
    height, width = np.minimum(2 ** rng.uniform(3.5, 8, 2), shape).astype(int)
    pixels[:height, -width:] = front(0)[:height, :width]
    settings = Settings(clean=seed % 3 > 0)
    try:
        signature = signature_of(eight_bits(pixels), settings=settings)
    except UnusableScanError as error:  # paper on a ground of waves can pass for two papers
        assert "more than one paper" in str(error)
        whole = Region(0, 0, *shape[::-1] * MM_PER_INCH / DPI)
        signature = signature_of(eight_bits(pixels), settings=settings, region=whole)
    parts = signature.marks.view(np.float32), signature.polar, signature.profile
    assert all(np.isfinite(part).all() for part in parts)
    assert 0 <= signature.quality.area_mm2 <= shape.prod() * (MM_PER_INCH / DPI) ** 2 * 1.001


def test_the_scan_is_left_as_it_was():
    scan = scan_from_array(front(1), dpi=DPI)
    before = scan.pixels.copy()
    make_signature(scan), make_signature(scan, PUBLISHED)
    assert np.array_equal(scan.pixels, before)
