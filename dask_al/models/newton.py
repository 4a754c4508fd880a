"""The posterior modes of many logistic regressions on one design matrix, by Newton's method."""

from dataclasses import dataclass

import numpy as np

from dask_al.core.arrays import Floats, Ints, Mask
from dask_al.models.probabilities import sigmoid

FEW_CLASSES = 12  # with more, a matrix for each class takes too long
_MOST_EXACT_WEIGHTS = 64  # of each of several regressions, beyond which exact steps are slower
_FEW_ROWS = 600  # with more, exact steps are slower even for a single regression
_HESSIAN_ROWS = 4096  # for each regression; a sample of so many gives nearly the same step
_NEWTON_STEPS, _CONJUGATE_STEPS, _TOLERANCE = 50, 1000, 1e-3
_PIECE_VALUES = 2**24
_FORCING = 0.1  # the share of its residual that conjugate gradients leave to the next step


@dataclass(frozen=True, eq=False)
class Regressions:
    """Logistic regressions of one class against the rest. Each is a line of these columns.

    A row's logit is the offset plus the row times the weights, whose prior is normal around zero.
    The `offsets` and the `sample_weights` have one column, or one for each row.
    """

    classes: Ints
    offsets: Floats
    precisions: Floats
    sample_weights: Floats

    def __getitem__(self, lines: slice | Ints) -> "Regressions":
        return Regressions(*(column[lines] for column in vars(self).values()))

    def curvatures(self, probabilities: Floats) -> Floats:
        """Each row's term in the hessian, over the precision. So all lines have the same prior."""
        return self.sample_weights * probabilities * (1 - probabilities) / self.precisions

    def losses(self, members: Mask | Floats, weights: Floats, logits: Floats) -> Floats:
        """Each line's negative log posterior, but for a constant."""
        misfit = np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits))) - members * logits
        misfit *= self.sample_weights
        total: Floats = misfit.sum(axis=1) + (self.precisions * weights**2).sum(axis=1) / 2
        return total


def is_exact(classes: int, rows: int, weights: int) -> bool:
    """Whether to solve each step exactly. Either way the steps end at the same mode."""
    is_narrow = classes <= FEW_CLASSES and weights <= _MOST_EXACT_WEIGHTS
    return is_narrow or (classes == 2 and rows <= _FEW_ROWS)


def modes(design: Floats, y: Ints, problems: Regressions, exact: bool, damped: bool) -> Floats:
    """The most probable weights, with a line for each regression.

    Steps are solved `exact`ly or by conjugate gradients. Rough steps and loose priors overshoot
    unless the steps are `damped`.
    """
    # With many rows, the columns of a kernel basis are nearly orthogonal already.
    if is_rotated := not exact and len(design) <= _FEW_ROWS:
        axes = np.linalg.eigh(design.T @ design)[1]  # along these the hessian is nearly diagonal
        design = design @ axes
    values = design.size if exact else 8 * len(design)  # none if there are only hints
    length = max(_PIECE_VALUES // max(values, 1), 1)
    pieces = (problems[at : at + length] for at in range(0, len(problems.classes), length))
    weights = np.concatenate([_newton(design, y, piece, exact, damped) for piece in pieces])
    return weights @ axes.T if is_rotated else weights


def log_evidence(design: Floats, y: Ints, problems: Regressions, weights: Floats) -> Floats:
    """Each regression's log marginal likelihood, by Laplace's approximation at its mode."""
    logits = problems.offsets + weights @ design.T
    curvatures = problems.curvatures(sigmoid(logits))
    if len(design) > _FEW_ROWS:  # twice as fast, and the evidence moves by far less than 0.01
        design, curvatures = design.astype(np.float32), curvatures.astype(np.float32)
    volumes = [_log_volume(design * np.sqrt(line)[:, None]) for line in curvatures]
    evidence: Floats = -problems.losses(problems.classes == y, weights, logits)
    return evidence - np.array(volumes, np.float64) / 2


def step_leaving_out(
    design: Floats, targets: Floats, problems: Regressions, weights: Floats
) -> tuple[Floats, Floats]:
    """The weights after one step, and each row's logits as they would be without that row.

    `targets` has each row's probability of each class. Leaving a row out takes no fit, since it
    changes the hessian by a matrix of rank one.
    """
    members = targets.T[problems.classes[:, 0]]
    logits = problems.offsets + weights @ design.T
    probabilities = sigmoid(logits)
    curvatures = problems.curvatures(probabilities)
    residuals = problems.sample_weights * (members - probabilities) / problems.precisions
    step, variances = residuals @ design - weights, np.empty_like(logits)
    for line, own in enumerate(curvatures):
        scaled = design * np.sqrt(own)[:, None]
        inverse = np.linalg.inv(scaled.T @ scaled + np.eye(design.shape[1]))
        step[line] = inverse @ step[line]
        variances[line] = np.einsum("rw,rw->r", design @ inverse, design)
    step *= _step_lengths(problems, members, weights, step, logits, step @ design.T)
    change = step @ design.T
    own_pull = variances / (1 - variances * curvatures) * (residuals - curvatures * change)
    return weights + step, logits + change - own_pull


def _log_volume(scaled: Floats) -> float:
    """The log determinant of 1 + XᵀX."""
    hessian = (scaled.T @ scaled).astype(np.float64)  # in this form, NumPy computes only half
    hessian.flat[:: len(hessian) + 1] += 1
    return float(2 * np.log(np.linalg.cholesky(hessian).diagonal()).sum())


def _newton(design: Floats, y: Ints, problems: Regressions, exact: bool, damped: bool) -> Floats:
    members, precisions = problems.classes == y, problems.precisions
    weights = np.zeros((len(members), design.shape[1]))
    for _ in range(_NEWTON_STEPS):
        logits = problems.offsets + weights @ design.T
        probabilities = sigmoid(logits)
        residuals = problems.sample_weights * (members - probabilities)
        gradient = residuals @ design - precisions * weights
        step = (_exact_step if exact else _conjugate_step)(
            design, problems.curvatures(probabilities), gradient / precisions
        )
        gain = (gradient * step).sum(axis=1).max()
        if damped:
            step *= _step_lengths(problems, members, weights, step, logits, step @ design.T)
        weights += step
        if gain < _TOLERANCE**2:
            break
    return weights


def _step_lengths(
    problems: Regressions,
    members: Mask | Floats,
    weights: Floats,
    step: Floats,
    logits: Floats,
    change: Floats,
) -> Floats:
    """Halves each line's step until its loss does not rise."""

    def loss(at: Ints, length: float) -> Floats:
        moved = logits[at] + length * change[at]
        return problems[at].losses(members[at], weights[at] + length * step[at], moved)

    lengths, at = np.ones((len(step), 1)), np.arange(len(step))
    allowed, length = loss(at, 0) + _TOLERANCE**2, 1.0
    while len(at := at[loss(at, length) > allowed[at]]):
        length /= 2
        lengths[at] = length
    return lengths


def _exact_step(design: Floats, variances: Floats, gradient: Floats) -> Floats:
    hessian = (design.T * variances[:, None, :]) @ design + np.eye(design.shape[1])
    return np.linalg.solve(hessian, gradient[..., None])[..., 0]


def _conjugate_step(design: Floats, variances: Floats, gradient: Floats) -> Floats:
    """By conjugate gradients for all classes at once, preconditioned with the diagonal.

    The next step corrects this one's error, so float32 is enough.
    """
    if len(design) > _HESSIAN_ROWS:
        design, variances = _sampled_by_curvature(design, variances)
    design, variances = design.astype(np.float32), variances.astype(np.float32)
    diagonal = variances @ design**2 + 1
    step, residual = np.zeros_like(gradient), gradient.copy()
    direction = residual / diagonal
    size = (residual * direction).sum(axis=1, keepdims=True)
    goal = _FORCING * np.maximum(np.linalg.norm(gradient, axis=1), _FORCING * _TOLERANCE)
    for _ in range(_CONJUGATE_STEPS):
        if len(at := np.flatnonzero(np.linalg.norm(residual, axis=1) > goal)) == 0:
            break
        along = direction[at]
        curved = (along.astype(np.float32) @ design.T * variances[at]) @ design + along
        length = size[at] / (along * curved).sum(axis=1, keepdims=True)
        step[at] += length * along
        residual[at] -= length * curved
        scaled, before = residual[at] / diagonal[at], size[at]
        size[at] = (residual[at] * scaled).sum(axis=1, keepdims=True)
        direction[at] = scaled + size[at] / before * along
    return step


def _sampled_by_curvature(design: Floats, variances: Floats) -> tuple[Floats, Floats]:
    """A systematic sample of the rows, weighted so that it stands for all in each hessian."""
    shares = variances / np.maximum(variances.sum(axis=1, keepdims=True), 1e-300)
    chances = np.minimum(_HESSIAN_ROWS * shares.max(axis=0), 1)
    if chances.sum() > len(design) / 2:  # as with many classes; it would only cost more steps
        return design, variances
    kept = np.flatnonzero(np.diff(np.floor(np.cumsum(chances)), prepend=0))
    return design[kept], variances[:, kept] / chances[kept]
