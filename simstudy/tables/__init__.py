"""Reading users' data files. Pandas is imported only when a table is read."""

from simstudy.tables.encoder import Encoder
from simstudy.tables.load import load_table, table_from_arrays
from simstudy.tables.reading import Reading
from simstudy.tables.table import Table

__all__ = ["Encoder", "Reading", "Table", "load_table", "table_from_arrays"]
