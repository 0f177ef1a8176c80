"""The quick forms of general steps, against their obvious forms."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from scipy import ndimage

from paperstruct import filters
from paperstruct.features.artefacts import text_lines
from paperstruct.features.artefacts.harmonics import spanned
from paperstruct.features.spectrum.power import BinSum
from paperstruct.scan import scan_from_array


@pytest.fixture(params=[True, False], ids=["with IPP if there is any", "without IPP"])
def either_opencv(request):
    before = cv2.ipp.useIPP()
    cv2.ipp.setUseIPP(before and request.param)
    yield
    cv2.ipp.setUseIPP(before)


# These leave batches of one line, and transforms of odd lengths.
@pytest.mark.parametrize(
    ("shape", "lengths"), [((129, 128), (128, 135)), ((257, 70), (75, 540)), ((1, 9), (16, 8))]
)
def test_summed_power_is_that_of_numpys_transform(shape, lengths, either_opencv):
    blocks = np.random.default_rng(0).random((2, *shape), np.float32)
    (nx, ny), expected = lengths, 0
    total = BinSum(lengths, (nx // 2 + 1, ny // 2 + 1))
    for block in blocks:
        total.add(block)
        expected += abs(np.fft.rfft2(block.astype(float) - block.mean(), (ny, nx))) ** 2
    expected = expected[np.arange(-(ny // 2), ny // 2 + 1)]
    assert np.abs(total.right_half() - expected).max() < 1e-5 * expected.max()


@pytest.mark.parametrize("sigma", [0.7, 2.5, 12])
def test_a_blur_is_a_mirrored_gaussian(sigma, either_opencv):
    image = np.random.default_rng(0).random((60, 45), np.float32)
    expected = ndimage.gaussian_filter(image, sigma, mode="mirror", radius=round(3 * sigma))
    assert np.allclose(filters.blurred(image, sigma), expected, atol=1e-5)


def test_local_maxima_are_those_of_a_dilation():
    image = np.random.default_rng(0).random((40, 31), np.float32)
    expected = np.nonzero((image == ndimage.maximum_filter(image, 5)) & (image > 0.97))
    assert np.array_equal(filters.local_maxima(image, image > 0.97, 2), expected)


def test_a_combs_mean_is_that_of_the_sorted_teeth_but_the_last_two():
    for teeth in (4, 8):
        heights = np.random.default_rng(0).integers(0, 9, (teeth, 300)).astype(np.float32)
        expected = np.sort(heights, axis=0)[:-2].mean(axis=0)
        assert np.allclose(text_lines._mean_of_lower(heights), expected)


def test_dilated_rows_are_those_of_a_dilation():
    image = np.random.default_rng(0).random((40, 31), np.float32)
    rows = np.array([39, 20, 1, 0])
    for size in (3, 5, 9):
        disk = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (size, size))
        expected = cv2.dilate(image, disk)[rows]
        assert np.array_equal(filters.dilated_rows(image, disk, rows), expected)


def test_half_floats_round_as_numpy_does():
    values = np.random.default_rng(0).normal(0, 0.001, (9, 50, 2)).astype(np.float32)
    assert np.array_equal(filters.half_floats(values), values.astype(np.float16))


@pytest.mark.parametrize(("count", "ways"), [(12, 1), (40, 2)])
def test_spanned_finds_what_trying_every_pair_does(count, ways):
    rng = np.random.default_rng(0)
    seeds, at = (rng.uniform(-2.5, 2.5, (n, 2)) @ (1, 1j) for n in (count, 300))
    i, j = np.triu_indices(count)
    spans = np.concatenate([seeds[i] + seeds[j], seeds[i] - seeds[j]])
    expected = (abs(at[:, None] - np.append(spans, -spans)) <= 0.1).sum(axis=1) >= ways
    aliased = at + 20 - 25j
    assert 0 < expected.sum() < len(at)
    assert np.array_equal(
        spanned(aliased, 0.1, seeds, SimpleNamespace(pitch_mm=(0.05, 0.04))), expected
    )


def test_a_scan_does_not_change_with_the_array_that_it_was_made_from():
    pixels = np.random.default_rng(0).integers(50, 200, (150, 150, 3), np.uint8)
    red, scan = pixels[..., 0].copy(), scan_from_array(pixels, dpi=300)
    pixels[:] = 0
    assert np.array_equal(scan.colours[0], red)
