"""`search` with several queries and by label, and its first stage."""

import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from paperstruct.database import Database, add_scans, relabel_sheets, search, search_each
from paperstruct.errors import DatabaseError, SettingsError
from paperstruct.features.signature import MARK, MAX_MARKS
from paperstruct.scoring import METHODS, Method, Shortlist, Stack
from paperstruct.scoring.search import search_rows
from paperstruct.simulate import simulate_sheet, write_collection, write_scan

pytestmark = pytest.mark.usefixtures("quick_signatures")

HOSTILE = "=Zenith\x1b[2J"


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """Two sources of one brand, one of another, one of none. Queries of stocks 0, 3 and 9."""
    folder = tmp_path_factory.mktemp("search")
    write_collection(folder / "scans", sources=4, sheets=2, size_mm=36, dpi=300, sides=1)
    add_scans(folder / "lab.db", folder / "scans", workers=1)
    for number, brand in enumerate(("Acme", "ACME", HOSTILE), 1):
        relabel_sheets(
            folder / "lab.db", f"simulated-0{number}", labels={"brand": brand}, reason="r"
        )
    for stock in (0, 3, 9):
        sides = simulate_sheet(stock, 7, size_mm=36, dpi=300)
        for name, pixels in zip(("front", "back"), sides, strict=True):
            write_scan(folder / f"case/stock{stock}_{name}.tif", pixels, 300)
    write_scan(folder / "plain.tif", simulate_sheet(9, size_mm=36, dpi=300, strength=0)[0], 300)
    return folder


def test_a_label_is_ranked_by_its_best_sheet(cli, lab):
    command = "search", lab / "lab.db", lab / "case/stock0_front.tif", "--by", "Brand"
    found = json.loads(cli(*command, "--json").stdout)
    groups = [(g["label"], g["sheets"], g["alike"]) for g in found["groups"]]
    assert groups == [("Acme", 4, True), (HOSTILE, 2, False)]
    assert found["groups"][0]["score"] == found["hits"][0]["score"]
    assert (found["unlabelled"], found["nothing_alike"]) == (2, False)
    assert [hit["alike"] for hit in found["hits"]] == [True] * 2 + [False] * 6
    text = cli(*command).stdout
    assert "=Zenith\\x1b[2J" in text and "Nothing" not in text and "No brand" not in text


def test_it_says_when_nothing_or_no_labelled_sheet_is_like_the_query(cli, lab):
    def said(stock, *options):
        query = lab / f"case/stock{stock}_front.tif"
        return cli("search", lab / "lab.db", query, "--by", "brand", *options).stdout

    assert "Nothing in the collection is like the query" in said(9)
    assert "only sheets with no brand are" in said(3)
    assert "cannot tell" in said(9, "--method", "rms")
    assert json.loads(said(9, "--method", "rms", "--json"))["nothing_alike"] is None


def test_each_sheet_is_one_query_and_fails_alone(cli, lab):
    paths = *sorted(lab.glob("case/stock[09]*")), lab / "plain.tif", lab / "absent.tif"
    result = cli("search", lab / "lab.db", *paths, "--top", 1, "--json")
    found = json.loads(result.stdout)
    assert result.exit_code == 1 and result.stderr.count("Failed:") == len(found["failures"]) == 2
    assert [query["nothing_alike"] for query in found["queries"]] == [False, True]
    alone = cli("search", lab / "lab.db", paths[0], "--top", 1, "--json")
    assert found["queries"][0] == json.loads(alone.stdout)
    assert cli("search", lab / "lab.db", lab / "case").stdout.count("Query:") == 3


@pytest.mark.parametrize("method", ["peaks", "2d"])
def test_queries_in_batches_and_processes_find_what_each_does_alone(lab, monkeypatch, method):
    monkeypatch.setattr("paperstruct.database.searching._QUERIES_AT_ONCE", 2)
    monkeypatch.setattr("paperstruct.pools.executor._MAX_SHEETS_IN_THREADS", 1)
    found = search_each(lab / "lab.db", [lab / "case", lab / "plain.tif"], method, workers=2)
    alone = [search(lab / "lab.db", lab / f"case/stock{n}_front.tif", method) for n in (0, 3, 9)]
    assert [result.describe() for result in found.results] == [one.describe() for one in alone]
    assert [file.name for file, _ in found.failures] == ["plain.tif"]


def test_an_open_database_stays_open(lab):
    with Database(lab / "lab.db") as db:
        one = search(db, lab / "case/stock3_back.tif", "rms", by="source", top=3)
        assert (one.groups[0].label, len(one.groups)) == ("simulated-04", 3)
        assert search_each(db, lab / "case", "rms", by="source", top=3).results[1].hits == one.hits
        with pytest.raises(DatabaseError, match="choose from: source, brand"):
            search(db, lab / "plain.tif", by="mill")
        with pytest.raises(SettingsError, match="--page is for a file"):
            search_each(db, lab / "case", page=2)


def searched(scores, top, groups=None):
    """With a shortlist that starts as the first 8 + `top` sheets."""

    class Listed(Method):
        shortlist = Shortlist("profile", lambda query, stack: -stack.data, 0, 8, 1, doublings=2)

        def scores(self, a, b):
            return scores[b.data][None]

    rows = Stack(np.arange(100), np.zeros(100, bool))
    [found] = search_rows(Listed(), [lambda _: rows[:1]], lambda _, r: rows[r], 100, top, groups)
    return found[0]


def test_a_large_group_does_not_crowd_the_others_off_the_shortlist():
    groups = np.repeat([0, -1, 2, 1, 3], 20)
    assert searched(-np.arange(100.0), 2, groups).tolist() == [*range(10), 40]


@pytest.mark.parametrize(("good", "length"), [([4], 10), ([5], 20), ([9, 19, 39], 40)])
def test_the_shortlist_grows_while_good_sheets_lie_late_in_it(good, length):
    scores = -np.arange(100.0)
    scores[good] = 1
    rows = searched(scores, 2)
    assert len(rows) == length and rows[: len(good)].tolist() == good


@pytest.mark.parametrize("mirror", [1, -1])
def test_the_first_stage_finds_marks_at_any_rotation_and_either_way_up(mirror):
    rng, marks = np.random.default_rng(0), np.zeros((300, 2, MAX_MARKS), MARK)
    at = rng.uniform(0.6, 5.4, (300, 1, 6)) * np.exp(2j * np.pi * rng.random((300, 1, 6)))
    stretched = 1.01 * mirror * at[0].real + 1j * at[0].imag
    at[1:40] = stretched * np.exp(2j * np.pi * rng.random((39, 1, 1)))
    listed = marks[..., :6]
    listed["fx"], listed["fy"], listed["firmness"], listed["sd"] = at.real, at.imag, 9, 0.005
    marks[-1] = 0  # a side with no mark at all
    stack, rough = Stack(marks, np.zeros(300, bool)), METHODS["peaks"].shortlist.rough_scores
    scores = rough(stack[:1], stack)
    assert scores[:40].min() > scores[40:].max() and np.isfinite(rough(stack[-1:], stack)).all()
    two_sided = replace(stack, two_sided=np.ones(300, bool))
    assert rough(two_sided[:1], two_sided) == pytest.approx(scores)


def test_a_copy_of_a_stored_scan_in_another_format_is_no_lead(tmp_path):
    first, *_ = write_collection(tmp_path / "scans", sources=2, sides=1, size_mm=20, dpi=300)
    add_scans(tmp_path / "lab.db", tmp_path / "scans", workers=1)
    Image.open(first).save(tmp_path / "copy.png", dpi=(300, 300))
    hits = search(tmp_path / "lab.db", tmp_path / "copy.png").hits
    assert [hit.own_file for hit in hits] == [True, False, False, False]
