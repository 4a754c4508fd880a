"""How often an audit's intervals hold a pool's true cost and saving, with each row's own costs."""

import numpy as np

from dask_al.auditing import design
from dask_al.auditing.money import Baseline, money_figures
from dask_al.core.hashing import digest
from dask_al.core.pool import Block, MemoryPool
from dask_al.engine.stored_pool import StoredPool
from dask_al.inference.fitting import fitted
from dask_al.storage import open_folder
from dask_al.store.state import State

AUDIT_ROWS, AUDITS = 200, 100


def coverage(path, labels):
    """It takes the steps of `audit` and `evaluate`, but predicts the pool only once."""
    state = State(open_folder(path))
    stored = StoredPool(state)
    predictor, whole = fitted(state, stored, {}).predictor, stored.take(np.arange(state.size))
    free = np.delete(whole.rows, list(state.labels))
    rows = Block(free, whole.features[free])
    sizes, own = design.row_sizes(stored, predictor)(rows), predictor.own_costs(rows)
    predicted, truth = predictor.predict(rows), (labels[free] == "good").to_numpy(int)
    pool, holds = MemoryPool(np.zeros((len(free), 1))), []
    for repeat in range(AUDITS):
        salt = digest(free.tobytes(), repeat)
        draw = design.highest_priorities(pool, lambda _: sizes, free[:0], AUDIT_ROWS + 1, salt)
        drawn = draw.rows[:-1]
        inclusion = design.inclusion_probabilities(sizes[drawn], draw.priorities[-1])
        baseline = Baseline.of(own[drawn], truth[drawn], inclusion)
        stakes = baseline.stakes(own, predicted, np.isin(np.arange(len(free)), drawn))
        outcomes = baseline.outcomes(own, predicted)
        sample = outcomes[..., drawn], predicted[drawn], truth[drawn], inclusion
        found = money_figures(*sample, stakes, len(free))
        cost, _, saving = outcomes[:, truth, np.arange(len(free))].mean(axis=1)
        pairs = (found["cost"], cost), (found["saving"], saving)
        holds.append([ends["low"] - 1e-9 <= true <= ends["high"] + 1e-9 for ends, true in pairs])
    return dict(zip([("cost", "holds"), ("saving", "holds")], np.mean(holds, axis=0), strict=True))
