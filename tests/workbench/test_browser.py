"""An examiner's work, in Chromium. The tests share a folder, and the demonstration's paper."""

import json
import re
import shutil
import zipfile

import numpy as np
import PIL.Image
import pytest
import tifffile
from playwright.sync_api import expect, sync_playwright
from served import Served

import paperstruct
from paperstruct.hashing import file_sha256
from paperstruct.scan import find_sheets
from paperstruct.simulate import simulate_sheet, write_collection

pytestmark = [
    pytest.mark.browser,
    pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on the PATH"),
]

HOSTILE = "<img src=x onerror=alert(1)> {{7*7}} Łódź"
expect.set_options(timeout=180_000)  # the first comparison compiles the method


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture(scope="module")
def lab(browser, tmp_path_factory):
    served = Served(tmp_path_factory.mktemp("lab"))
    with browser.new_page() as page:
        page.goto(served.address)
        page.get_by_role("button", name="Make the demonstration").click()
        expect(page.get_by_role("link", name="Demonstration")).to_be_visible()
    shutil.copy(served.folder / "demonstration.db", served.folder / "reference.db")
    yield served
    served.kill()


@pytest.fixture
def page(browser, lab):
    """A page on the smallest screen. It may ask no other host, run no user's text and not fail."""
    with browser.new_page(viewport={"width": 1366, "height": 768}) as page:
        asked, faults = [], []
        page.on("request", lambda request: asked.append(request.url))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        page.goto(lab.address)
        yield page
        assert not faults
        assert all(url.startswith(("http://127.0.0.1:", "data:")) for url in asked)
        assert not re.search(r"Traceback| --[a-z]|\{\"", page.inner_text("body"))
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def press(within, name):
    within.get_by_role("button", name=name).first.click()


def follow(within, name):
    within.get_by_role("link", name=name).first.click()


def start_case(page, title):
    page.get_by_label("Case number").fill(title)
    page.keyboard.press("Enter")


def drop(within, *files):
    with within.page.expect_navigation():
        within.get_by_label("Choose files").set_input_files(files)


def questioned(page):
    return page.get_by_role("region", name="Questioned sheets")


def test_the_demonstration_gives_the_commands_ratio_a_pdf_and_a_bundle(page, lab, tmp_path):
    follow(page, "Demonstration")
    expect(page.get_by_text("Usable", exact=True)).to_have_count(6)
    expect(page.locator(".demonstration")).to_contain_text("simulated")
    press(page, "Letters against packs")
    expect(page.locator("h1")).to_contain_text("1 for the same source (H1), 1 for another source")
    expect(page.frame_locator("#report").locator("h1")).to_contain_text("Paper structure")
    expect(page.get_by_alt_text("One laid over the other")).to_have_count(2)

    record = lab.folder / "cases/Demonstration/result-1/report.json"
    letter, *desk = find_sheets(lab.folder / "demonstration/case/simulated-01").sheets[::-1]
    direct = paperstruct.compare(letter, desk, database=lab.folder / "demonstration.db")
    shown = json.loads(record.read_text())["result"]["results"][0]
    assert (shown["score"], shown["log10_lr"]) == pytest.approx((direct.score, direct.log10_lr))

    press(page, "Make a bundle")
    with page.expect_download() as download:
        follow(page, "Download the bundle")
    download.value.save_as(tmp_path / "case.zip")
    assert zipfile.is_zipfile(tmp_path / "case.zip")
    assert paperstruct.replay(tmp_path / "case.zip").reproduced
    page.goto(f"{page.url}report.html")
    assert page.pdf().count(b"/Type /Page\n") > 3


def test_refusals_are_mended_in_place_and_a_restart_loses_nothing(page, lab, tmp_path):
    pixels = simulate_sheet(0, 7, dpi=300, size_mm=60)[0]
    PIL.Image.fromarray(pixels).save(scan := tmp_path / "bare.png")
    start_case(page, HOSTILE)
    press(page, "Letters against packs")
    expect(page.get_by_role("alert")).to_have_text("Add a questioned sheet first.")
    drop(questioned(page), scan)
    card = page.get_by_role("article", name="bare")
    expect(card).to_contain_text("The file states no resolution; give the resolution it was")
    card.get_by_label("Resolution").fill("300")
    page.keyboard.press("Enter")
    expect(card).to_contain_text("Usable")

    follow(card, "Front")
    box = page.locator("#drawing image").bounding_box()
    page.mouse.move(box["x"] + box["width"] / 6, box["y"] + box["height"] / 4)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 5 / 6, box["y"] + box["height"] * 3 / 4)
    page.mouse.up()
    expect(page.get_by_role("button", name="Use the whole sheet")).to_be_visible()
    expect(page.locator("h1")).to_contain_text("Usable")

    lab.kill()
    lab.start()
    page.goto(lab.address)
    follow(page, HOSTILE)
    expect(card).to_contain_text("a region")
    follow(page.get_by_role("region", name="New known paper"), "Pick from the folder")
    follow(page, "demonstration")
    page.get_by_role("link", name="case", exact=True).click()
    page.get_by_label("All of simulated-02").check()
    press(page, "Add the ticked")
    page.get_by_label("Give a likelihood ratio").uncheck()
    press(page, "Letters against packs")
    expect(page.frame_locator("#report").locator(".first")).to_contain_text(HOSTILE)

    [record] = lab.folder.glob("cases/*Łódź/result-1/report.json")
    region = json.loads(record.read_text())["result"]["questioned"]["sides"][0]["region"]
    assert list(region.values()) == pytest.approx([10, 15, 40, 30], abs=0.3)
    assert paperstruct.replay(record).reproduced
    assert file_sha256(record.parents[1] / "scans/1/bare.png") == file_sha256(scan)


def test_a_duplex_contract_is_arranged_cancelled_and_asked_again(page, tmp_path):
    sheets = [simulate_sheet(stock, n, dpi=300, size_mm=35) for n, stock in enumerate((3, 3, 5, 3))]
    pages = [front for front, _ in sheets] + [back for _, back in sheets[::-1]]
    options = {"resolution": (300, 300), "resolutionunit": "INCH", "photometric": "minisblack"}
    tifffile.imwrite(tmp_path / "contract.tif", np.array(pages), **options)
    start_case(page, "contract")
    drop(questioned(page), tmp_path / "contract.tif")
    expect(page.get_by_role("article")).to_have_count(8)
    page.get_by_label("The pages of").select_option("REVERSED")
    press(page, "Arrange")
    expect(page.get_by_role("article")).to_have_count(4)

    press(page, "The odd page")
    press(page.locator("#asking"), "Cancel")
    expect(page.locator("#asking")).to_contain_text("cancelled")
    expect(page.locator("#results")).to_be_empty()
    press(page, "The odd page")
    expect(page.locator("h1")).to_contain_text("contract pages 3 and 6 stands apart")


def test_a_folder_of_sources_is_filed_as_several(page, lab):
    write_collection(lab.folder / "old", sources=2, sheets=2, size_mm=30, dpi=300, seed=7)
    for name in ("01", "02"):
        (lab.folder / f"old/simulated-{name}").rename(lab.folder / f"old/mill {name}")
    follow(page, "Collection")
    follow(page, "File new scans")
    for button in ("Take all out", "File each folder as a source"):
        follow(page, "Pick from the folder")
        page.get_by_role("checkbox", name="All of old").check()
        press(page, "Add")
        expect(page.get_by_role("article").last).to_contain_text("mill 02/sheet2")
        press(page, button)
        expect(page.get_by_role("article")).to_have_count(0)
    with paperstruct.Database(lab.folder / "reference.db") as database:
        filed = [entry.source for entry in database.entries() if "mill" in entry.source]
    assert filed == ["mill 01", "mill 01", "mill 02", "mill 02"]


def test_the_collection_is_filed_searched_audited_and_relabelled(page, lab, tmp_path):
    stray = lab.folder / "demonstration/case/simulated-02"
    for week in ("sheet1", "sheet2"):  # the scanner calls both img001
        shutil.copy(stray / f"{week}_front.tif", tmp_path / "img001.tif")
        follow(page, "Collection")
        follow(page, "File new scans")
        drop(page.locator("main"), tmp_path / "img001.tif")
        page.get_by_label("Source").fill(HOSTILE)
        page.get_by_label("Label", exact=True).first.fill("brand")
        page.get_by_label("Value").first.fill("=Acme")
        press(page, "File these sheets")
        expect(page.locator("#filing")).to_contain_text("1 added")
        expect(page.get_by_role("article")).to_have_count(0)

    follow(page, "Cases")
    start_case(page, "leads")
    drop(questioned(page), stray / "sheet3_front.tif")
    press(page, "Leads from the collection")
    expect(page.locator("h1")).to_have_text(f"Demonstration First lead for sheet3: {HOSTILE}.")

    moved = {"reason": "a slip", "new_source": "simulated-05", "new_sheet": "stray"}
    paperstruct.database.relabel_sheets(
        lab.folder / "reference.db", "simulated-04", "sheet1", **moved
    )
    follow(page, "Collection")
    press(page, "Audit the collection")
    follow(page, "Open simulated-05")
    card = page.get_by_role("article", name="stray")
    card.get_by_label("Reason").fill("checked the box")
    press(card, "Relabel")
    expect(page.locator("h1")).to_have_text("Source simulated-04")
    card.get_by_text("Relabel or remove").click()
    card.get_by_label("Reason").fill("stained")
    press(card, "Remove")
    expect(page.get_by_role("cell", name="stained")).to_be_visible()
    with paperstruct.Database(lab.folder / "reference.db") as database:
        assert [r.reason for r in database.log()[-2:]] == ["checked the box", "stained"]
        filed = [entry for entry in database.entries() if entry.source == HOSTILE]
    assert [entry.labels for entry in filed] == [{"brand": "=Acme"}] * 2
    assert all(e.sides[0].file.file.is_relative_to(lab.folder / "collection") for e in filed)
