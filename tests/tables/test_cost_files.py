import pytest

import dask_al
from tests.helpers import contents, write

LINES = [
    "truth,predicted,cost",
    "ham,spam,1",
    "ham,eggs,2",
    "spam,ham,3",
    "spam,eggs,4",
    "eggs,ham,5",
    "eggs,spam,6",
]


def cost_file(tmp_path, changes):
    lines = (dict(enumerate(LINES, 1)) | changes).values()
    return write(tmp_path / "costs.csv", "\n".join(line for line in lines if line))


def test_a_missing_diagonal_is_zero_and_the_matrix_is_not_transposed(pool, tmp_path):
    pool.set_costs(cost_file(tmp_path, {8: "eggs,eggs,0.5"}))
    found = {"{truth},{predicted},{cost:g}".format(**entry) for entry in pool.status()["costs"]}
    assert found == {*LINES[1:], "eggs,eggs,0.5"}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({5: ""}, "line 2: .*predicting 'eggs' when the truth is 'spam' is missing"),
        ({5: "spam,egs,4"}, "line 5: it names the class 'egs'"),
        ({8: "bacon,bacon,0"}, "line 8: it names the class 'bacon'"),
        ({8: "ham,eggs,2"}, "line 8: .* is repeated"),
        ({4: "spam,ham,-3"}, "line 4: a cost cannot be negative"),
        ({4: "spam,ham,three"}, "line 4: .*'three'"),
        ({4: "spam,ham,"}, "line 4"),
        ({4: "spam,ham,inf"}, "line 4"),
        ({8: "ham,ham,10"}, "line 8: .*not benefits"),
        (
            {n: line.replace("eggs", "Eggs") for n, line in enumerate(LINES, 1)},
            "line 3: it names the class 'Eggs', but some rows are labelled 'eggs'",
        ),
    ],
)
def test_a_mistake_is_refused_by_line(pool, tmp_path, changes, message):
    pool.set_costs(cost_file(tmp_path, {}))
    pool.label({"r1": "eggs"})
    before = contents(tmp_path / "pool")
    with pytest.raises(dask_al.InputError, match=message):
        pool.set_costs(cost_file(tmp_path, changes))
    assert contents(tmp_path / "pool") == before
