"""`predict --top`: the rows where acting saves most."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import dask_al
from dask_al import InputError
from dask_al.cli import group
from tests.support.helpers import blobs, by_name
from tests.support.loans import expected_costs, loan_pool, loans

TABLE, TRUTH = loans()


@pytest.fixture
def pool(tmp_path):
    return loan_pool(tmp_path / "pool", TABLE, TRUTH, chunk_rows=128)


def by_sorting(table, predictions, top):
    costs = expected_costs(table, predictions.p_bad)
    return predictions.assign(saving=costs.good - costs.bad).nlargest(top, "saving")


def test_it_is_the_top_of_all_predictions_without_the_answered_rows(pool, scheduler):
    audited = pool.audit(50).ids
    pool.label(TRUTH[audited[:40]])
    expected = by_sorting(TABLE, pool.predict(), 600)
    expected = expected[~expected.id.isin([*TRUTH.index[:80], *audited[:40]])]
    for top in (1, 30, 10_000):
        found = pool.predict(top=top, show=["Amount", "fee", "loan"])
        columns = ["id", "saving", "prediction", "expected_cost", "p_bad", "p_good"]
        assert found.columns.tolist() == [*columns, "amount", "fee"]
        pd.testing.assert_frame_equal(
            found[columns], expected[columns][:top].reset_index(drop=True)
        )
        shown = TABLE.set_index("loan").loc[found.id, ["amount", "fee"]]
        assert (
            found[["amount", "fee"]].astype(float).to_numpy().tolist() == shown.to_numpy().tolist()
        )


@pytest.mark.usefixtures("small_partitions")
def test_new_rows_may_show_any_of_their_columns(pool, tmp_path):
    new = loans(300, seed=1)[0].assign(saving=[f"=note {row}" for row in range(300)])
    new.to_csv(path := tmp_path / "new.csv", index=False)
    expected, found = (
        by_sorting(new, pool.predict(new), 20),
        pool.predict(path, top=20, show="saving"),
    )
    assert found.id.tolist() == expected.id.tolist()
    np.testing.assert_allclose(found.saving_, expected.saving)
    assert found.saving.tolist() == new.saving[expected.index].tolist()
    assert pool.predict(new.drop(columns="loan"), top=20).id.tolist() == list(
        map(str, expected.index)
    )
    pool.fit().save(model := tmp_path / "model")
    command = [
        "predict",
        model,
        path,
        "--top",
        20,
        "--show",
        "saving",
        "--out",
        tmp_path / "top.csv",
    ]
    assert CliRunner().invoke(group, list(map(str, command))).exit_code == 0
    written = pd.read_csv(tmp_path / "top.csv")
    assert written.id.tolist() == expected.id.tolist()
    assert written.saving[0].startswith("'=")
    assert "--force" in CliRunner().invoke(group, list(map(str, command))).output


def test_a_pipeline_can_make_it(pool):
    model = make_pipeline(make_column_transformer(("passthrough", ["risk"])), LogisticRegression())
    for source, table in ((None, TABLE), (new := loans(100, seed=1)[0], new)):
        predictions = pool.predict(source, model=model)
        expected = by_sorting(table, predictions, 600)
        expected = expected[~expected.id.isin(TRUTH.index[:80])]
        assert pool.predict(source, top=9, model=model).id.tolist() == expected.id[:9].tolist()


def test_with_many_classes_it_saves_over_the_commonest(tmp_path, notes):
    rows, truth, matrix = blobs(400, 4)
    truth = np.where(np.arange(400) % 8 == 0, 0, np.where(truth == 0, 2, truth))
    pool = dask_al.ingest(rows, tmp_path / "pool")
    pool.set_costs(by_name(matrix))
    pool.label(dict(enumerate(truth[:200])))
    costs = pool.predict().filter(like="p_").to_numpy()[200:] @ matrix
    savings = costs[:, 2] - np.delete(costs, 2, axis=1).min(axis=1)
    np.testing.assert_allclose(pool.predict(top=15).saving, np.sort(savings)[::-1][:15])
    assert "over treating the row as '2'" in notes.text


def test_ties_go_to_the_earlier_rows(tmp_path):
    pool = dask_al.ingest(np.arange(90)[:, None] % 3, tmp_path / "pool", chunk_rows=8)
    pool.label({0: "ok", 1: "ok", 2: "fraud"})
    assert pool.predict(top=4).id.tolist() == ["5", "8", "11", "14"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"top": 0}, "top must be"),
        ({"show": "fee"}, "Give --top too"),
        ({"top": 3, "labels": True}, "Leave out --labels"),
        ({"top": 3, "show": "amont"}, "Did you mean 'amount'"),
        ({"source": TABLE, "top": 3, "show": "amont"}, "'amont'"),
    ],
)
def test_a_bad_request_is_refused(pool, options, message):
    with pytest.raises(InputError, match=message):
        pool.predict(**options)
