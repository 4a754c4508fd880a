"""Users' own pipelines, which get the rows as they were given."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.base import clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

import dask_al
from tests.support.helpers import write


class Likeliest(dask_al.Strategy):
    def scorer(self, context):
        model = context.model
        return lambda X: model.predict_proba(X)[:, 0]


def by_name(*more):
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    parts = (numbers, ["amount", "age"]), (OneHotEncoder(handle_unknown="ignore"), ["city"]), *more
    return make_pipeline(make_column_transformer(*parts), LogisticRegression())


def texts(size):
    """Some differ only in their order, or in words that a bag of words drops."""
    forms = ["good not bad {}", "bad not good {}", "it is good {}", "it is not good {}"]
    return [forms[row % 4].format(row // 8) for row in range(size)]


def only(kind):
    def checked(X):
        assert isinstance(X, kind)
        return X

    return FunctionTransformer(checked)


def cases(claims):
    bigrams, logistic = TfidfVectorizer(ngram_range=(1, 2)), LogisticRegression()
    words = TfidfVectorizer().fit_transform(texts(400))
    wide = scipy.sparse.hstack([words, scipy.sparse.csr_matrix((400, 50_000))], "csr")
    numbers = claims[["amount", "member"]].assign(age=claims.age.fillna(0).astype(int))
    return {
        "mixed": (claims.drop(columns="truth").set_axis(claims.claim), by_name((bigrams, "note"))),
        "numbers": (
            numbers,
            make_pipeline(make_column_transformer((StandardScaler(), ["amount"])), logistic),
        ),
        "list": (texts(400), make_pipeline(only(list), bigrams, logistic)),
        "series": (pd.Series(texts(400)), make_pipeline(only(pd.Series), bigrams, logistic)),
        "array": (np.array(texts(400)), make_pipeline(bigrams, logistic)),
        "sparse": (words, make_pipeline(only(scipy.sparse.csr_matrix), logistic)),
        "wide": (wide, make_pipeline(only(scipy.sparse.csr_matrix), logistic)),
    }


@pytest.mark.parametrize("case", ["mixed", "numbers", "list", "series", "array", "sparse", "wide"])
def test_the_pipeline_gives_what_it_gives_alone(claims, case):
    X, pipeline = cases(claims)[case]
    y = claims.truth[:60]
    scores = dask_al.score(X, y.to_dict(), strategy=Likeliest(), model=pipeline)
    alone = pipeline.fit(X[:60], y).predict_proba(X[60:])[:, 0]
    assert scores[60:] == pytest.approx(alone, abs=1e-9)
    for model in (pipeline, "auto"):
        rows = dask_al.select(X, y.to_dict(), 5, model=model, costs={"fraud": 5, "ok": 1})
        assert len(set(rows) - set(range(60))) == 5


def test_a_frame_is_encoded_as_ingest_does(claims, tmp_path):
    X, y = claims[["amount", "age", "city", "day"]], claims.truth[:30].to_dict()
    pool = dask_al.ingest(X, tmp_path / "p")
    pool.label(y)
    assert dask_al.select(X, y, 5).tolist() == list(map(int, pool.ask(5).ids))


def test_a_pipeline_that_needs_an_array_still_gets_one(claims):
    X, y = claims[["amount", "member"]], claims.truth[:60].to_dict()
    pipeline = make_pipeline(FunctionTransformer(lambda rows: rows[:, :1]), LogisticRegression())
    expected = dask_al.select(X.to_numpy(float), y, 3, model=pipeline)
    assert dask_al.select(X, y, 3, model=pipeline).tolist() == expected.tolist()


def test_a_search_over_texts_waits_for_more_labels(notes):
    search = GridSearchCV(make_pipeline(TfidfVectorizer(), LogisticRegression()), {})
    assert len(dask_al.select(texts(80), {0: 0, 1: 1}, 3, model=search)) == 3
    assert "too few labels" in notes.text


def test_on_a_pool_a_pipeline_picks_the_tables_columns(claims_pool, claims, scheduler):
    alone = by_name().fit(claims[:60], claims.truth[:60]).predict_proba(claims)
    assert claims_pool.predict(model=by_name()).p_fraud.to_numpy() == pytest.approx(alone[:, 0])
    assert claims_pool.fit(model=by_name()).predict_proba(claims) == pytest.approx(alone)
    assert len(claims_pool.ask(3, model=by_name())) == 3
    with pytest.raises(
        dask_al.InputError, match=r"with the table's feature columns, it says: .*column"
    ):
        claims_pool.predict(model=by_name((OneHotEncoder(), ["town"])))


@pytest.fixture
def notes_table(claims):
    """A bag of words gives some of its texts, and float32 some of its accounts, equal features."""
    note = [text.upper() if row % 3 else text for row, text in enumerate(texts(400))]
    account, shop = 2**40 * (claims.index > 0) + claims.index, claims.index % 150
    return claims.assign(note=note, account=account, shop=[f"s{n}" for n in shop], kept=note[::-1])


def on_text(column):
    return make_column_transformer((TfidfVectorizer(lowercase=False), column))


def last_digit(frame):
    return frame[["account"]] % 10


@pytest.mark.parametrize(
    ("first", "alone_on"),
    [
        (on_text("note"), slice(None)),
        (on_text("kept"), slice(None)),
        (TfidfVectorizer(lowercase=False), "note"),
        (FunctionTransformer(last_digit), slice(None)),
        (make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["shop"])), slice(None)),
    ],
    ids=["text", "kept", "only texts", "long numbers", "hashed"],
)
def test_on_a_pool_a_pipeline_gets_exact_values(notes_table, tmp_path, first, alone_on):
    roles = {"id": "claim", "text": "note", "keep": "kept", "ignore": "truth"}
    pool = dask_al.ingest(notes_table, tmp_path / "p", encoder="hashing", chunk_rows=70, **roles)
    pool.label(notes_table.set_index("claim").truth[::5])
    pipeline, X = make_pipeline(first, LogisticRegression()), notes_table.loc[:, alone_on]
    alone = clone(pipeline).fit(X[::5], notes_table.truth[::5]).predict_proba(X)[:, 0]
    assert pool.predict(model=pipeline).p_fraud.to_numpy() == pytest.approx(alone, abs=1e-9)
    new = notes_table[::-1].reset_index(drop=True)
    assert pool.predict(new, model=pipeline).p_fraud[::-1].to_numpy() == pytest.approx(alone)
    scores = pool.score(strategy=Likeliest(), model=pipeline).score.to_numpy()
    assert scores == pytest.approx(np.delete(alone, np.s_[::5]), abs=1e-9)
    assert pool.label(pool.ask(3, model=pipeline).to_pandas().assign(label="ok")) == 3
    pool.label(dict.fromkeys(pool.audit(20, model=pipeline).ids, "ok"))
    assert pool.evaluate(model=pipeline)["audit"]["answered"] == 20


def test_kept_numbers_and_blank_booleans_reach_a_pipeline_as_such(tmp_path):
    lines = [f"{('yes', 'no')[n % 2]};{n}.250" for n in range(1, 9)]
    source = write(tmp_path / "t.csv", "\n".join(["m;k", *lines, "yes;"]))
    pool = dask_al.ingest(source, tmp_path / "p", keep="k", decimal=",")
    pool.label({0: "low", 1: "low", 6: "high", 7: "high"})
    seen = []
    numbers = FunctionTransformer(lambda frame: seen.append(frame) or frame[["k"]])
    model = make_pipeline(numbers, SimpleImputer(), StandardScaler(), LogisticRegression())
    new = pd.DataFrame({"m": [None, "no"], "k": [1250, 8250]})
    assert pool.predict(new, model=model).prediction.tolist() == ["low", "high"]
    assert seen[-1].m.isna().tolist() == [True, False]
    again = pool.predict(source, decimal=",", model=model)
    assert again.p_low.equals(pool.predict(model=model).p_low)
    assert seen[-1].k.fillna(0).tolist() == [*range(1250, 9000, 1000), 0]


def test_a_pipeline_may_still_name_the_columns_of_a_texts_embedding(notes_table, tmp_path):
    pool = dask_al.ingest(notes_table[["note"]], tmp_path / "p", text="note", encoder="hashing")
    pool.label(notes_table.truth[:60])
    named = make_column_transformer(("passthrough", [f"note[{at}]" for at in range(1024)]))
    found = pool.predict(model=make_pipeline(named, StandardScaler(), LogisticRegression()))
    plain = pool.predict(model=make_pipeline(StandardScaler(), LogisticRegression()))
    assert found.p_fraud.to_numpy() == pytest.approx(plain.p_fraud, abs=2e-3)  # float32


@pytest.mark.parametrize(
    "settings",
    [
        *({"strategy": name} for name in ("auto", "opal", "bald", "badge", "typiclust", "xpal")),
        {"strategy": "opal", "neighbourhood": "counts"},
        {"bandwidth": [0.5, 2]},
        {"bandwidth": [[1, 0.5], [0.5, 1]]},
    ],
    ids=str,
)
def test_reading_the_table_changes_no_pick(claims, tmp_path, settings):
    table = claims[["amount"]].assign(size=claims.index % 7) // [30, 1]
    pool = dask_al.ingest(table, tmp_path / "p", scale="none")
    pool.label(claims.truth[:40])
    pool.ask(2)
    named = make_column_transformer(("passthrough", ["amount", "size"]))
    by_names, plain = (
        pool.ask(4, dry_run=True, model=model, **settings)
        for model in (make_pipeline(named, LogisticRegression()), LogisticRegression())
    )
    assert (by_names.ids, by_names.reasons["ref"]) == (plain.ids, plain.reasons["ref"])


def test_copies_of_a_skipped_row_wait_although_their_numbers_differ(tmp_path):
    pool = dask_al.ingest(pd.DataFrame({"x": [0, 9, *[4.5] * 20, 1, 2, 7]}), tmp_path / "p")
    pool.label({0: "a", 1: "b"})
    pool.skip([2])
    model = make_pipeline(make_column_transformer(("passthrough", ["x"])), LogisticRegression())
    assert sorted(pool.ask(3, model=model).ids) == ["22", "23", "24"]


def test_a_users_strategy_gets_only_the_features_if_the_pipeline_takes_them(claims_pool):
    class Widest(dask_al.Strategy):
        def scorer(self, context):
            return lambda X: np.full(len(X), X.shape[1])

    scores = claims_pool.score(strategy=Widest(), model=make_pipeline(LogisticRegression())).score
    assert set(scores) == {claims_pool.status(advice=False)["features"]}


def test_a_job_on_a_pool_gives_a_pipeline_its_text(tmp_path):
    table = pd.DataFrame({"note": [f"{('Fire', 'FIRE')[n % 2]} w{n}" for n in range(80)]})
    roles = {"text": "note", "keep": "y", "encoder": "hashing"}
    dask_al.ingest(table.assign(y=table.index % 2), tmp_path / "p", **roles)
    model = make_pipeline(TfidfVectorizer(lowercase=False), LogisticRegression())
    data = [{"pool": str(tmp_path / "p"), "label": "y"}]
    job = {"runs": 1, "checkpoints": [8], "first_labels": 3, "strategies": "margin"}
    with dask_al.use_cluster("threads"):
        results = dask_al.run(job | {"datasets": data, "model": model}, tmp_path / "out")
    assert results.loss.item() == 0


def test_select_detects_types_as_ingest_does(claims, tmp_path):
    X = claims[["amount", "day", "member", "city"]].astype(str)
    pool, y = dask_al.ingest(X, tmp_path / "p"), claims.truth[:30].to_dict()
    pool.label(y)
    assert dask_al.select(X, y, 5).tolist() == list(map(int, pool.ask(5).ids))
    odd = X.assign(code=["7", "x"] * 200, key=claims.claim + "k", note=claims.note)
    assert len(dask_al.select(odd, y, 5)) == 5


def test_integer_categories_and_booleans_keep_their_types(claims, tmp_path):
    table = claims[["amount", "member"]].assign(zip=np.arange(400) % 3 * 50)
    codes = OneHotEncoder(categories=[[0, 50, 100]], handle_unknown="ignore")
    numbers = make_column_selector(dtype_include="number")
    parts = make_column_transformer((codes, ["zip"]), (StandardScaler(), numbers))
    pipeline = make_pipeline(parts, LogisticRegression())
    pool = dask_al.ingest(table, tmp_path / "p", category="zip")
    pool.label(claims.truth[:60])
    alone = pipeline.fit(table[:60], claims.truth[:60]).predict_proba(table)[:, 0]
    assert pool.predict(model=pipeline).p_fraud.to_numpy() == pytest.approx(alone)


def test_an_index_in_another_order_is_refused(claims):
    with pytest.raises(dask_al.InputError, match="same index in another order"):
        dask_al.select(claims[["amount"]][::-1], claims.truth.where(claims.index < 9))
