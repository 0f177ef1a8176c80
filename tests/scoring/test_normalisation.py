"""The score in the light of a collection: typicality, and the peaks of an instrument."""

import csv
import json

import numpy as np
import pytest
from paper import DPI, eight_bits, front, sheet_of, simulated, wandering

import paperstruct
from paperstruct.database import write_scores
from paperstruct.errors import CalibrationError
from paperstruct.features.signature import MARK
from paperstruct.scoring import METHODS, Stack, score_matrix
from paperstruct.scoring.normalisation import normaliser
from paperstruct.scoring.normalisation.case_scores import CaseScores
from paperstruct.scoring.normalisation.instrument_peaks import PixelPeaks
from paperstruct.simulate import write_scan

pytestmark = pytest.mark.usefixtures("quick_signatures")

PEAKS = METHODS["peaks"]
SOURCES = 9


def sparse(stock, sheet=0, **options):
    return simulated(stock, sheet, sides=1, paper="sparse", **options)


def through_camera(stock, sheet):
    """With three oblique peaks of its own, which wander a little from scan to scan."""
    paper, rng = front(stock, sheet, paper="sparse"), np.random.default_rng([stock, sheet])
    y, x = wandering(paper)  # steady ones would be doubted without a collection
    places = np.array([(1.4, 2.1), (-2.7, 0.8), (3.3, 1.1)]) + rng.normal(0, 0.01, (3, 2))
    paper = paper + rng.random(paper.shape)  # or rounding adds harmonics
    return eight_bits(paper + sum(0.6 * np.cos(2 * np.pi * (u * x + v * y)) for u, v in places))


def scored(sheets, sources):
    plain = score_matrix(sheets)
    return plain, normaliser(PEAKS, Stack.of(sheets, PEAKS.part), sources).among(plain)


@pytest.fixture(scope="module")
def filmed():
    return [sheet_of(through_camera(n // 2, n % 2)) for n in range(2 * SOURCES)]


def test_an_instruments_peaks_count_for_nothing(filmed):
    sources = np.arange(len(filmed)) // 2
    i, j = np.triu_indices(len(filmed), 1)
    same = sources[i] == sources[j]
    plain, corrected = (scores[i, j] for scores in scored(filmed, sources))
    without = scored([sparse(n // 2, n % 2) for n in range(len(filmed))], sources)[1][i, j]
    assert np.median(abs(plain - without)[~same]) > 2
    assert corrected[same] == pytest.approx(without[same], abs=1.5)
    assert corrected[~same].max() < without[~same].max() + 1


def test_a_pairs_own_sources_never_inform_it(filmed):
    sources = list(np.arange(len(filmed)) // 2)
    whole = scored(filmed, sources)[1]
    alone = scored([filmed[0], filmed[2], *filmed[4:]], [0, 1, *sources[4:]])[1]
    assert alone[0, 1] == pytest.approx(whole[0, 2], abs=1e-9)
    more = scored([*filmed, *filmed[:2] * 3], [*sources, *[0] * 6])[1]
    assert more[0, 1] == pytest.approx(whole[0, 1], abs=1e-9)
    reference = Stack.of(filmed[4:], PEAKS.part)
    case = [filmed[0], filmed[2]]
    found = CaseScores(reference, sources[4:]).score(*case, score_matrix(case)[0, 1])
    assert found == pytest.approx(whole[0, 2], abs=1e-9)


def test_pairs_within_a_collection_score_as_those_of_samples_against_it(filmed):
    # With five filmed sources, what a sheet drops depends on the other's source.
    sheets = [*filmed[:9], sparse(4, 1), sparse(30), sparse(30, 1)]
    stack, sources = Stack.of(sheets, PEAKS.part), np.arange(len(sheets)) // 2
    plain, within = scored(sheets, sources)
    against = normaliser(PEAKS, stack, sources).against(stack, sources, plain, plain)
    pairs = np.triu_indices(len(sheets), 1)
    assert within[pairs] == pytest.approx(against[pairs], abs=1e-9)


def test_a_common_pattern_counts_for_less_than_a_rare_one():
    pair = [sparse(0), sparse(0, 1)]
    rare = [sparse(stock) for stock in range(1, 9)]
    common = [*rare[:4], *(sparse(stock, like=0) for stock in range(20, 24))]
    sources = ["own", "own", *"abcdefgh"]
    assert scored(pair + common, sources)[1][0, 1] < scored(pair + rare, sources)[1][0, 1] - 0.5


def test_a_small_collection_falls_back_to_the_plain_score():
    sheets = [sparse(0, sheet, angle_deg=25 * sheet) for sheet in range(6)]
    shifts = []
    for count in range(2, len(sheets) + 1):
        plain, corrected = scored(sheets[:count], ["own", "own", *"abcd"][:count])
        shifts.append(plain[0, 1] - corrected[0, 1])
    assert shifts[0] == 0 and shifts[1] < 1
    assert (np.diff(shifts) > 0).all() and (np.diff(shifts) < 1.5).all()


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    root = tmp_path_factory.mktemp("camera")
    for stock, sheet in np.ndindex(SOURCES + 1, 2):
        folder = "case" if stock == SOURCES else f"scans/stock{stock}"
        write_scan(root / folder / f"sheet{sheet}.tif", through_camera(stock, sheet), DPI)
    paperstruct.add_scans(root / "lab.db", root / "scans", workers=1)
    paperstruct.calibrate_database(root / "lab.db", root / "lab.json")
    return root


def test_a_calibration_carries_its_collection_and_rests_on_the_collection_score(lab):
    case = lab / "case/sheet0.tif", lab / "case/sheet1.tif"
    paperstruct.add_scans(lab / "all.db", [lab / "scans", lab / "case"], workers=1)
    write_scores(lab / "all.db", lab / "all.csv")
    (lab / "lab.db").unlink()
    result = paperstruct.compare(*case, calibration=lab / "lab.json")
    with (lab / "all.csv").open(encoding="utf-8-sig") as file:
        (row,) = (r for r in csv.DictReader(file) if r["source_a"] == r["source_b"] == "case")
    assert float(row["score"]) == pytest.approx(result.score) != result.collection_score
    assert float(row["collection_score"]) == pytest.approx(result.collection_score)
    assert result.log10_lr == result.calibration.calibration.apply(result.collection_score) > 0
    assert paperstruct.compare(*case).collection_score is None


def test_a_calibration_whose_collection_is_damaged_is_refused(lab, tmp_path):
    document = json.loads((lab / "lab.json").read_text())
    stored = document["provenance"]["case"]
    stored["reference"][0] = stored["reference"][0][:4000] + stored["reference"][0][4004:]
    (damaged := tmp_path / "damaged.json").write_text(json.dumps(document))
    with pytest.raises(CalibrationError, match="damaged"):
        paperstruct.compare(lab / "case/sheet0.tif", lab / "case/sheet1.tif", calibration=damaged)


def test_marks_that_meet_by_chance_among_many_turned_sheets_are_kept():
    """Sixty sources of five sheets, each side with 30 marks at random and one of a camera."""
    rng, marks, sources = (
        np.random.default_rng(0),
        np.zeros((300, 2, 31), MARK),
        np.arange(300) // 5,
    )
    at = rng.uniform(1, 5, marks.shape) * np.exp(1j * rng.uniform(0, np.pi, marks.shape))
    at[..., 0] = 1.4 + 2.1j + rng.normal(0, 0.01, (300, 2))
    marks["fx"], marks["fy"], marks["firmness"], marks["sd"] = at.real, at.imag, 5, 0.01
    peaks = PixelPeaks.of(marks, sources, 60)
    flags = np.array([peaks.flags(marks[row], sources[row])[-1] for row in range(0, 300, 5)])
    assert flags[..., 0].all()
    assert flags[abs(at[::5] - at[0, 0, 0]) > 0.2].mean() < 0.005
