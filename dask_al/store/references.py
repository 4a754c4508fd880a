"""What a pool must remember to read back the refs on its sheets."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from dask_al.core.annotations import Annotation
from dask_al.core.arrays import Floats
from dask_al.core.classes import loose
from dask_al.core.errors import InputError
from dask_al.core.hashing import digest
from dask_al.sheets.refs import code_for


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
            if _overrules(annotation, before):
                answers = [before.label or ""]
                if before.status == "tied":
                    answers = sorted({vote.label for vote in before.votes} - {annotation.label})
                self.overruled.setdefault(row, []).extend(answers)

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


def _overrules(new: Annotation, before: Annotation) -> bool:
    """Whether an answer is withdrawn or corrected. One that is only outvoted still stands."""
    if (before.status, before.label) == (new.status, new.label):
        return False
    added = set(new.votes) - set(before.votes)
    is_outvoted = bool(before.votes) and set(before.votes) < set(new.votes)
    return not is_outvoted or any(vote.settles for vote in added)
