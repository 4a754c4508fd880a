"""The `ref` on each line of a sheet.

A ref such as r12x9f3a07c1v1n2 has these parts:

    r12         the row's number when it was handed out
    x9f3a07c1   a hash of its id and its features, which another pool's row does not share
    v1          how many of its answers had been withdrawn or corrected by then, if any
    n2          how often classes had been renamed by then, if ever

On a sheet of rechecks, it ends in c.
"""

import re
from typing import NamedTuple

from dask_al.core.arrays import Floats
from dask_al.core.hashing import digest

_REFERENCE = re.compile(r"(r(\d{1,18})x[0-9a-f]{4,8})(?:v(\d{1,9}))?(?:n(\d{1,9}))?(c?)")
RECHECK = "c"


class Reference(NamedTuple):
    code: str  # its first two parts
    row: int
    revision: int
    renames: int
    is_recheck: bool

    @property
    def has_counts(self) -> bool:
        """False for the short refs of releases up to 0.4.0, which never counted anything."""
        return len(self.code.partition("x")[2]) > 4 or self.revision > 0

    @classmethod
    def parse(cls, text: str) -> "Reference | None":
        found = _REFERENCE.fullmatch(text.lower())
        if found is None:
            return None
        code, row, revision, renames, mark = found.groups()
        return cls(code, int(row), int(revision or 0), int(renames or 0), bool(mark))


def code_for(row: int, row_id: str, features: Floats) -> str:
    return f"r{row}x{digest(row_id, features.astype('<f4').tobytes()) % 2**32:08x}"


def rows_by_code(rows: list[int], references: list[str]) -> dict[str, int]:
    """What the log records of a sheet's refs."""
    codes = (found.code for found in map(Reference.parse, references) if found)
    return dict(zip(codes, rows, strict=True))
