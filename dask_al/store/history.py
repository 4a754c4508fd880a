"""Every annotation that a pool's rows have had."""

from dask_al.core.annotations import Annotation
from dask_al.storage import log
from dask_al.storage.folder import Folder
from dask_al.store.changes.marks import Marks
from dask_al.store.changes.rows import Overwrite

LoggedAnnotation = tuple[str, int, Annotation]  # with its time and its row


def history(folder: Folder, kind: type[Marks] = Marks) -> list[LoggedAnnotation]:
    """All annotations of one kind, oldest first."""
    found: list[LoggedAnnotation] = []
    for time, changes in log.entries(folder, 0):
        for change in changes:
            if change["kind"] == Overwrite.kind:  # the changes after it repeat the history
                found.clear()
            elif change["kind"] == kind.kind:
                marks = kind.from_json(change)
                found += [(marks.time or time, *pair) for pair in marks.annotations.items()]
    return found
