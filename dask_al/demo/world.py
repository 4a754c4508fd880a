"""The demo's data: two measurements of parts from several production lines."""

import numpy as np

from dask_al.core.arrays import Floats, Mask

# Each line's centre, spread, share of the parts, and whether its parts are faulty.
_LINES = [
    ((0.0, 0.0), 0.80, 0.450, False),
    ((3.2, 2.2), 0.60, 0.230, False),
    ((-3.0, 2.0), 0.55, 0.170, False),
    ((2.8, -2.2), 0.50, 0.140, False),
    ((0.3, 2.9), 0.35, 0.004, True),
    ((-2.4, -1.6), 0.40, 0.004, True),
    ((3.6, -0.1), 0.30, 0.002, True),
]
_CENTRES, _SPREADS, _SHARES, _FAULTY = (np.array(column) for column in zip(*_LINES, strict=True))


def generate(count: int, seed: int) -> tuple[Floats, Mask]:
    """Parts, and whether each is faulty."""
    generator = np.random.default_rng(seed)
    lines = generator.choice(len(_LINES), count, p=_SHARES)
    noise = generator.standard_normal((count, 2))
    return _CENTRES[lines] + _SPREADS[lines, None] * noise, _FAULTY[lines]


def fault_chance(points: Floats) -> Floats:
    squares = ((points[:, None] - _CENTRES) ** 2).sum(axis=2)
    weights = _SHARES / _SPREADS**2 * np.exp(-squares / (2 * _SPREADS**2))
    chance: Floats = weights[:, _FAULTY].sum(axis=1) / weights.sum(axis=1)
    return chance
