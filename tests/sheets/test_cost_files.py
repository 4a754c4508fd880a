from itertools import permutations

import pytest

import dask_al
from dask_al.labelling.wording import costs_as_table
from tests.support.helpers import contents, write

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


def costs_of(pool):
    return {"{truth},{predicted},{cost:g}".format(**entry) for entry in pool.status()["costs"]}


@pytest.mark.parametrize(
    "text",
    [
        "truth,ham,spam,eggs\nham,0,1,2\nspam,3,0,4\neggs,5,6,0",
        "Our costs\n\nTruth;Eggs;Ham;Spam\nspam;4,0;3;\nham;2;;1\neggs;;5;6",
        "truth,ham,spam,eggs,\nham,0,1,2,\nspam,3,0,4,\neggs,5,6,0,",
        "predicted \\ true,ham,spam,eggs\nham,-,3,5\nspam,1,-,6\neggs,2,4,-",
    ],
)
def test_a_square_table_goes_by_its_names(pool, tmp_path, text):
    pool.set_costs(write(tmp_path / "costs.csv", text))
    assert costs_of(pool) == set(LINES[1:])


@pytest.mark.parametrize("corner", ["", "cost of", "Predicted class →"])
def test_a_square_without_named_axes_is_refused_unless_both_readings_agree(pool, tmp_path, corner):
    path = tmp_path / "costs.csv"
    with pytest.raises(
        dask_al.InputError, match="'spam' when the truth is 'ham' costs either 1 or 3"
    ):
        pool.set_costs(write(path, f"{corner},ham,spam\nham,0,1\nspam,3,0"))
    pool.set_costs(write(path, f"{corner},ham,spam\nham,0,2\nspam,2,0"))
    assert costs_of(pool) == {"ham,spam,2", "spam,ham,2"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "truth,a,b\na,0,1\nc,2,0",
            "rows name the classes 'a', 'c', but the columns name 'a', 'b'",
        ),
        ("truth,a,b\na,0,\nb,2,0", "line 2: the cost in 'b' is missing"),
        ("truth,a,b\na,0,1\nb,-2,0", "line 3: .* cannot be negative"),
        ("truth,a,b\na,0,1\na,2,0", "line 3: .* repeated"),
        ("truth,a,b\na,9,1\nb,2,0", "not benefits"),
        ("truth,prediction,cost\na,b,1\nb,a,2", "has the columns truth, predicted and cost"),
        ("class,price\na,1\nb,2", "has the columns 'class', 'price'"),
        ("class,cost\na,1\nb,2\nTotal,3", "line 4: .* totals"),
    ],
)
def test_a_bad_square_table_is_refused(pool, tmp_path, text, message):
    with pytest.raises(dask_al.InputError, match=message):
        pool.set_costs(write(tmp_path / "costs.csv", text))


def test_one_cost_for_missing_each_class_and_tau_as_a_fraction(pool, tmp_path):
    for given in ({"a": 9, "b": 1, "c": 2}, write(tmp_path / "c.csv", "Cost,Class\n9,a\n1,b\n2,c")):
        pool.set_costs(positive="x", negative="y", tau="1/4")
        assert costs_of(pool) == {"x,y,0.75", "y,x,0.25"}
        pool.set_costs(given)
        assert costs_of(pool) == {"a,b,9", "a,c,9", "b,a,1", "b,c,1", "c,a,2", "c,b,2"}
    for tau in ("1/0", "11/1", "half"):
        with pytest.raises(dask_al.InputError, match="tau must be"):
            pool.set_costs(positive="x", negative="y", tau=tau)


@pytest.mark.parametrize(
    "names", ["ab", "abcdefg", "317", ["a,b", 'it\'s "x"'], ["=1+1", "x;y", "NA"]]
)
@pytest.mark.parametrize("by_class", [False, True])
def test_printed_costs_are_short_and_read_back(pool, tmp_path, names, by_class):
    pairs = enumerate(permutations(names, 2))
    pool.set_costs(
        {pair: 1.001 + (names.index(pair[0]) if by_class else n / 11) for n, pair in pairs}
    )
    before = pool.status(advice=False)
    text = costs_as_table(before)
    assert len(text.splitlines()) <= len(names) + 4
    pool.set_costs({"p": 1, "q": 1})
    pool.set_costs(write(tmp_path / "costs.csv", text))
    assert pool.status(advice=False) == before
