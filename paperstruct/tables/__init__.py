"""A user's CSV, TSV or xlsx as named columns, and CSV that a spreadsheet opens safely."""

from paperstruct.tables.read import TABLE_SUFFIXES, read_table
from paperstruct.tables.table import Table, column_name
from paperstruct.tables.write import csv_kind, write_csv

__all__ = ["TABLE_SUFFIXES", "Table", "column_name", "csv_kind", "read_table", "write_csv"]
