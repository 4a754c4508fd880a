"""`ask --where` against pandas, and `--show` against the table."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dask_al
from dask_al import InputError
from dask_al.columns.numeric import Number
from dask_al.store.recovery import roundest
from tests.support.helpers import contents


def meeting(pool, condition):
    return set(pool.ask(400, dry_run=True, where=condition, strategy="random").ids)


@pytest.mark.parametrize(
    ("condition", "in_pandas"),
    [
        ("city == 'Oslo'", None),
        ("city != 'Oslo' and 30 <= age < 50", None),
        ("city in ['Bergen', 'Tromsø'] or not member", None),
        ("age not in (18, 19, 20) & ~(amount > 100)", None),
        ("member == True | 60 < age", None),
        ("day >= '2025-03-01' and day != '2025-03-02'", None),
        ("age != 40", None),
        ("amount > -1e3 and claim in ['0100', '0399']", None),
        ("`CITY` = 'oslo'", "city == 'Oslo'"),
        ("age is None", "age.isna()"),
        ("'NOTE 3 ' in note and age is not None", "note.str.contains('note 3 ') and age.notna()"),
        ("note == 'a = b & c' or claim < 70", "claim < '0070'"),
    ],
)
def test_a_condition_gives_the_rows_that_pandas_does(claims_pool, claims, condition, in_pandas):
    expected = set(claims[60:].query(in_pandas or condition, engine="python").claim)
    assert 0 < len(expected) < 340
    assert meeting(claims_pool, condition) == expected


def test_limits_that_are_values_of_the_table_are_exact(claims_pool, claims):
    for amount in claims.amount[100:105]:
        for condition in (f"amount == {amount}", f"amount < {amount}", f"amount <= {amount}"):
            assert meeting(claims_pool, condition) == set(claims[60:].query(condition).claim)


def test_the_best_row_within_a_condition_is_picked(claims_pool, claims, scheduler):
    scores = claims_pool.score().set_index("id").score
    wanted = scores[scores.index.isin(claims.claim[claims.city == "Bergen"])]
    assert claims_pool.ask(where="city == 'Bergen' and 'note' in note").ids == [wanted.idxmax()]


def test_hashed_categories_prices_row_numbers_and_kept_columns(tmp_path):
    row = np.arange(400)
    table = pd.DataFrame({"the shop": [f"s{n}" for n in row % 150], "fee": 1 + row % 4})
    table = table.assign(size=row / 2, day=pd.Timestamp("2024-01-01") + pd.to_timedelta(row, "D"))
    pool = dask_al.ingest(table, tmp_path / "p", price="fee", keep=["size", "day"])
    assert meeting(pool, "`the shop` == 's7'") == {"7", "157", "307"}
    assert meeting(pool, "`the shop` in [] or `the shop` is None") == set()
    assert meeting(pool, "fee == 4 and id < 10") == {"3", "7"}
    assert meeting(pool, "size >= 199 or day < '2024-01-02'") == {"0", "398", "399"}
    assert pool.ask(where="id == 157", show="the shop").kept["the shop"] == ["s7"]


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("__import__('os').mkdir('ran')", "Cannot read"),
        ("city == open('ran', 'w')", "Cannot read"),
        ("city.upper() == 'OSLO'", "Cannot read"),
        ("[x for x in city]", "Cannot read"),
        ("age + 1 > 3", "Cannot read"),
        ("age > amount", "Cannot read"),
        ("city == Oslo", "in quotes"),
        ("(" * 500 + "member" + ")" * 500, "Cannot read"),
        ("", "Cannot read"),
        ("citi == 'Oslo'", "Did you mean 'city'"),
        ("city == 'Osloo'", "Did you mean 'Oslo'"),
        ("city < 'P'", "no order"),
        ("age == 'old'", "not a number"),
        ("age", "not true or false"),
        ("day > '01/02/2025'", "2024-01-31"),
        ("note > 3", "not a plain number"),
        ("truth == 'ok'", "left out"),
    ],
)
def test_anything_else_is_refused_and_never_run(
    claims_pool, tmp_path, monkeypatch, condition, message
):
    monkeypatch.chdir(tmp_path)
    before = contents(tmp_path)
    with pytest.raises(InputError, match=message):
        claims_pool.ask(where=condition)
    assert contents(tmp_path) == before
    assert not (tmp_path / "ran").exists()


def test_no_row_may_meet_the_condition(claims_pool, notes):
    assert len(claims_pool.ask(3, where="age > 200")) == 0
    assert "0 rows left to ask for within the condition" in notes.text


def test_any_sheet_can_show_features_as_they_were(claims_pool, claims):
    names = ["amount", "age", "city", "member", "day"]
    saved = claims.astype({"age": "Int64"}).set_index("claim").astype(str).fillna("")
    for sheet in (claims_pool.ask(150, show=names), claims_pool.audit(150, show=names)):
        expected = saved.loc[sheet.ids, names].replace({"<NA>": "", r"\.0$": ""}, regex=True)
        assert sheet.to_pandas()[names].to_numpy().tolist() == expected.to_numpy().tolist()


def test_a_column_that_ingest_shows_is_exact_and_still_a_feature(tmp_path):
    table = pd.DataFrame({"amount": ["1234567.891", "0.10", "7e0"], "other": [1, 2, 3]})
    pool = dask_al.ingest(table, tmp_path / "p", show="amount")
    assert pool.status()["features"] == 2
    assert sorted(pool.ask(3).kept["amount"]) == sorted(table.amount)
    with pytest.raises(InputError, match="no feature"):
        dask_al.ingest(table, tmp_path / "q", show="amount", ignore="amount")


@given(st.integers(-99_999, 99_999), st.integers(0, 6), st.floats(-3, 3), st.floats(0.1, 10))
def test_a_number_of_five_digits_comes_back(digits, decimals, centre, scale):
    value, size = digits / 10**decimals, 10.0 ** (5 - decimals)
    column = Number("x", centre * size, scale * size)
    assert roundest(column, column.decode(column.encode(np.array([value])))).tolist() == [value]
