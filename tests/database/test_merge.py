"""`add DB OTHER_DB`."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest

import paperstruct
from paperstruct.database import Database, add_scans, merge, relabel_sheets, remove_sheet, upgrade
from paperstruct.errors import DatabaseError, SettingsError
from paperstruct.features import Region, Settings
from paperstruct.simulate import simulate_sheet, write_collection, write_scan

pytestmark = pytest.mark.usefixtures("quick_signatures")

A, B, C = (f"simulated-0{number}" for number in (1, 2, 3))
HOSTILE = "=cmd|'; DROP TABLE sheets;-- \x1b[2J"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("merge")
    write_collection(folder / "scans", sources=3, sheets=2, size_mm=30, dpi=300)
    add_scans(folder / "whole.db", folder / "scans", workers=1)
    relabel_sheets(folder / "whole.db", C, labels={"brand": HOSTILE}, reason="from the invoice")
    return folder


@pytest.fixture
def part(built, tmp_path):
    """Makes a database of some of the sheets, as if the others had never been in it."""

    def make(name, *starts):
        path = shutil.copy(built / "whole.db", tmp_path / name)
        kept = " OR ".join(f"source || '/' || sheet LIKE '{start}%'" for start in starts)
        sql(path, f"DELETE FROM sheets WHERE NOT ({kept})")
        return path

    return make


def sql(path, statement):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(f"PRAGMA foreign_keys = ON; {statement}")


def digest(path):
    with Database(path) as database:
        return database.digest()


def sheets(path):
    with Database(path) as database:
        return {entry.name: entry for entry in database.entries()}


def kinds(report):
    return [outcome.kind for outcome in report.outcomes]


def test_two_halves_give_the_scores_of_the_whole_and_the_other_is_not_changed(cli, built, part):
    ours, theirs = part("ours.db", A, f"{B}/sheet1"), part("theirs.db", f"{B}/sheet2", C)
    before = theirs.read_bytes()
    result = cli("add", ours, theirs, "--json")
    report = json.loads(result.stdout)
    assert (result.exit_code, report["added"], report["skipped"], report["failed"]) == (0, 6, 0, 0)
    assert f"{B!r} join the stored source" in result.stderr and len(report["notes"]) == 1
    assert theirs.read_bytes() == before and digest(ours) == digest(built / "whole.db")
    tables = ours.with_suffix(".csv"), theirs.with_name("whole.csv")
    for database, table in zip((ours, built / "whole.db"), tables, strict=True):
        assert cli("scores", database, "--out", table).exit_code == 0
    assert tables[0].read_bytes() == tables[1].read_bytes()
    again = paperstruct.merge(ours, theirs)
    assert set(kinds(again)) == {"unchanged"} and not again.notes


def test_origin_labels_and_history_are_kept_and_logged(cli, built, part, tmp_path):
    theirs, new = part("theirs.db", C), tmp_path / "new.db"
    relabel_sheets(theirs, C, new_source="pack", reason="its real name")
    assert "\x1b" not in cli("add", new, theirs).output
    assert sheets(new) == sheets(theirs) and sheets(new)["pack/sheet1"].labels == {"brand": HOSTILE}
    record = json.loads(cli("log", new, "--json").stdout)["log"][0]
    details = record["details"]
    assert (record["action"], details["digest"]) == ("merge", digest(theirs))
    assert [(past["action"], past["reason"]) for past in details["history"]] == [
        *[("add", "")] * 2,
        ("relabel", "from the invoice"),
        ("relabel", "its real name"),
    ]
    assert f"from {theirs}" in cli("log", new).stdout
    assert set(kinds(add_scans(new, built / "scans" / C, workers=1))) == {"unchanged"}


def test_a_name_for_other_paper_holds_its_source_back_until_it_is_settled(cli, part):
    ours, theirs = part("ours.db", f"{A}/sheet1"), part("theirs.db", B, C)
    relabel_sheets(theirs, B, new_source=A, reason="each lab has a pack of this name")
    for options in ([], ["--update", "no reason replaces other paper"]):
        result = cli("add", ours, theirs, *options)
        assert result.exit_code == 1 and f"the name {A}/sheet1 is taken" in result.stderr
        assert list(sheets(ours)) == [f"{A}/sheet1", f"{C}/sheet1", f"{C}/sheet2"]
    relabel_sheets(ours, A, new_source=A.upper(), reason="not enough")
    assert merge(ours, theirs).failed == 4
    relabel_sheets(ours, A, new_source="ours", reason="two packs")
    assert (merge(ours, theirs).added, len(sheets(ours))) == (4, 5)


def test_another_source_or_label_for_the_same_scans_needs_a_reason(part):
    ours, theirs = part("ours.db", A, C), part("theirs.db", A, C)
    relabel_sheets(theirs, A, "sheet1", new_source="moved", reason="misfiled")
    relabel_sheets(theirs, A, "sheet2", new_sheet="renamed", reason="tidier")
    relabel_sheets(theirs, C, "sheet1", labels={"brand": "Acme"}, reason="corrected")
    relabel_sheets(theirs, C, "sheet2", labels={"year": "1990"}, reason="gained")
    report = merge(ours, theirs)
    assert kinds(report)[::2] == ["failed", "duplicate", "failed", "unchanged"]
    assert sheets(ours)[f"{C}/sheet2"].labels == {"brand": HOSTILE, "year": "1990"}
    assert sheets(ours)[f"{C}/sheet1"].labels == {"brand": HOSTILE}
    assert not merge(ours, theirs, update="theirs is right").failed
    assert digest(ours) == digest(theirs)


def test_changes_made_here_outlast_the_next_merge(part):
    ours, theirs = part("ours.db", A), part("theirs.db", f"{B}/sheet1", C)
    merge(ours, theirs)
    relabel_sheets(ours, B, new_source="mine", reason="clearer")
    remove_sheet(ours, C, "sheet1", reason="stained")
    theirs = part("theirs.db", B, C)
    remove_sheet(theirs, C, "sheet2", reason="torn")
    report = merge(ours, theirs)
    assert kinds(report)[::2] == ["kept", "added", "removed"]
    assert "removed it (torn)" in report.notes[0] and "stored under 'mine'" in report.notes[1]
    assert merge(ours, theirs, restore=True).added == 2


def test_sides_and_readings_that_differ(built, part, tmp_path):
    front, theirs = built / "scans" / A / "sheet1_front.tif", part("theirs.db", f"{A}/sheet1")
    ours = part("ours.db", f"{A}/sheet1")
    sql(ours, "DELETE FROM sides WHERE side = 'back'; UPDATE sides SET dpi_x = 300, dpi_y = 300")
    assert kinds(merge(ours, theirs)) == ["unchanged", "added"]
    add_scans(theirs, front.parent, region=Region(1, 1, 28, 28), update="cropped", workers=1)
    report = merge(ours, theirs)
    assert kinds(report)[:2] == ["failed"] * 2 and "region 1,1,28,28" in report.outcomes[0].message
    assert kinds(merge(ours, theirs, update="theirs is right"))[:2] == ["replaced"] * 2
    assert digest(ours) == digest(theirs)
    sql(theirs, "UPDATE sides SET sha256 = id WHERE side = 'back'")
    assert set(kinds(merge(ours, theirs, update="not another scan"))) == {"failed"}


def test_scans_of_two_machines_may_have_one_path(built, part, tmp_path):
    theirs, new = part("theirs.db", B), tmp_path / "new.db"
    sql(theirs, f"UPDATE sides SET path = replace(path, '{B}', '{A}')")
    report = add_scans(new, [theirs, part("ours.db", A), built / "scans" / A], workers=1)
    assert kinds(report) == ["added"] * 8 + ["unchanged"] * 4


def test_one_piece_in_both_is_noted(cli, part, tmp_path):
    again = np.rot90(simulate_sheet(0, 0, size_mm=30, dpi=400)[1])
    add_scans(tmp_path / "theirs.db", write_scan(tmp_path / "x/again.tif", again, 400), workers=1)
    shutil.rmtree(tmp_path / "x")  # no scan is needed
    result = cli("add", part("ours.db", A), tmp_path / "theirs.db")
    assert result.exit_code == 0
    assert f"x/again is the same piece of paper as {A}/sheet1" in result.stderr


def test_other_settings_and_later_versions_are_refused_before_any_change(cli, part, tmp_path):
    ours = part("ours.db", A)
    before = ours.read_bytes()
    for statement, words in [
        ("UPDATE meta SET value = replace(value, 'true', 'false')", "clean True against False"),
        ("PRAGMA user_version = 7", "format version 7"),
        ("UPDATE sides SET recipe = 99", "recipe 99"),
        ("PRAGMA application_id = 1", "not a paperstruct database"),
        ("DELETE FROM sheets", "holds no sheets"),
    ]:
        sql(theirs := part("theirs.db", B), statement)
        result = cli("add", ours, theirs)
        assert result.exit_code == 1 and words in result.stderr and ours.read_bytes() == before
    with pytest.raises(DatabaseError, match="itself"):
        add_scans(ours, ours)
    for options in ({"dpi": 600}, {"settings": Settings(clean=False)}):
        with pytest.raises(SettingsError):
            add_scans(tmp_path / "new.db", ours, **options)
    assert not (tmp_path / "new.db").exists()


def test_what_is_damaged_or_refused_fails_alone(built, part):
    ours, theirs, later = part("ours.db", A), part("theirs.db", B), part("later.db", C)
    sql(theirs, "UPDATE polar SET crc32 = 0 WHERE side_id = (SELECT max(id) FROM sides)")
    sql(later, "PRAGMA user_version = 7")
    report = add_scans(ours, [built / "scans" / A, later, theirs], workers=1)
    assert (report.added, report.skipped, report.failed) == (2, 4, 3)
    assert "damaged" in report.outcomes[3].message and f"{B}/sheet2" not in sheets(ours)


def test_a_database_of_release_0_1_is_merged_as_it_is(part, released):
    old, ours = released / "reference.db", part("ours.db", A)
    before, mine = old.read_bytes(), shutil.copy(old, released / "mine.db")
    report = merge(ours, old)
    assert (report.added, report.failed) == (12, 0) and "11 sheets have older" in report.notes[0]
    assert old.read_bytes() == before and sheets(old).items() < sheets(ours).items()
    with Database(ours) as merged, Database(old) as source:
        entries = [entry for entry in merged.entries() if entry.outdated]
        assert merged.stack("marks", entries).data.tobytes() == source.stack("marks").data.tobytes()
    assert upgrade(mine, workers=1).renewed == 11
    assert set(kinds(merge(mine, old, update="never to older ones"))) == {"kept"}
    assert merge(ours, mine).added == 0 and merge(ours, mine, update="renewed").added == 12
    assert not any(entry.outdated for entry in sheets(ours).values())


KILLED = """
import os, sys
from paperstruct.database.ingest import merging
from paperstruct.database.storage.writer import Writer
merging.COMMIT_SHEETS, calls, add = 1, [], Writer.add_side
def add_side(db, *args):
    db.execute("PRAGMA cache_spill = 1")  # so that half a sheet reaches the file
    add(db, *args)
    calls.append(1)
    if len(calls) == 3:
        os._exit(9)
Writer.add_side = add_side
merging.merge(*sys.argv[1:])
"""


def test_a_killed_merge_loses_nothing_and_goes_on(built, part):
    ours, theirs = part("ours.db", A), part("theirs.db", B, C)
    before = theirs.read_bytes()
    killed = subprocess.run([sys.executable, "-c", KILLED, ours, theirs])
    assert killed.returncode == 9 and ours.with_name("ours.db-journal").exists()
    assert [len(entry.sides) for entry in sheets(ours).values()] == [2, 2, 2]
    assert (merge(ours, theirs).added, digest(ours)) == (6, digest(built / "whole.db"))
    assert theirs.read_bytes() == before
