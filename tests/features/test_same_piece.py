"""One piece of paper counts once, and two sheets are never taken for one."""

import csv
import json
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from paper import DPI, eight_bits, front, millimetres, sheet_of

from paperstruct import calibrate_database, compare
from paperstruct.casework.score_tables.evaluation import read_columns
from paperstruct.database import Database, add_scans, same_pieces, write_scores
from paperstruct.database.storage.reader import Reader
from paperstruct.errors import EvidenceError
from paperstruct.features import Settings
from paperstruct.features.identity import matching, registration
from paperstruct.features.identity.formation import KEYPOINT, keypoints_of
from paperstruct.features.identity.registration import same_piece_pairs
from paperstruct.groups import connected
from paperstruct.simulate import simulate_sheet, typescript, write_scan

pytestmark = pytest.mark.usefixtures("quick_signatures")


def rescanned(pixels, angle_deg, side_mm, dpi=DPI, scale=1.0):
    """A square from the middle, with other exposure and fresh noise."""
    side, middle = round(side_mm * dpi / 25.4), np.array(pixels.shape[::-1]) / 2
    turn = cv2.getRotationMatrix2D(middle, angle_deg, scale * dpi / DPI)
    turn[:, 2] += side / 2 - middle
    turned = cv2.warpAffine(pixels, turn, (side, side), flags=cv2.INTER_CUBIC)
    return eight_bits(0.9 * turned + np.random.default_rng(0).normal(0, 1, turned.shape))


def test_a_piece_is_known_however_it_was_scanned():
    face, back = simulate_sheet(0, dpi=DPI)
    stored = [sheet_of(front(0, 1, size_mm=30)), sheet_of(face)]
    again = [
        sheet_of(rescanned(face, 37, 30)),
        sheet_of(rescanned(back, 200, 30, dpi=400, scale=1.006), dpi=400),
        sheet_of(face[-220:, :240]),
        sheet_of(eight_bits(face * (1 - typescript(50, DPI)))),
    ]
    assert same_piece_pairs(again, stored) == [(row, 1) for row in range(len(again))]
    assert connected(same_piece_pairs([*stored, *again])) == [[1, 2, 3, 4, 5]]


@pytest.mark.parametrize("shared", ["print", "uncleaned print", "faint print", "watermark", "laid"])
def test_what_two_sheets_share_does_not_make_them_one(shared):
    y, x = millimetres(front(0, size_mm=30))
    rings = np.cos(1.5 * np.hypot(x - 14, y - 16) + np.sin(x / 2)) > 0.8
    shade = {
        "faint print": 0.1 * typescript(30, DPI),
        "watermark": -0.1 * cv2.GaussianBlur(rings.astype(float), (0, 0), 3),
        "laid": 0.04 * np.sin(3.5 * y),
    }.get(shared, typescript(30, DPI))
    settings = Settings(clean=shared != "uncleaned print")
    scans = (front(0, sheet, size_mm=30, angle_deg=0) * (1 - shade) for sheet in range(2))
    assert not same_piece_pairs([sheet_of(eight_bits(s), settings=settings) for s in scans])


def test_a_large_collection_is_not_compared_pair_by_pair(monkeypatch):
    def piece(formation):
        side = SimpleNamespace(formation=formation, landmarks=keypoints_of(formation))
        return SimpleNamespace(sides=[side])

    noise = np.random.default_rng(0).normal(0, 6, (600, 50, 50))
    clouds = [np.rint(cv2.GaussianBlur(n, (0, 0), 0.8)).astype(np.int8) for n in noise]
    sheets = [piece(formation) for formation in [*clouds, clouds[7].T[5:, 3:].copy()]]
    laid, agreement = [], registration.agreement
    monkeypatch.setattr(registration, "agreement", lambda *both: laid.append(1) or agreement(*both))
    assert same_piece_pairs(sheets) == [(7, 600)]
    assert len(laid) <= 6 * len(sheets)
    every = np.concatenate([sheet.sides[0].landmarks for sheet in sheets])
    alike = matching.rough_matches(every, matching.sketched(every), len(every))
    assert sum(len(rows) for rows, _, _ in alike) < len(every) ** 2 / 100


def test_hashing_finds_most_weak_matches_either_way_up():
    rng = np.random.default_rng(0)
    terms = rng.normal(0, 4, (5000, 2, 32))
    terms *= 32 / np.linalg.norm(terms, axis=(1, 2), keepdims=True)
    a, b = np.zeros((2, len(terms)), KEYPOINT)
    a["even"], a["odd"] = np.rint(terms).swapaxes(0, 1)
    b["even"], b["odd"] = np.rint(0.75 * terms + rng.normal(0, 2.6, terms.shape)).swapaxes(0, 1)
    b["odd"][::2] *= -1
    for found in (matching.matches(a, b[:4000]), matching.matches(b[:4000], a)):
        assert np.mean(found[0] == found[1]) > 0.99
        assert np.bincount(found[0] % 2).min() > 0.8 * 2000
    assert [len(rows) for rows in matching.matches(a[:0], b)] == [0, 0]


@pytest.mark.parametrize("block_sides", [1, 3, 40])
def test_add_finds_twins_whatever_the_state_of_its_sketches(tmp_path, monkeypatch, block_sides):
    monkeypatch.setattr("paperstruct.database.sketches._SUSPECTS_PER_SIDE", 1)
    monkeypatch.setattr("paperstruct.database.sketches._MIN_BLOCK_SIDES", block_sides)
    db, folder = tmp_path / "a.db", tmp_path / "scans"
    for stock in range(4):
        write_scan(folder / f"pack{stock}/one.tif", front(stock, size_mm=30), DPI)
    add_scans(db, folder, workers=1)
    monkeypatch.setattr(Database, "entries", None)
    changes = (
        "SELECT 1",
        "DROP TABLE sketches",  # as an earlier release left it
        "UPDATE sketches SET keypoints = zeroblob(length(keypoints))",
        "UPDATE sketches SET sides = 'text'",
    )
    for stock, change in enumerate(changes):
        with closing(sqlite3.connect(db, isolation_level=None)) as raw:
            raw.execute(change)
        again = rescanned(front(stock, size_mm=30), 183, 28)
        scan = write_scan(folder / f"pack{stock}/again.tif", again, DPI)
        (repeat,) = add_scans(db, scan, workers=1).repeats
        assert repeat.of.name == f"pack{stock}/one"


@pytest.mark.parametrize("glass_px", [0, 60])
def test_add_reads_few_sheets_and_forgets_past_ones_sketches(tmp_path, monkeypatch, glass_px):
    monkeypatch.setattr("paperstruct.database.sketches._SUSPECTS_PER_SIDE", 1)
    monkeypatch.setattr("paperstruct.database.sketches._MIN_BLOCK_SIDES", 1)
    db, read, identity = tmp_path / "a.db", [], Reader.identity

    def add(source, *scans, **options):
        for number, pixels in enumerate(scans):
            on_glass = np.pad(pixels, glass_px, constant_values=250)
            write_scan(tmp_path / source / f"{number}.tif", on_glass, DPI)
        return add_scans(db, tmp_path / source, workers=1, **options)

    def noting(reader, side):
        read.append(side.file.file.relative_to(tmp_path).as_posix())
        return identity(reader, side)

    add("pack", *(front(stock, size_mm=30) for stock in range(3)))
    add("pack", *(front(stock, size_mm=30) for stock in range(3, 6)), update="other sheets")
    monkeypatch.setattr(Reader, "identity", noting)
    add("again", rescanned(front(4, size_mm=30), 183, 28))
    assert read == ["again/0.tif", "pack/1.tif"]
    with closing(sqlite3.connect(db)) as raw:
        assert raw.execute("SELECT count(*) FROM sketches").fetchone() == (2,)
    read.clear()
    add("new", front(6, size_mm=30))
    assert read[0] == "new/0.tif" and len(read) <= 2


def test_studies_take_the_pieces_that_add_found_and_seek_the_others(tmp_path, monkeypatch):
    db, merged, pixels = tmp_path / "a.db", tmp_path / "b.db", front(0, size_mm=30)

    def add(name, pixels, **options):
        add_scans(db, write_scan(tmp_path / "pack" / f"{name}.tif", pixels, DPI), **options)

    def pieces(database):
        return [sorted(entry.sheet for entry in piece) for piece in same_pieces(database)]

    def kept_pieces(database):
        with monkeypatch.context() as patch:
            patch.setattr(Database, "identities", None)
            return pieces(database)

    add("one", pixels)
    add("other", front(1, size_mm=30))
    add("twin", np.rot90(pixels)[9:, 5:])
    add_scans(merged, db)
    assert kept_pieces(db) == kept_pieces(merged) == [["one", "twin"]]
    with closing(sqlite3.connect(merged, isolation_level=None)) as raw:
        raw.execute("DELETE FROM pieces")  # as after an upgrade
    add_scans(third := tmp_path / "c.db", merged)
    assert pieces(merged) == pieces(third) == [["one", "twin"]]
    half = write_scan(tmp_path / "theirs/again.tif", np.fliplr(pixels)[5:, 9:], DPI)
    add_scans(tmp_path / "d.db", half)
    add_scans(tmp_path / "d.db", db)
    assert kept_pieces(tmp_path / "d.db") == [["again", "one", "twin"]]
    with Database(db) as before:
        revision = before.revision
    add("twin", front(2, size_mm=30), update="the wrong sheet was scanned")
    assert kept_pieces(db) == []
    with Database(db, revision=revision) as before:
        assert kept_pieces(before) == [["one", "twin"]]


def test_a_collection_counts_each_piece_once_and_knows_it_in_a_case(cli, tmp_path):
    db, folder = tmp_path / "a.db", tmp_path / "scans"
    for stock in range(4):
        pixels = front(stock, size_mm=30)
        write_scan(folder / f"pack{stock}/one.tif", pixels, DPI)
        write_scan(folder / f"pack{stock}/again.tif", np.rot90(pixels)[9:, 5:], DPI)
    added = cli("add", db, folder, "--workers", 1, "--json")
    assert "pack2/one is the same piece of paper as pack2/again" in added.stderr
    assert len(json.loads(added.stdout)["same_piece"]) == 4
    with pytest.raises(EvidenceError, match="same piece of paper"):
        calibrate_database(db, tmp_path / "a.json")

    for stock in range(4):
        write_scan(folder / f"pack{stock}/two.tif", front(stock, 1, size_mm=30), DPI)
    write_scan(folder / "pack0/turned.tif", simulate_sheet(0, 1, size_mm=30, dpi=DPI)[1], DPI)
    (repeat,) = add_scans(db, folder, workers=1).repeats
    assert {repeat.entry.name, repeat.of.name} == {"pack0/turned", "pack0/two"}

    write_scores(db, tmp_path / "a.csv")
    rows = csv.DictReader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines())
    assert [row["comparable"] for row in rows if row["same_piece"] == "1"] == ["0"] * 5
    assert read_columns(tmp_path / "a.csv")[0].same_source.sum() == 4

    assert calibrate_database(db, tmp_path / "a.json").collection["sheets"] == 8
    db.unlink()
    known = write_scan(tmp_path / "known.tif", front(1, 2, size_mm=30), DPI)
    letter = write_scan(tmp_path / "letter.tif", rescanned(front(1, size_mm=30), 183, 28), DPI)
    result = compare(letter, known, calibration=tmp_path / "a.json")
    assert result.lr is None and "part of its collection" in " ".join(result.objections)
