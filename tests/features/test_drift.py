"""The warning that new rows have drifted: for each kind of column, and not by chance."""

import numpy as np
import pandas as pd
import pytest

import dask_al

WORDS = ["red", "green", "blue", "small", "large", "old", "new", "car", "boat", "house", "tree"]


def table(size, seed):
    generator = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "amount": generator.lognormal(3, 1.2, size),
            "change": generator.normal(0, 1, size),
            "age": np.where(generator.random(size) < 0.02, np.nan, generator.normal(40, 9, size)),
            "rare": generator.random(size) < 0.01,
            "city": generator.choice(["Oslo", "Bergen", "Bodø"], size, p=[0.8, 0.15, 0.05]),
            "shop": [f"shop{number}" for number in generator.integers(300, size=size)],
            "note": [" ".join(words) for words in generator.choice(WORDS, (size, 3))],
            "vector": list(generator.normal(size=(size, 4))),
        }
    )


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    rows = table(3000, 0)
    made = dask_al.ingest(rows, tmp_path_factory.mktemp("p"), text="note", encoder="hashing")
    made.label((rows.age[:40] > 45).astype(int))
    return made


@pytest.mark.parametrize(
    ("column", "change", "words"),
    [
        ("age", lambda values: np.nan, "is blank in 100 % of them, against 1 %"),
        ("amount", lambda values: values.where(values.index % 2 == 0), "is blank in 50 %"),
        ("amount", lambda values: 100 * values, "has the mean"),
        ("amount", lambda values: values / 100, "has the standard deviation"),
        ("change", lambda values: 0.0, "has the standard deviation 0,"),
        ("change", lambda values: 10 * values, "has the standard deviation"),
        ("city", lambda values: None, "is blank or a value that the pool lacks in 100 %"),
        ("city", lambda values: "Bodø", "is 'Bodø' in 100 %"),
        ("shop", lambda values: "", "varies much less"),
        ("note", lambda values: None, "varies much less"),
        ("vector", lambda values: values + 3, "has other values"),
    ],
)
def test_a_drifted_column_is_named_and_no_other(pool, caplog, column, change, words):
    rows = table(1200, 1)
    rows[column] = change(rows[column])
    for predict in (pool.predict, pool.fit().predict):
        caplog.clear()
        predict(rows)
        assert f"- The column {column!r} {words}" in caplog.text
        assert caplog.text.count("- The column") == 1


def test_a_skewed_column_of_zeros_is_noticed_in_few_rows(pool, caplog):
    pool.predict(table(100, 1).assign(amount=0.0))
    assert "'amount' has the standard deviation 0," in caplog.text


@pytest.mark.parametrize("size", [1, 3, 20, 200])
def test_rows_like_the_pools_hardly_ever_raise_a_warning(pool, caplog, size):
    model = pool.fit()
    for seed in range(1, 26):
        model.predict(table(size, seed))
    assert "drifted" not in caplog.text


@pytest.mark.parametrize("tail", ["lognormal", "pareto"])
@pytest.mark.parametrize("size", [100, 2000])
@pytest.mark.slow
def test_a_random_split_of_a_heavy_tail_raises_no_warning(tail, size, tmp_path, caplog):
    for seed in range(20):
        generator = np.random.default_rng(seed)
        values = (
            generator.lognormal(0, 2.5, 4000) if tail == "lognormal" else generator.pareto(1, 4000)
        )
        pool = dask_al.ingest(values[:2000, None], tmp_path / str(seed))
        pool.label({0: "a"})
        pool.predict(values[-size:, None])
    assert "drifted" not in caplog.text


def test_a_column_that_was_nearly_always_blank_is_named_for_that(tmp_path, caplog):
    ages = np.random.default_rng(0).normal(45, 9, 5000)
    pool = dask_al.ingest(pd.DataFrame({"age": ages}).mask(np.arange(5000)[:, None] > 4), tmp_path)
    pool.label({0: "a"})
    pool.predict(pd.DataFrame({"age": ages}).mask(np.arange(5000)[:, None] < 900))
    assert "'age' is blank in 18 % of them, against 99.9 % in the pool" in caplog.text


def test_a_few_values_far_outside_the_pools_range_are_named(pool, caplog):
    rows = table(1200, 1)
    pool.predict(rows.assign(change=rows.change.mask(rows.index % 30 == 0, 999_999_999)))
    assert "'change' is far outside the pool's range in 3 % of them" in caplog.text
