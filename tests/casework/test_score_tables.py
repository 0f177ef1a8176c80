"""`evaluate` and `calibrate` on a user's table."""

import hashlib
import json

import numpy as np
import pytest

from paperstruct import evidence as ev
from paperstruct.casework.score_tables.evaluation import calibrate_table, evaluate_table
from paperstruct.errors import EvidenceError
from paperstruct.tables.write import write_csv


@pytest.fixture
def table(tmp_path):
    def write(text):
        (tmp_path / "t.csv").write_text(text)
        return tmp_path / "t.csv"

    return write


def study(folder, column="score", sources=8):
    pairs = ev.all_pairs(np.repeat([f"pack {n}" for n in range(sources)], 2))
    scores = np.random.default_rng(0).normal(3.0 * pairs.same_source)
    values = 10 - scores if column in ("distance", "rms") else scores
    rows = zip(*pairs.sources, pairs.same_source.astype(int), values, strict=True)
    write_csv(folder / f"{column}.csv", ["source_a", "source_b", "same_source", column], rows)
    return folder / f"{column}.csv"


def document(result):
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout, parse_constant=pytest.fail)


def test_scores_get_no_cllr_and_a_word_about_sources(cli, table):
    result = cli("evaluate", table("score,same_source\n1,1\n3,1\n0,0\n1,0\n2,0\n"), "--json")
    got = document(result)
    assert (got["eer"], got["cllr_min"]) == pytest.approx((2 / 7, 0.574716), abs=1e-6)
    assert got["cllr"] is None and got["intervals"] == {}
    assert "taken to be independent" in result.stderr


@pytest.mark.parametrize(
    ("column", "options"),
    [("log10_lr", []), ("score", ["--log10-lr"]), ("LLR", ["--column", "llr", "--log10-lr"])],
)
def test_lrs_get_their_own_measures(cli, table, column, options):
    path = table(f"{column},same_source\n0,1\ninf,1\n-inf,0\n1,0\n")
    got = document(cli("evaluate", path, *options, "--json"))
    assert (got["cllr"], got["rmep"], got["rmed"]) == pytest.approx((1.114858, 0.5, 0), abs=1e-6)
    assert got["elub_lower"] == got["elub_upper"] == 0


PAIRS = [(n % 4 == 0, 3.0 * (n % 4 == 0) - 2.25 + n % 7 / 2) for n in range(40)]
WORDS = ("nontarget", "target")


def lines(header, row):
    return header + "".join(f"{row(n, same, x)}\n" for n, (same, x) in enumerate(PAIRS, 1))


@pytest.mark.parametrize(
    ("header", "row", "options"),
    [
        ('"same_source" "log10_lr"\n', lambda n, s, x: f'"{n}" {str(s).upper()} {x}', []),
        ('"","same.source","log10.lr"\n', lambda n, s, x: f'"{n}",{str(s).upper()},{x}', []),
        ("same_source,log10_lr\n", lambda n, s, x: f"{WORDS[s]},{x}", []),
        ("modelid\ttargettype\tlog10_lr\n", lambda n, s, x: f"m{n}\t{WORDS[s]}\t{x}", []),
        ("", lambda n, s, x: f"{x} {WORDS[s]}", ["--log10-lr"]),
        ("", lambda n, s, x: f"{n} utt{n} {WORDS[s]} {x}", ["--log10-lr"]),
        ("same_source,LR\n", lambda n, s, x: f"{s},{10**x}", []),
        ("same_source,lr,score\n", lambda n, s, x: f"{s},{10**x},1", ["--column", "lr"]),
        ("same_source,lr\n", lambda n, s, x: f"{s},{x}", ["--log10-lr"]),
        ("same_source,ln_lr\n", lambda n, s, x: f"{s},{x * np.log(10)}", []),
        ("same_source,llr\n", lambda n, s, x: f"{s},{x * np.log(10)}", ["--column=llr", "--ln-lr"]),
    ],
)
def test_other_tools_tables_measure_as_the_plain_one(cli, table, header, row, options):
    costs = [[np.log2(1 + 10 ** (-x if s else x)) for s, x in PAIRS if s == c] for c in (0, 1)]
    got = document(cli("evaluate", table(lines(header, row)), *options, "--json"))
    assert (got["same_pairs"], got["different_pairs"]) == (10, 30)
    assert got["cllr"] == pytest.approx(np.mean([np.mean(cost) for cost in costs]))


@pytest.mark.parametrize("column", ["lr", "score", "log10_lr", "ln_lr"])
def test_plain_lrs_do_not_pass_for_logarithms(cli, table, column):
    path = table(lines(f"same_source,{column}\n", lambda n, s, x: f"{s},{10**x}"))
    result = cli("evaluate", path, "--ln-lr" if column == "ln_lr" else "--log10-lr")
    assert result.exit_code == 1 and "look like plain LRs" in result.stderr


def test_logarithms_have_one_base(cli, table):
    path = table("ln_lr,same_source\n1,1\n-1,0\n")
    assert "ln_lr cannot be read as log10_lr" in cli("evaluate", path, "--log10-lr").stderr
    assert cli("evaluate", path, "--log10-lr", "--ln-lr").exit_code == 2


def test_logarithms_that_are_all_too_high_are_measured_with_a_warning(table):
    biased = evaluate_table(table(lines("same_source,log10_lr\n", lambda n, s, x: f"{s},{x + 5}")))
    assert biased.performance.rmep == 1 and "look like plain LRs" in biased.notes[-1]
    neutral = evaluate_table(table(lines("same_source,log10_lr\n", lambda n, s, x: f"{s},0")))
    assert neutral.performance.cllr == pytest.approx(1) and "plain LRs" not in "".join(
        neutral.notes
    )


def test_an_infinite_cllr_is_null_with_the_reason(cli, table):
    got = document(cli("evaluate", table("log10_lr,same_source\n1,1\ninf,0\n"), "--json"))
    assert got["cllr"] is None and "Cllr is infinite" in got["notes"][-1]


def test_sources_bring_intervals_and_cross_validation_for_scores_and_distances(cli, tmp_path):
    by_score = document(cli("evaluate", study(tmp_path), "--json"))
    by_distance = evaluate_table(study(tmp_path, "distance"), intervals=False)
    assert by_score["sources"] == 8
    assert by_score["intervals"]["eer"][0] <= by_score["eer"] < by_score["intervals"]["eer"][1]
    assert by_score["eer"] == by_distance.performance.eer < 0.2
    assert by_score["cross_validated"]["cllr"] == pytest.approx(by_distance.cross_validated.cllr)


def test_three_sources_are_measured_but_not_calibrated(cli, tmp_path):
    path = study(tmp_path, sources=3)
    result = cli("evaluate", path)
    assert result.exit_code == 0 and "EER" in result.stdout and "interval" not in result.stdout
    assert "No intervals: too few sources" in result.stderr
    result = cli("calibrate", path, "--out", tmp_path / "c.json")
    assert result.exit_code == 1 and "score.csv: too few sources" in result.stderr
    assert not (tmp_path / "c.json").exists()


def test_a_distance_under_another_name_is_noticed(cli, tmp_path):
    path, out = study(tmp_path, "rms"), tmp_path / "c.json"
    options = ("--column", "rms", "--no-intervals")
    assert "pass --distance" in cli("evaluate", path, *options).stderr
    assert cli("calibrate", path, *options, "--out", out).exit_code == 1
    assert cli("calibrate", path, *options, "--out", out, "--distance").exit_code == 0
    near, far = ev.load_calibration(out).apply([6, 11])
    assert far < 0 < near


def test_calibrate_writes_what_python_fits_with_its_origin(cli, tmp_path):
    path, out = study(tmp_path), tmp_path / "c.json"
    result = cli("calibrate", path, "--out", out, "--calibrator", "pav")
    assert "95% interval" in result.stdout and "(bound)" in result.stdout
    assert ev.load_calibration(out) == calibrate_table(path, calibrator="pav").calibration
    provenance = json.loads(out.read_text())["provenance"]
    assert provenance["sha256"] == hashlib.sha256(path.read_bytes()).hexdigest()
    assert provenance["cross_validated"]["cllr"] < 1


def test_nothing_is_overwritten_unasked_and_the_table_never(cli, table, tmp_path):
    text = "score,same_source\n2,1\n3,1\n0,0\n1,0\n"
    path, out = table(text), tmp_path / "c.json"
    cli("calibrate", path, "--out", out, "--calibrator", "pav")
    earlier = out.read_text()
    assert "--overwrite" in cli("calibrate", path, "--out", out).stderr
    assert "is no calibration" in cli("calibrate", path, "--out", path, "--overwrite").stderr
    assert (out.read_text(), path.read_text()) == (earlier, text)
    got = document(cli("calibrate", path, "--out", out, "--overwrite", "--json"))
    assert got["upper_log10_lr"] == ev.load_calibration(out).upper_log10_lr


def test_plots(cli, table, tmp_path):
    path, folder = table("log10_lr,same_source\n2,1\n-1,1\n0,0\n-2,0\n"), tmp_path / "a" / "b"
    assert len(document(cli("evaluate", path, "--plots", folder, "--json"))["plots"]) == 6
    assert all(file.read_bytes().startswith(b"\x89PNG") for file in folder.iterdir())
    assert "--overwrite" in cli("evaluate", path, "--plots", folder).stderr
    assert "cannot be written" in cli("evaluate", path, "--plots", path).stderr


def test_self_comparisons_and_weak_pairs_are_counted(table):
    header = "source_a,sheet_a,source_b,sheet_b,same_source,score,comparable\n"
    notes = evaluate_table(table(header + "A,1,A,1,1,9,1\nA,1,B,1,0,2,0\nA,1,A,2,1,5,1\n")).notes
    assert "same sheet on both sides: 1" in notes[0] and "1 of the 3 rows" in notes[1]


def test_a_calibration_of_simulated_scores_says_so_in_its_file(table, tmp_path):
    path = table("score,same_source,simulated\n2,1,1\n3,1,0\n0,0,0\n1,0,0\n")
    calibrate_table(path, out=tmp_path / "c.json")
    assert "Demonstration only: 1 of the 4 rows" in (tmp_path / "c.json").read_text()


SOURCES = "source_a,source_b,same_source,score\nA,A,1,2\n"


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("score,same_source\n1,1\nnan,0\n", [], "row 3: score is 'nan'"),
        ("score,same_source\n1,1\n,0\n", [], "row 3: score is empty"),
        ("score,same_source\n1,1\n2,1\n", [], "no different-source pairs"),
        ("score,same_source\n", [], "no same-source pairs"),
        ("value,same_source\n1,1\n0,0\n", [], "no column score or distance"),
        ("score,same_source\n1,1\n0,0\n", ["--column", "typo"], "no column typo"),
        ("score,same_source\n1,1\n0,0\n", ["--column", "same_source"], "holds the labels"),
        ("score,distance,same_source\n1,0,1\n0,1,0\n", [], "choose one with --column"),
        ("log10_lr,same_source\n1,1\n0,0\n", ["--distance"], "cannot be read as distance"),
        ("lr,same_source\n2,1\n-1,0\n", [], "row 3: lr is negative"),
        ("label,score\n1,1\n0,0\n", [], "no column same_source; if label is 1"),
        ("0.5 0.7 target\n0.1 0.2 nontarget\n", [], "no column same_source"),
        ("source_a,score,same_source\nA,1,1\nA,0,0\n", [], "no column 'source_b'"),
        (SOURCES + "A,,0,1\n", [], "row 3: source_b is empty"),
        (SOURCES + "A,A,0,1\n", [], "row 3: same_source is 0, but the sources are 'A' and 'A'"),
        (SOURCES + "a,B,0,1\n", [], "row 3: the sources 'a' and 'A' differ only in case"),
    ],
)
@pytest.mark.parametrize("verb", ["evaluate", "calibrate"])
def test_a_bad_table_is_refused_with_the_cause(cli, table, tmp_path, verb, text, options, cause):
    out = ["--out", tmp_path / "c.json"] if verb == "calibrate" else []
    result = cli(verb, table(text), *options, *out)
    assert (result.exit_code, result.stdout) == (1, "")
    assert cause in result.stderr and "t.csv" in result.stderr


def test_the_command_offers_every_calibrator(cli):
    assert f"[{'|'.join(ev.METHODS)}]" in cli("calibrate", "--help").stdout


FUSE = ("--column", "Ink", "--column", "rms:distance", "--no-intervals")


def two_systems(folder, sources=True):
    """A score and a distance that err independently."""
    pairs = ev.all_pairs(np.repeat(list("ABCDEFGHIJKL"), 3))
    ink, alike = np.random.default_rng(0).normal(2.0 * pairs.same_source, 1, (2, len(pairs.first)))
    cells = {"same_source": pairs.same_source.astype(int), "Ink": ink, "rms": 10 - alike}
    if sources:
        cells["source_a"], cells["source_b"] = pairs.sources
    write_csv(folder / "two.csv", list(cells), zip(*cells.values(), strict=True))
    return folder / "two.csv", np.column_stack([ink, alike]), pairs


def test_a_fusion_is_judged_by_cross_validation_beside_each_column(cli, tmp_path):
    path, scores, pairs = two_systems(tmp_path)
    got = document(cli("evaluate", path, *FUSE, "--json"))
    held_out = ev.cross_validate(scores, pairs.same_source, sources=pairs.sources)
    assert got["eer"] == pytest.approx(ev.eer(held_out, pairs.same_source))
    assert got["cllr"] == pytest.approx(ev.cllr(held_out, pairs.same_source))
    assert got["cllr"] + 0.1 < min(got["alone"][name]["cllr"] for name in ("ink", "rms"))
    said = cli("evaluate", path, *FUSE).stdout
    assert said.startswith(f"The fusion's Cllr is {got['cllr']:.3f}") and "neither source" in said


def test_without_sources_a_fusion_of_noise_is_still_not_judged_on_its_own_rows(tmp_path):
    names, noise = list("abcdefghijklmnopqrst"), np.random.default_rng(0).normal(size=(60, 20))
    same = np.arange(60) % 2
    write_csv(tmp_path / "t.csv", ["same_source", *names], np.column_stack([same, noise]))
    result = evaluate_table(tmp_path / "t.csv", column=names[:8])
    own = ev.fit_calibration(noise[:, :8], same, sources=None).apply(noise[:, :8])
    assert ev.cllr(own, same) < 1 < result.performance.cllr
    assert "Single rows were held out" in result.notes[-1]


@pytest.mark.parametrize("sources", [True, False])
def test_a_fused_calibration_is_saved_loaded_and_applied_by_name(cli, tmp_path, sources):
    (path, scores, pairs), out = two_systems(tmp_path, sources), tmp_path / "c.json"
    assert "all, fused" in cli("calibrate", path, *FUSE, "--out", out).stdout
    loaded = ev.load_calibration(out)
    fitted = ev.fit_calibration(
        scores, pairs.same_source, sources=pairs.sources if sources else None
    )
    assert loaded.columns == ("ink", "rms") and ev.Calibration.from_dict(loaded.to_dict()) == loaded
    by_name = loaded.apply({"rms": 10 - scores[:, 1], "ink": scores[:, 0]})
    assert by_name == pytest.approx(fitted.apply(scores))
    ink, alike = scores[:9].T.reshape(2, 3, 3)
    assert loaded.apply({"ink": ink, "rms": 10 - alike}) == pytest.approx(by_name[:9].reshape(3, 3))
    assert (
        loaded.apply([1, 8])
        == loaded.apply({"rms": 8, "ink": 1})
        == pytest.approx(fitted.apply([1, 2]))
    )
    assert json.loads(out.read_text())["provenance"]["cross_validated"]["cllr"] < 0.5
    for too_few in (1, [1], {"ink": 1, "RMS": 8}):
        with pytest.raises(EvidenceError, match="needs the scores ink, rms"):
            loaded.apply(too_few)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--column", "rms"], "--column rms:distance"),
        (["--column", "INK"], "named twice"),
        (["--column", "typo"], "no column typo"),
        (["--column", "rms:distance", "--calibrator", "pav"], "only the logistic"),
    ],
)
def test_a_fusion_that_cannot_be_right_is_refused(cli, tmp_path, options, cause):
    path, out = two_systems(tmp_path)[0], tmp_path / "c.json"
    result = cli("calibrate", path, "--column", "ink", *options, "--out", out)
    assert result.exit_code == 1 and cause in result.stderr and not out.exists()


def test_an_infinite_score_cannot_be_fused(cli, table):
    result = cli("evaluate", table("a,b,same_source\n1,1,1\n0,inf,0\n"), "--column=a", "--column=b")
    assert result.exit_code == 1 and "row 3: b is infinite" in result.stderr
