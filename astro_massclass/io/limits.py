"""How large an input may be, and how much of it is held at a time."""

#: Rows classified at a time. A multiple of the model's block, so that chunks change no digit of the result.
CHUNK_ROWS = 2**17
#: Wide tables get fewer rows in a chunk, to stay near this many cells.
CHUNK_CELLS = 2**23
#: Rows that are printed or parsed at a time: so few stay in the processor's cache.
BLOCK_ROWS = 2**13

#: Bytes, after decompression, of a format that must be read whole (VOTable, ECSV, IPAC, CDS).
MAX_WHOLE_BYTES = 2 * 2**30
#: How many times its own size a compressed file may unpack to.
MAX_INFLATION = 200
#: Far more than any catalogue has. Every name is tried against every band, so their number must be bounded.
MAX_COLUMNS = 5000
#: A longer line shows a file that is no text table.
MAX_LINE_BYTES = 2**20
#: Values in a table's metadata. YAML's aliases let a header of a few lines stand for billions.
MAX_META_VALUES = 10**6


def unpacked_limit(size: int) -> int:
    """Return the most bytes that a compressed file of this size may hold. Small files get 64 MiB."""
    return MAX_INFLATION * size + 64 * MAX_LINE_BYTES


def chunk_rows(n_columns: int) -> int:
    """Return the number of rows in a chunk of a table this wide."""
    return max(1, min(CHUNK_ROWS, CHUNK_CELLS // max(n_columns, 1)) // BLOCK_ROWS) * BLOCK_ROWS
