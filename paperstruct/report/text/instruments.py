"""What two scans of one piece of paper say of the instruments."""

from paperstruct.casework.instrument_check import InstrumentCheck, Scanned
from paperstruct.errors import some_of
from paperstruct.report.text.formatting import counted

_MAX_NAMED_PEAKS = 6  # a line or two


def verdict(check: InstrumentCheck | None) -> list[str]:
    line = "Two scans of one piece are a check of the instruments, and no evidence of a source."
    return [f"{line} {_verdict(check)}"] if check else []


def measurements(check: InstrumentCheck | None) -> list[str]:
    if check is None:
        return []
    return [
        f"Error of scale: the questioned scan shows the paper {check.scale_x_percent:+z.1f}% in x"
        f" and {check.scale_y_percent:+z.1f}% in y against the known scan, with a skew of"
        f" {abs(check.skew_deg):.1f} degrees.",
        _kept("questioned", check.questioned),
        _kept("known", check.known),
    ]


def _verdict(check: InstrumentCheck) -> str:
    if check.can_be_mixed:
        return "On this sheet they agree, so their scans can be mixed."
    if check.can_be_mixed is None:
        return "Their peaks differ, but one is the other's mirror image. Scan one face on both."
    why = {
        "scale": f"their scales differ by over {check.MAX_SCALE_PERCENT:g}%",
        "skew": f"they are skewed by over {check.MAX_SKEW_DEG:g} degrees",
        "peaks": "one has strong peaks that the other lacks",
    }
    return f"Their scans should not be mixed: {', and '.join(why[f] for f in check.faults)}."


def _kept(role: str, scan: Scanned) -> str:
    by = f", by {scan.scanner}," if scan.scanner else ""
    finest = f"; its finest marks are {scan.finest_mm:.2f} mm apart" if scan.finest_mm else ""
    alone = [
        f"{peak.wavelength_mm:.3f} mm at {peak.angle_deg:.0f} degrees"
        + ("" if peak.cause == "paper" else " (set aside)")
        for peak in scan.only_here
    ]
    return (
        f"The {role} {scan.side}{by} kept {counted(scan.firm_peaks, 'firm peak')}{finest}. Strong"
        f" peaks that only it has: {some_of(alone, _MAX_NAMED_PEAKS) or 'none'}."
    )
