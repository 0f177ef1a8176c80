"""A record after years of upkeep, and a bundle in the other party's hands."""

import hashlib
import json
import shutil
import sys
import zipfile
from functools import partial
from pathlib import Path

import pytest
import tifffile
from paper import DPI

import paperstruct
from paperstruct import Database, add_scans, bundle, replay
from paperstruct.casework.calibration import fit, population, trials
from paperstruct.casework.calibration.cache import Cache
from paperstruct.casework.records import bag
from paperstruct.database import relabel_sheets, remove_sheet
from paperstruct.errors import OutputError, RecordError
from paperstruct.simulate import simulate_sheet, write_scan

pytestmark = pytest.mark.usefixtures("quick_signatures")

# Their natural order is not that of their letters, and a bundle must keep the one that counts.
SOURCES = "secret-9", "Secret-10", "secret-11", "SECRET-b", "secret-a", "secret-own"
CASE = "case/letter_front.tif", "case/pack"


def scan(path, stock, sheet, size_mm=30):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    pixels = simulate_sheet(stock, sheet, dpi=DPI, size_mm=size_mm, angle_deg=7 + 11 * sheet)[0]
    write_scan(Path(path), pixels, DPI)


@pytest.fixture(scope="module", autouse=True)
def quick_work():
    """Spare each case its figures, and most of its interval's resamples."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("paperstruct.report.html._embedded", lambda *figure: "data:,")
        patch.setattr(fit, "fit_calibration", partial(fit.fit_calibration, resamples=20))
        yield


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    root = tmp_path_factory.mktemp("records") / "private & co"
    for stock, source in enumerate(SOURCES):
        for sheet in range(2):
            scan(root / f"scans/{source}/hidden{sheet}.tif", stock, sheet)
    add_scans(root / "lab.db", root / "scans", labels={"supplier": "Confidential"})
    relabel_sheets(root / "lab.db", SOURCES[0], labels={"price": "Confidential"}, reason="hidden")
    scan(root / CASE[0], 40, 0)
    scan(root / "case/pack/k1.tif", 40, 1)
    shutil.copy(root / "scans/secret-own/hidden0.tif", root / "case/pack/k2.tif")
    result = paperstruct.compare(*(root / name for name in CASE), database=root / "lab.db")
    paperstruct.write_report(result, root / "r.html", notes=f"see {root / 'notes.txt'}")
    assert result.lr
    bundle(root / "r.json", root / "r.zip")
    return root


@pytest.fixture(autouse=True)
def lab(original, tmp_path, monkeypatch):
    """A copy, with the original out of reach, since a record knows where that was."""
    monkeypatch.chdir(shutil.copytree(original, tmp_path / "lab"))
    aside = original.rename(original.with_name("aside"))
    yield
    aside.rename(original)


def members(file="r.zip"):
    with zipfile.ZipFile(file) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def repack(files, *, sealed=False, folder=""):
    """Write a bundle with these files. If `sealed`, its manifests agree with them."""
    for manifest in ("manifest-sha256.txt", "tagmanifest-sha256.txt") if sealed else ():
        listed = [n for n in files if n.startswith("data/") == (manifest[0] == "m")]
        lines = (f"{hashlib.sha256(files[n]).hexdigest()}  {n}\n" for n in listed if n != manifest)
        files[manifest] = "".join(lines).encode()
    with zipfile.ZipFile("other.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(folder + name, data)
    return "other.zip"


def with_record(change, file="r.zip"):
    files = members(file)
    change(record := json.loads(files["data/record.json"]))
    return repack(files | {"data/record.json": json.dumps(record).encode()}, sealed=True)


def test_a_record_replays_after_every_kind_of_upkeep(cli):
    scan("inbox/img001.tif", 7, 0)
    add_scans("lab.db", "inbox", source="week 1", copy_to="scans")
    relabel_sheets("lab.db", SOURCES[1], new_source="renamed", labels={"mill": "M"}, reason="why")
    relabel_sheets("lab.db", "renamed", new_source="again", reason="why")
    remove_sheet("lab.db", SOURCES[2], "hidden0", reason="torn")
    add_scans("lab.db", f"scans/{SOURCES[0]}")  # which have moved
    scan(f"scans/{SOURCES[0]}/hidden0.tif", 0, 5)
    assert add_scans("lab.db", f"scans/{SOURCES[0]}", update="rescanned").added == 1
    for sheet in range(2):
        scan(f"theirs/colleague/{sheet}.tif", 8, sheet)
    add_scans("theirs.db", "theirs")
    add_scans("lab.db", "theirs.db")
    shutil.rmtree("scans")
    Path("lab.db").rename("moved.db")

    assert "--database" in cli("replay", "r.json").stdout
    found = replay("r.json", database="moved.db", today=True)
    assert found.reproduced
    now, (change,) = paperstruct.compare(*CASE, database="moved.db"), found.today.results
    assert change.today == pytest.approx(now.log10_lr) != change.recorded
    assert "LR today" in cli("replay", "r.json", "--database", "moved.db", "--today").stdout
    assert replay("r.json", database="theirs.db").changed_inputs == ("theirs.db has changed",)
    assert bundle("r.json", "late.zip", database="moved.db").reproduced


def test_an_exclusion_follows_a_relabel_into_today():
    result = paperstruct.compare(CASE[0], "case/pack/k1.tif", database="lab.db", exclude="secret-a")
    record = paperstruct.write_report(result, "x.html")
    relabel_sheets("lab.db", "secret-a", new_source="seized", reason="why")
    assert replay(record, today=True).today.collection["sources"] == len(SOURCES) - 1
    made = bundle(record, "x.zip").file  # which cannot follow it, and says so
    assert replay(made, database="lab.db", today=True).today.not_excluded == ("secret-a",)


def test_a_bundle_is_a_valid_bag(tmp_path):
    bagit = pytest.importorskip("bagit", exc_type=ImportError)  # its only wheel needs pkg_resources
    shutil.unpack_archive("r.zip", tmp_path / "bag")
    bagit.Bag(str(tmp_path / "bag")).validate()


def test_a_bundle_replays_alone_and_discloses_nothing(tmp_path, monkeypatch):
    files = members()
    report = files.pop("data/report.html").decode()
    assert "see notes.txt" in report
    for word in ("secret", "hidden", "confidential", "private", "records"):
        assert [name for name in files if word.encode() in files[name].lower()] == []
    assert "private" not in report

    shutil.unpack_archive("r.zip", tmp_path / "bag")
    with Database(tmp_path / "bag/data/collection.db") as extract:
        assert (len(extract.entries()), extract.log()) == (10, ())  # without the case's own source
    Path("r.zip").rename(tmp_path / "alone.zip")
    monkeypatch.chdir(tmp_path)
    shutil.rmtree("lab")
    assert replay("alone.zip").reproduced and replay("bag/data/record.json").reproduced


def test_names_are_kept_only_when_asked():
    bundle("r.json", "r.zip", keep_names=True, overwrite=True)
    assert b"Confidential" in members()["data/collection.db"]
    with pytest.raises(OutputError, match="no bundle"):
        bundle("r.json", "lab.db", overwrite=True)


def calibrated():
    relabel_sheets("lab.db", "secret-own", new_source="secret-twin", reason="hidden")
    paperstruct.calibrate_database("lab.db", "fixed.json")
    return paperstruct.compare(CASE[0], "case/pack/k1.tif", calibration="fixed.json")


def by_mill():
    for number, source in enumerate(SOURCES):
        relabel_sheets("lab.db", source, labels={"mill": f"secret {9 - number}"}, reason="hidden")
    return paperstruct.compare_pages("case", database="lab.db", source_column="mill")


def small():
    scan("case/scrap.tif", 40, 3, size_mm=20)
    return paperstruct.compare("case/scrap.tif", "case/pack/k1.tif", "1d", database="lab.db")


def with_a_lost_exhibit():
    Path("case/pack/.in the cloud.tif.icloud").touch()
    Path("case/pack/100% torn.tif").write_bytes(Path(CASE[0]).read_bytes()[:9000])
    return paperstruct.compare_case(CASE[0], "case/pack", database="lab.db", max_sources=5)


def study():
    return paperstruct.validate("lab.db", methods=["1d"], max_sources=5)


def as_printed():
    return paperstruct.validate("lab.db", methods=["2012:1d"], max_sources=5)


@pytest.mark.parametrize(
    "work", [calibrated, by_mill, small, with_a_lost_exhibit, study, as_printed]
)
def test_every_kind_of_record_can_be_bundled(work):
    made = bundle(paperstruct.write_report(work(), "x.html"), "x.zip")
    assert (made.reproduced, made.reference_scans) == (
        True,
        {small: 12, as_printed: 10}.get(work, 0),
    )
    files = members("x.zip")
    assert Path.cwd().parent.name.encode() not in b"".join(files.values())
    assert [n for n in files if b"secret" in files[n].lower()] in ([], ["data/report.html"])


def test_a_changed_a_missing_and_an_added_file_are_named(cli):
    files = members()
    assert replay(repack(files, folder="case 7/")).reproduced
    files["data/report.html"] += b" "
    files["data/more.txt"] = files.pop("data/exhibits/2/k1.tif")
    result = cli("replay", repack(files))
    assert result.exit_code == 1
    assert result.stdout.splitlines()[:3] == [
        "data/exhibits/2/k1.tif is missing",
        "data/more.txt was added",
        "data/report.html has changed",
    ]
    data = Path("r.zip").read_bytes()
    Path("r.zip").write_bytes(data.replace(b"Comparison of paper", b"Comparison of Paper"))
    assert replay("r.zip").changed_inputs == ("data/report.html has changed",)
    Path("r.zip").write_bytes(data[:-1000])
    assert "cut short" in cli("replay", "r.zip").stderr


@pytest.mark.parametrize(
    "name", ["../x", "/x", "C:x", "data/NUL", "DATA/record.json", "data/collection.db-journal"]
)
def test_a_bundle_with_an_unsafe_name_is_refused(name):
    with pytest.raises(RecordError, match="unsafe"):
        replay(repack(members() | {name: b""}, sealed=True))


def test_a_bundle_past_the_limits_is_refused(monkeypatch):
    monkeypatch.setattr(bag, "_ANY_RATIO_BYTES", 0)
    with pytest.raises(RecordError, match="would unpack to"):
        replay(repack({"bagit.txt": bytes(100_000)}))
    monkeypatch.setattr(bag, "MAX_BYTES", 1000)
    for call in (lambda: replay("r.zip"), lambda: bundle("r.json", "x.zip")):
        with pytest.raises(RecordError, match="1,000"):
            call()


def test_a_bundle_reads_nothing_outside_itself():
    def point_outside(record):
        del record["bundled"]
        record["result"]["questioned"]["sides"][0]["file"] = str(Path(CASE[0]).absolute())

    with pytest.raises(RecordError, match="outside its bundle"):
        replay(with_record(point_outside))


def test_a_bundle_chooses_no_code_and_no_cluster(monkeypatch):
    Path("theirs.py").write_text("def score(a, b):\n    return float(a.profile @ b.profile)\n")
    monkeypatch.syspath_prepend(Path.cwd())
    record = paperstruct.write_report(paperstruct.compare(*CASE, "theirs:score"), "x.html")
    del sys.modules["theirs"]
    assert "not given" in bundle(record, "x.zip").not_reproduced[0]
    with pytest.raises(RecordError, match="never imported"):
        replay("x.zip")
    assert "theirs" not in sys.modules
    assert replay("x.zip", methods=["theirs:score"]).reproduced

    bundle(paperstruct.write_report(study(), "y.html"), "y.zip")
    monkeypatch.setattr("paperstruct.pools.executor.cluster_pool", None)
    asking = with_record(lambda r: r["result"]["options"].update(scheduler="none"), "y.zip")
    assert replay(asking).reproduced


def test_repeated_pieces_are_sought_once_for_each_state_of_the_collection(monkeypatch):
    with Database("lab.db") as database, monkeypatch.context() as patch:
        patch.setattr(population, "repeats", None)
        assert (
            population.choose(database, "source", None, 0, kept=Cache(database.path)).repeats == ()
        )
    trimmed = tifffile.imread("scans/secret-a/hidden0.tif")[3:, 3:]
    add_scans("lab.db", write_scan("again/secret-a/trimmed.tif", trimmed, DPI))
    with Database("lab.db") as database:
        for _ in ("found", "kept"):
            [repeat] = population.choose(
                database, "source", None, 0, kept=Cache(database.path)
            ).repeats
            assert (repeat.entry.sheet, repeat.of.sheet) == ("trimmed", "hidden0")
            monkeypatch.setattr(population, "repeats", None)


def test_a_wrong_score_in_the_cache_is_neither_reproduced_nor_bundled(monkeypatch):
    Path("lab.db.cache").unlink()
    among = trials.scores_among
    with monkeypatch.context() as patch:
        patch.setattr(trials, "scores_among", lambda *given: among(*given) + 1)
        paperstruct.compare(*CASE, database="lab.db")
    record = paperstruct.write_report(paperstruct.compare(*CASE, database="lab.db"), "x.html")
    assert replay(record).differences
    with pytest.raises(RecordError, match="would not reproduce"):
        bundle(record, "x.zip")
    assert not Path("x.zip").exists()
