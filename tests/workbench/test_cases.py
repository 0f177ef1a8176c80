"""A case's list of sheets, without a browser."""

from paperstruct.simulate import simulate_sheet, write_scan
from paperstruct.workbench.cases import INBOX, CaseFile
from paperstruct.workbench.folder import Folder


def test_two_folders_of_one_name_stay_two_sources_in_the_inbox(tmp_path):
    pixels, _ = simulate_sheet(0, size_mm=12, dpi=300)
    inbox = CaseFile.open(Folder.at(tmp_path), INBOX)
    for week, sheet in (("may", "a"), ("june", "b"), ("may", "c"), ("june", "d")):
        scan = write_scan(inbox.folder.inside(week, "pack", f"{sheet}.tif"), pixels, 300)
        inbox.add([scan.parent], None)
    packs = {pack: [sheet.name for sheet in sheets] for pack, sheets in inbox.packs.items()}
    assert packs == {"": [], "pack": ["a", "c"], "june/pack": ["b", "d"]}
