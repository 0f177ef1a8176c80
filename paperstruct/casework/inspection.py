"""What was read from a scan, and whether it can be used."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from os import PathLike
from typing import Any

from paperstruct.arrays import Image
from paperstruct.casework.exhibits.preview import Preview, Thumbnail
from paperstruct.display import Brief, Shown
from paperstruct.errors import ScanError, UnusableScanError
from paperstruct.features import DEFAULT_SETTINGS, Region, Settings, Signature, Stages, extract
from paperstruct.features.lattice import Lattice, find_lattices
from paperstruct.features.which_paper import SeveralPapersError
from paperstruct.pools import EVERY_CORE, Executor
from paperstruct.scan import PageInfo, read_info, read_scan
from paperstruct.scan.read import check_page
from paperstruct.scan.resolution import GivenDpi


@dataclass(frozen=True, eq=False)
class Analysis(Brief, shows="signature"):
    """The stages of a page whose pixels could be used."""

    preview: Preview
    spectrum: Image
    dilated: Image
    signature: Signature

    @classmethod
    def of(cls, stages: Stages) -> "Analysis":
        return cls(Preview.of(stages), stages.spectrum, stages.dilated, stages.signature)

    @property
    def lattices(self) -> tuple[Lattice, ...]:
        return find_lattices(self.signature.peaks)


@dataclass(frozen=True, eq=False)
class Inspection(
    Shown, shows="info.name problems analysis.signature.quality.firm_peaks info.simulated"
):
    """One page. `damaged` means that its pixels could not be read at all."""

    info: PageInfo
    problems: tuple[str, ...]
    analysis: Analysis | None = None
    damaged: bool = False
    picture: Thumbnail | None = None  # of a page that was read, and then stopped
    regions: tuple[Region, ...] = ()  # one on each paper, if it shows several

    def describe(self) -> dict[str, Any]:
        document = {
            **asdict(self.info),
            "file": str(self.info.file),
            "usable": not self.problems,
            "problems": self.problems,
            "regions": [asdict(region) for region in self.regions],
        }
        if self.analysis is None:
            return document
        signature = self.analysis.signature
        return {
            **document,
            **asdict(signature.quality),
            "masked_share": signature.quality.masked_share,
            "dpi_used": (signature.origin.dpi_x, signature.origin.dpi_y),
            "pitch_origin": signature.origin.pitch_origin,
            "area_used": asdict(self.analysis.preview.area),
            "lattices": [lattice.describe() for lattice in self.analysis.lattices],
            "peaks": [
                {"wavelength_mm": p.wavelength_mm, "angle_deg": p.angle_deg, **asdict(p)}
                for p in signature.peaks
            ],
        }


def inspect(
    path: str | PathLike[str],
    *,
    page: int | None = None,
    dpi: GivenDpi | None = None,
    region: Region | None = None,
    settings: Settings = DEFAULT_SETTINGS,
) -> list[Inspection]:
    """Say what a scan states, whether it can be used, and what its peaks are.

    Parameters
    ----------
    path
        A scan.
    page
        Counted from 1. By default every page.
    dpi
        Pixels per inch, in place of what the file states: one number, or x and y.
    region
        The part of a scan to use, in mm. By default the sheet is sought in it.
    settings
        How signatures are made.

    Returns
    -------
    list of Inspection
        One for each page. A page that cannot be used has `problems`.

    Raises
    ------
    ScanError
        If no header can be read.

    Examples
    --------
    >>> [page] = inspect("scans/simulated-01/sheet1_front.tif")
    >>> round(page.info.dpi_x), page.problems
    (600, ())
    """
    return list(inspect_pages(pages_of(path, page), dpi, region, settings))


def pages_of(path: str | PathLike[str], page: int | None) -> Sequence[PageInfo]:
    """Return one page of a file, or all of them."""
    pages = read_info(path)
    check_page(path, page, len(pages))
    return pages if page is None else [pages[page - 1]]


def inspect_pages(
    pages: Sequence[PageInfo],
    dpi: GivenDpi | None,
    region: Region | None,
    settings: Settings,
    executor: Executor = EVERY_CORE,
) -> Iterator[Inspection]:
    jobs = (partial(_inspected, info, dpi, region, settings) for info in pages)
    return executor.sheets("inspecting pages", jobs, len(pages))


def _inspected(
    info: PageInfo, dpi: GivenDpi | None, region: Region | None, settings: Settings
) -> Inspection:
    scan = None
    try:
        scan = read_scan(info.file, page=info.page, dpi=dpi)
        stages = extract(scan, settings, region=region)
    except ScanError as error:
        return Inspection(
            info,
            tuple(error.problems) if isinstance(error, UnusableScanError) else (str(error),),
            damaged=not isinstance(error, UnusableScanError),
            picture=Thumbnail.of(scan) if scan else None,
            regions=tuple(error.regions) if isinstance(error, SeveralPapersError) else (),
        )
    return Inspection(info, stages.signature.quality.problems, Analysis.of(stages))
