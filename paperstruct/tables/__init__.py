"""A user's CSV, TSV or xlsx as named columns, and CSV that a spreadsheet opens safely.

These names serve the other parts, and are not part of the API.
"""

from paperstruct.tables.read import TABLE_SUFFIXES as TABLE_SUFFIXES
from paperstruct.tables.read import read_table as read_table
from paperstruct.tables.table import Table as Table
from paperstruct.tables.table import column_name as column_name
