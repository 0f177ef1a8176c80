"""Seeded artificial paper with known truth, for tests, benchmarks and demonstrations."""

from paperstruct.simulate.files import write_collection, write_scan
from paperstruct.simulate.overprint import typescript
from paperstruct.simulate.paper import simulate_sheet
from paperstruct.simulate.stocks import Fabric, make_stock

__all__ = ["Fabric", "make_stock", "simulate_sheet", "typescript", "write_collection", "write_scan"]
