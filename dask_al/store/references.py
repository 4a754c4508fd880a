"""The `ref` on each line of a sheet, and what a pool must remember to read it back.

A ref such as r12x9f3a07c1v1n2 has these parts:

    r12         the row's number when it was handed out
    x9f3a07c1   a hash of its id and its features, which another pool's row does not share
    v1          how many of its answers had been withdrawn or corrected by then, if any
    n2          how often classes had been renamed by then, if ever
"""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from dask_al.core.annotations import Annotation
from dask_al.core.arrays import Floats
from dask_al.core.classes import loose
from dask_al.core.errors import InputError
from dask_al.core.hashing import digest

_REFERENCE = re.compile(r"(r(\d{1,18})x[0-9a-f]{4,8})(?:v(\d{1,9}))?(?:n(\d{1,9}))?")


class Reference(NamedTuple):
    code: str  # its first two parts
    row: int
    revision: int
    renames: int

    @property
    def has_counts(self) -> bool:
        """False for the short refs of releases up to 0.4.0, which never counted anything."""
        return len(self.code.partition("x")[2]) > 4 or self.revision > 0

    @classmethod
    def parse(cls, text: str) -> "Reference | None":
        found = _REFERENCE.fullmatch(text.lower())
        return found and cls(found[1], int(found[2]), int(found[3] or 0), int(found[4] or 0))


def code_for(row: int, row_id: str, features: Floats) -> str:
    return f"r{row}x{digest(row_id, features.astype('<f4').tobytes()) % 2**32:08x}"


def rows_by_code(rows: list[int], references: list[str]) -> dict[str, int]:
    """What the log records of a sheet's refs."""
    codes = (found.code for found in map(Reference.parse, references) if found)
    return dict(zip(codes, rows, strict=True))


@dataclass
class References:
    """The refs that a pool has handed out, and what has happened since to change their answers."""

    rows: dict[str, int] = field(default_factory=dict)  # by code
    renames: list[dict[str, str]] = field(default_factory=list)  # oldest first
    # Each row's labels that were withdrawn or corrected, oldest first. A skip is "".
    overruled: dict[int, list[str]] = field(default_factory=dict)
    # The rows that have been pending since before a rename, with the number of earlier renames.
    waiting: dict[int, int] = field(default_factory=dict)

    def texts_for(self, rows: list[int], ids: list[str], features: Floats) -> list[str]:
        """The refs for a sheet. A row that is handed out already keeps its code."""
        codes = {row: code for code, row in self.rows.items()}
        texts = []
        for row, row_id, own in zip(rows, ids, features, strict=True):
            counts = {"v": len(self.overruled.get(row, ())), "n": len(self.renames)}
            suffixes = [f"{letter}{count}" for letter, count in counts.items() if count]
            texts.append((codes.get(row) or code_for(row, row_id, own)) + "".join(suffixes))
        return texts

    def current_name(self, label: str, renames: int, classes: Collection[str]) -> str:
        """What a class is called among today's `classes`, from its name after so many renames."""
        for names in self.renames[renames:]:
            alike = (new for old, new in names.items() if loose(old) == loose(label))
            label = names.get(label) or (label if label in classes else next(alike, label))
        return label

    def certain_name(self, label: str, renames: int, classes: Collection[str], remedy: str) -> str:
        """`current_name` of a label that may be from any time since. Raises if that matters."""
        name = self.current_name(label, renames, classes)
        if loose(name) != loose(label) and loose(label) in map(loose, classes):
            raise InputError(
                f"Classes were renamed, so {label!r} may mean what is now called {name!r}. Nothing "
                f"was stored. {remedy}"
            )
        return name

    def name_in_table(self, label: str, classes: Collection[str]) -> str:
        """The class of a label in a table that is ingested now, and may predate every rename."""
        remedy = "Leave the column out with --ignore, and send its labels with `dask-al label`."
        return self.certain_name(label, 0, classes, remedy)

    def observe(self, new: Mapping[int, Annotation], taken: Mapping[int, Annotation]) -> None:
        """Take note of the `new` annotations, given those before them."""
        for row, annotation in new.items():
            self.waiting.pop(row, None)
            before = taken.get(row)
            if before is None or before.status == "pending":
                continue
            if (before.status, before.label) != (annotation.status, annotation.label):
                self.overruled.setdefault(row, []).append(before.label or "")

    def hand_out(self, codes: dict[str, int] | None, new: Mapping[int, Annotation]) -> None:
        """Take note of a sheet's refs."""
        if codes:
            self.rows.update(codes)
            return
        # Releases up to 0.4.0 logged no refs, and theirs hash only the id.
        for row, annotation in new.items():
            if annotation.status == "pending":
                self.rows[f"r{row}x{digest(annotation.id) % 2**16:04x}"] = row

    def rename(self, names: dict[str, str], pending: Iterable[int]) -> None:
        for row in pending:
            self.waiting.setdefault(row, len(self.renames))
        self.renames.append(names)
        for answers in self.overruled.values():
            answers[:] = [names.get(label, label) for label in answers]

    def moved(self, rows: Mapping[int, int]) -> "References":
        """For a pool in which the rows have these new numbers."""
        return References(
            {code: rows[row] for code, row in self.rows.items() if row in rows},
            self.renames,
            {rows[row]: answers for row, answers in self.overruled.items() if row in rows},
            {rows[row]: count for row, count in self.waiting.items() if row in rows},
        )
