"""Storing, reading, scoring, searching and keeping up a database."""

import csv
import hashlib
import io
import json
import os
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from paperstruct.database import (
    Database,
    add_scans,
    pair_scores,
    rank,
    relabel_sheets,
    remove_sheet,
    search,
    write_scores,
)
from paperstruct.errors import DatabaseError, SettingsError
from paperstruct.features import Settings, read_sheet
from paperstruct.scoring import METHODS, Stack, compare_sheets
from paperstruct.simulate import simulate_sheet, write_collection, write_scan

pytestmark = pytest.mark.usefixtures("quick_signatures")

HOSTILE = "=cmd|'; DROP TABLE sheets;-- [bold red]\x1b[2J"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Three sources of two sheets, a sheet with one side, and one of featureless paper."""
    folder = tmp_path_factory.mktemp("built")
    scans = folder / "scans"
    write_collection(scans, sources=3, sheets=2, size_mm=40, dpi=300)
    write_scan(scans / "simulated-01/lone.tif", simulate_sheet(0, 5, size_mm=40, dpi=300)[0], 300)
    blank = simulate_sheet(9, size_mm=40, dpi=300, strength=0)[0]
    write_scan(scans / "blank/plain.tif", blank, 300)
    report = add_scans(folder / "built.db", scans)
    assert (report.added, report.failed) == (14, 0)
    assert [entry.name for entry in report.flagged] == ["blank/plain"]
    return folder


@pytest.fixture
def scans(built):
    return built / "scans"


@pytest.fixture
def db(built, tmp_path):
    name = "copy #1%20.db" if os.name == "nt" else "copy #1?.db"  # which a URI would misread
    return shutil.copy(built / "built.db", tmp_path / name)


def sql(path, statement, *values):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(statement, values)


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def digest(path):
    with Database(path) as database:
        return database.digest()


def test_signatures_come_back_bit_for_bit(db):
    with Database(db) as database:
        fresh = [read_sheet(entry.files) for entry in database.entries()]
        for entry, made in zip(database.entries(), fresh, strict=True):
            stored = database.sheet(entry)
            assert (entry.problems, entry.area_mm2) == (made.problems, made.area_mm2)
            assert entry.simulated
            for side, a, b in zip(entry.sides, stored.sides, made.sides, strict=True):
                assert side.sha256 == hashlib.sha256(side.file.file.read_bytes()).hexdigest()
                for name, value in vars(b).items():
                    if isinstance(value, np.ndarray):
                        assert getattr(a, name).dtype == value.dtype
                        assert getattr(a, name).tobytes() == value.tobytes()
                    else:
                        assert getattr(a, name) == value
        for part in ("marks", "polar", "profile"):
            stack, expected = database.stack(part), Stack.of(fresh, part)
            assert np.array_equal(stack.data, expected.data)
            assert np.array_equal(stack.two_sided, expected.two_sided)


@pytest.mark.parametrize("method", METHODS)
def test_scores_lists_every_pair_as_compare_scores_it(cli, db, tmp_path, method):
    result = cli("scores", db, "--out", tmp_path / "s.csv", "--method", method)
    assert result.exit_code == 0 and "Demonstration" in result.stdout
    rows, value = table(tmp_path / "s.csv"), "distance" if method == "rms" else "score"
    contract = ["source_a", "sheet_a", "source_b", "sheet_b", "same_source", value, "comparable"]
    assert list(rows[0])[:7] == contract
    with Database(db) as database:
        sheets = {(e.source, e.sheet): database.sheet(e) for e in database.entries()}
    for row, (a, b) in zip(rows, combinations(sheets, 2), strict=True):
        assert tuple(row.values())[:5] == (*a, *b, str(int(a[0] == b[0])))
        assert row["comparable"] == str(int(a[0] != "blank"))
        if a[0] != "blank":
            expected = compare_sheets(sheets[a], sheets[b], method).score
            assert float(row[value]) == pytest.approx(expected, rel=1e-5, abs=1e-5)


def test_repeated_pieces_are_the_same_when_another_process_seeks_them(db, tmp_path, monkeypatch):
    again = np.rot90(simulate_sheet(1, 0, size_mm=40, dpi=300)[0])
    add_scans(db, write_scan(tmp_path / "x/again.tif", again, 300))
    monkeypatch.setattr("paperstruct.database.duplicates._kept_links", lambda *_: None)
    monkeypatch.setattr("paperstruct.database.duplicates._SHEETS_WORTH_A_PROCESS", 0)
    here, aside = io.StringIO(), io.StringIO()
    assert write_scores(db, here, workers=1).same_pieces == (("simulated-02/sheet1", "x/again"),)
    write_scores(db, aside, workers=2)
    assert here.getvalue() == aside.getvalue()


def test_add_gives_its_totals_first_and_only_a_few_lines_of_a_kind(cli, db, scans, tmp_path):
    lines = cli("add", db, shutil.copytree(scans, tmp_path / "copies")).stdout.splitlines()
    assert lines[0].startswith("Scans: 0 added, 14 skipped (14 duplicate)")
    assert len(lines) == 5 and "11 more" in lines[-1]


def test_pairs_and_hits_do_not_depend_on_the_size_of_the_blocks(db, monkeypatch):
    def results(database):
        query = database.sheet(database.entries()[2])
        pairs = sorted((a.name, b.name, score) for a, b, score in pair_scores(database, "rms"))
        return pairs + [(e.name, "", score) for e, score in rank(database, query, "1d", top=4)]

    with Database(db) as database:
        whole = results(database)
        small = replace(METHODS["rms"], sheets_per_call=2, sheets_per_read=2)
        monkeypatch.setitem(METHODS, "rms", small)
        assert results(database) == [(a, b, pytest.approx(s, rel=1e-4)) for a, b, s in whole]


@pytest.mark.parametrize("method", METHODS)
def test_search_ranks_the_source_first_and_leaves_out_flagged_sheets(cli, db, scans, method):
    query = scans / "simulated-02/sheet1_back.tif"
    found = json.loads(cli("search", db, query, "--method", method, "--json").stdout)
    assert (found["searched"], found["not_searched"], found["demonstration"]) == (7, 1, True)
    assert len(found["query"]) == 2
    hits = [(hit["source"], hit["sheet"], hit["own_file"]) for hit in found["hits"]]
    assert hits[:2] == [("simulated-02", "sheet1", True), ("simulated-02", "sheet2", False)]
    assert len(hits) == 7 and "blank" not in {source for source, *_ in hits}


def test_search_says_what_it_did_and_refuses_featureless_paper(cli, db, scans):
    text = cli("search", db, scans / "simulated-02/sheet1_back.tif", "--top", 1).stdout
    for words in ("Demonstration", "sheet1_front.tif", "searched: 7", "the query's own paper"):
        assert words in text
    assert "sheet2" not in text
    refused = cli("search", db, scans / "blank/plain.tif")
    assert refused.exit_code == 1 and "plain.tif cannot be compared" in refused.stderr


def test_a_database_keeps_its_settings(cli, scans, tmp_path):
    db = tmp_path / "raw.db"
    assert cli("add", db, scans / "simulated-01/lone.tif", "--no-clean").exit_code == 0
    assert cli("add", db, scans / "simulated-02/sheet1_front.tif").exit_code == 0
    refused = cli("add", db, scans, "--clean")
    assert refused.exit_code == 1 and "clean False against True" in refused.stderr
    assert search(db, scans / "simulated-01/lone.tif", "rms").hits[0].score < 1e-5
    with Database(db) as database:
        assert database.settings == Settings(clean=False)
        with pytest.raises(SettingsError, match="clean"):
            rank(database, read_sheet(database.entries()[0].files))


def test_the_digest_ignores_order_and_place_but_not_contents(db, scans, tmp_path):
    elsewhere, other = shutil.copytree(scans, tmp_path / "elsewhere"), tmp_path / "other.db"
    add_scans(other, elsewhere / "simulated-03")
    assert digest(other) != digest(db)
    add_scans(other, elsewhere)
    assert digest(other) == digest(db)
    relabel_sheets(other, "blank", labels={"brand": "x"}, reason="test")
    assert digest(other) != digest(db)


def test_a_removed_sheet_is_logged_and_stays_out_until_restored(cli, db, scans):
    before = digest(db)
    assert cli("remove", db, "simulated-03", "sheet2", "--reason", " ").exit_code == 1
    assert cli("remove", db, "simulated-03", "sheet9", "--reason", "stained").exit_code == 1
    assert cli("remove", db, "simulated-03", "sheet2", "--reason", "stained").exit_code == 0
    record = json.loads(cli("log", db, "--json").stdout)["log"][-1]
    assert (record["action"], record["sheet"], record["reason"]) == ("remove", "sheet2", "stained")
    again = cli("add", db, scans)
    assert again.exit_code == 0 and "0 added" in again.stdout and "stained" in again.stdout
    assert add_scans(db, scans, restore=True).added == 2
    assert digest(db) == before


def test_relabelling_outlasts_the_next_add_and_is_all_or_nothing(db, scans):
    relabel_sheets(db, "simulated-02", new_source="Acme", labels={"Pack No": "7"}, reason="known")
    after = digest(db)
    assert add_scans(db, scans).skipped == 14
    with pytest.raises(DatabaseError, match="taken"):
        relabel_sheets(db, "simulated-01", new_source="Acme", reason="its third sheet clashes")
    with pytest.raises(DatabaseError, match="only in case"):
        relabel_sheets(db, "blank", new_source="ACME", reason="would be a second source")
    assert digest(db) == after
    changed = relabel_sheets(db, "Acme", new_source="ACME", reason="spelling")
    assert [(e.source, e.labels) for e in changed] == [("ACME", {"pack_no": "7"})] * 2


def test_users_text_stays_text(cli, db, tmp_path):
    change = "--source", HOSTILE, "--label", f"note={HOSTILE}", "--reason", HOSTILE
    assert cli("relabel", db, "blank", *change).exit_code == 0
    for verb in ("list", "log"):
        text = cli(verb, db).stdout
        assert "DROP TABLE sheets;-- [bold red]\\x1b[2J" in text and "\x1b" not in text
    cli("list", db, "--source", HOSTILE, "--out", tmp_path / "list.csv")
    (row,) = table(tmp_path / "list.csv")
    assert row["source"] == row["note"] == f"'{HOSTILE}".replace("\x1b", r"\x1b")
    cli("scores", db, "--out", tmp_path / "scores.csv", "--method", "1d")
    assert table(tmp_path / "scores.csv")[0]["source_a"] == row["source"]


def test_list_filters(cli, db):
    def names(*filters):
        sheets = json.loads(cli("list", db, "--json", *filters).stdout)["sheets"]
        return [f"{sheet['source']}/{sheet['sheet']}" for sheet in sheets]

    relabel_sheets(db, "simulated-03", "sheet1", labels={"brand": "Acme"}, reason="known")
    assert len(names()) == 8 and len(names("--comparable")) == 7
    assert names("--flagged") == ["blank/plain"]
    assert names("--source", "SIM*1", "--sheet", "l???") == ["simulated-01/lone"]
    assert names("--label", "Brand=ac*") == ["simulated-03/sheet1"]


@pytest.mark.parametrize("verb", ["scores", "list"])
def test_output_never_replaces_the_database_or_a_scan(cli, db, scans, tmp_path, verb):
    scan, link, old = scans / "blank/plain.tif", tmp_path / "link.csv", tmp_path / "old.csv"
    link.hardlink_to(scan)
    for target in (db, scan, link):
        before = target.read_bytes()
        assert cli(verb, db, "--out", target, "--overwrite").exit_code == 1
        assert target.read_bytes() == before
    link.unlink()
    cli(verb, db, "--out", old)
    assert "--overwrite" in cli(verb, db, "--out", old).stderr
    assert cli(verb, db, "--out", old, "--overwrite").exit_code == 0 and table(old)


def test_reading_makes_and_changes_no_file(cli, db, scans, tmp_path):
    before = db.read_bytes()
    for path, code in ((tmp_path / "absent.db", 1), (db, 0)):
        assert cli("list", path).exit_code == cli("log", path).exit_code == code
        assert cli("search", path, scans / "simulated-01/lone.tif").exit_code == code
    assert cli("remove", tmp_path / "absent.db", "a", "b", "--reason", "c").exit_code == 1
    assert list(tmp_path.iterdir()) == [db] and db.read_bytes() == before


@pytest.mark.parametrize("verb", ["add", "upgrade", "remove", "relabel"])
def test_other_files_are_refused_and_left_alone(cli, scans, tmp_path, verb):
    foreign, note = tmp_path / "foreign.db", tmp_path / "note"
    sql(foreign, "CREATE TABLE theirs (x)")
    note.write_text("x")
    manifest = tmp_path / "manifest.csv"
    manifest.write_text("file,source,sheet,side\nx.tif,a,x,front\n")
    rest = {
        "add": [scans],
        "upgrade": [],
        "remove": ["a", "x", "--reason", "r"],
        "relabel": ["a", "--source", "b", "--reason", "r"],
    }
    for path in (foreign, note, manifest, scans / "simulated-01/lone.tif"):
        before = path.read_bytes()
        result = cli(verb, path, *rest[verb])
        assert result.exit_code == 1 and "is not a paperstruct database" in result.stderr
        assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("PRAGMA user_version = 7", "format version 7"),
        ("UPDATE sides SET recipe = 99 WHERE id = 3", "recipe 99"),
        ("UPDATE meta SET value = json_set(value, '$.novel', 1)", "novel"),
    ],
)
def test_other_versions_are_refused_by_name(cli, db, scans, tmp_path, statement, words):
    sql(db, statement)
    query = scans / "simulated-01/lone.tif"
    out = tmp_path / "s.csv"
    for command in (["add", scans], ["upgrade"], ["search", query], ["scores", "--out", out]):
        result = cli(command[0], db, *command[1:])
        assert result.exit_code == 1 and words in result.stderr


def test_damage_gives_an_error_and_no_score(cli, db, tmp_path):
    with Database(db) as database:
        marks = database.stack("marks").data[3, 0].tobytes()
    data = bytearray(db.read_bytes())
    data[data.index(marks[:64]) + 2] ^= 1
    for damaged in (data, data[: len(data) // 2]):
        db.write_bytes(damaged)
        result = cli("scores", db, "--out", tmp_path / "s.csv")
        assert result.exit_code == 1 and "damaged" in result.stderr
        assert not (tmp_path / "s.csv").exists()


def test_a_reader_never_takes_another_signature_for_a_sheet_that_has_gone(db):
    with Database(db) as database:
        first, *_, last = database.entries()
        remove_sheet(db, last.source, last.sheet, reason="while it is open")
        stranger = replace(first, sides=(replace(first.sides[0], signature_sha256="0"),))
        for entry in (last, stranger):
            with pytest.raises(DatabaseError, match="removed or replaced"):
                database.stack("marks", [entry])
