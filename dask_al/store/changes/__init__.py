"""The kinds of change in a pool's log. Their names and fields are part of the stored format."""

from dask_al.store.changes.base import Change
from dask_al.store.changes.configuration import SetBudget, SetCosts, SetRowCosts, SetSettings
from dask_al.store.changes.extra_answers import AddExtraAnswers
from dask_al.store.changes.guidance import SetHints, SetSearched
from dask_al.store.changes.marks import (
    AuditMarks,
    DrawAudit,
    EndAudit,
    Marks,
    Rename,
    SetReferences,
)
from dask_al.store.changes.rows import AddRows, Overwrite, SetSchema
from dask_al.store.changes.working_set import SetWorkingSet

# A snapshot lists its changes in this order.
_KINDS: list[type[Change]] = [
    Overwrite,
    SetSchema,
    AddRows,
    SetCosts,
    SetRowCosts,
    Marks,
    DrawAudit,  # after the marks, which would otherwise count as taken since the draw
    AuditMarks,
    EndAudit,
    Rename,
    SetReferences,
    SetBudget,
    SetSettings,
    SetHints,
    SetSearched,
    AddExtraAnswers,
    SetWorkingSet,
]
CHANGES = {kind.kind: kind for kind in _KINDS}
