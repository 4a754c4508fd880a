import numpy as np

from dask_al.core.votes import FallibleVotes
from dask_al.models import newton
from dask_al.models.label_errors import label_errors


def regression(weights):
    return newton.Regressions(np.array([[1]]), np.array([[-1.0]]), np.array([[0.5]]), weights)


def test_leaving_a_row_out_is_close_to_a_fit_without_it():
    generator = np.random.default_rng(0)
    design = generator.normal(size=(80, 8))
    y = (design[:, 0] + generator.normal(size=80) > 0).astype(int)
    whole = newton.modes(design, y, regression(np.ones((1, 1))), True, True)
    _, found = newton.step_leaving_out(design, np.eye(2)[y], regression(np.ones((1, 1))), whole)
    refitted = [
        newton.modes(design, y, regression(1 - np.eye(80)[[row]]), True, True)[0] @ design[row] - 1
        for row in range(80)
    ]
    assert np.abs(found[0] - refitted).mean() < np.abs(whole @ design.T - 1 - refitted).mean() / 10


def test_a_careful_labeller_outweighs_two_careless_ones():
    generator = np.random.default_rng(0)
    design = 3 * generator.normal(size=(400, 2))
    truth = (design[:, 0] + generator.logistic(size=400) > 1).astype(int)
    answers = truth ^ (generator.random((3, 400)) < [[0.01], [0.3], [0.3]])
    majority, (labellers, rows) = (answers.sum(axis=0) > 1).astype(int), np.indices((3, 400))
    votes = FallibleVotes(rows.ravel(), labellers.ravel(), answers.ravel(), np.empty(0, int))
    found = label_errors(design, majority, regression(np.ones((1, 1))), votes)
    assert (found.chances.argmax(axis=1) != truth).sum() < (majority != truth).sum() / 3
