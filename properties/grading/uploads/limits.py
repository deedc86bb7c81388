"""How much an upload may hold. docs/uploads.md states the same figures."""

MIB = 1024 * 1024

FILE_BYTES = 10 * MIB
FOLDER_DEPTH = 24

# Helpers and data are copied for every step, so what does not fit is left out.
SUPPORT_FILES = 1_000
SUPPORT_BYTES = 30 * MIB

# A zip found in PATH shares these with every zip inside it. PATH itself, being a whole class,
# has CLASS_FACTOR times as much.
ZIP_ENTRIES = 100_000
INNER_ZIPS = 5_000
INNER_ZIP_BYTES = 1024 * MIB
CLASS_FACTOR = 10
ZIP_DEPTH = 5
# A real zip hardly shrinks when it is zipped again.
INNER_ZIP_RATIO = 100


def in_mib(size: int) -> str:
    return f"{size / MIB:,.1f}".removesuffix(".0") + " MiB"
