"""Hints: how they are given and kept, and what they do before and after there are labels."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

import dask_al
from dask_al import InputError
from dask_al.cli import group
from tests.support.helpers import blobs, contents, write
from tests.support.rarities import TOPICS, answer, rare_clusters, search, text_pool, texts

SENTENCE = "a recipe for dinner, with soup and cheese"


@pytest.fixture
def hinted(tmp_path):
    pool, truth = text_pool(tmp_path / "pool")
    pool.hint("food", text=SENTENCE)
    return pool, truth


def run(*arguments):
    return CliRunner().invoke(group, list(map(str, arguments)), catch_exceptions=False)


@pytest.mark.parametrize("settings", [{}, {"strategy": "opal"}, {"model": LogisticRegression()}])
def test_a_sentence_leads_the_first_ask_to_its_class(hinted, settings):
    pool, truth = hinted
    sheet = pool.ask(8, **settings)
    assert set(answer(pool, sheet, truth)) == set(sheet.reasons["prediction"]) == {"food"}


def test_a_random_draw_stays_one(hinted):
    pool, _ = hinted
    drawn = pool.ask(8, strategy="random", dry_run=True).ids
    pool.hint(clear=True)
    assert pool.ask(8, strategy="random").ids == drawn


def test_hints_alone_rank_the_pool_and_say_that_no_label_backs_them(hinted, notes, tmp_path):
    pool, truth = hinted
    pool.fit().save(tmp_path / "model")
    ways = [
        lambda: pool.predict().p_food,
        lambda: pool.predict(model="parzen").p_food,
        lambda: pool.score().score,
        lambda: dask_al.load_model(tmp_path / "model").predict_proba(texts()[0])[:, 0],
    ]
    for ranking in ways:
        notes.clear()
        assert roc_auc_score(truth == "food", ranking()) > 0.95
        assert "No label backs" in notes.text
    assert set(pool.predict().prediction) == {"food", "not food"}


def test_the_warning_ends_with_the_first_label(hinted, notes):
    pool, truth = hinted
    answer(pool, pool.ask(1), truth)
    notes.clear()
    assert pool.predict().p_food.nunique() > 100
    assert "No label backs" not in notes.text
    assert "tell nothing apart" not in notes.text


def test_a_pipeline_takes_over_once_two_classes_have_labels(hinted, notes, tmp_path):
    pool, truth = hinted
    words = make_column_transformer((TfidfVectorizer(), "note"))
    model = make_pipeline(words, LogisticRegression())
    assert roc_auc_score(truth == "food", pool.predict(model=model).p_food) > 0.95
    with pytest.raises(InputError, match="cannot be saved"):
        pool.fit(model=model).save(tmp_path / "model")
    search(pool, truth, 3, model=model)
    with_hint = pool.predict(model=model)
    assert "makes no use of the hints" in notes.text
    pool.hint(clear=True)
    pd.testing.assert_frame_equal(pool.predict(model=model), with_hint)


def test_example_rows_lead_to_each_of_their_clusters(tmp_path):
    rows, truth = rare_clusters(clusters=2)
    pool = dask_al.ingest(rows, tmp_path / "pool")
    pool.set_costs({"rare": 50, "ok": 1})
    pool.hint("rare", rows=np.array([[6.0, 0, 0, 0], [-6, 0, 0, 0]]))
    assert set(truth[pool.predict().nlargest(60, "p_rare").index]) == {"rare"}


@pytest.mark.parametrize("classes", [3, 14])
def test_each_hinted_class_gets_rows_of_the_first_asks(classes, tmp_path):
    rows, truth, _ = blobs(700, classes, width=30)
    pool = dask_al.ingest(rows[:-classes], tmp_path / "pool")
    for row in range(700 - classes, 700):
        pool.hint(truth[row], rows=rows[[row]])
    assert np.mean(pool.predict(integers=True).prediction == truth[:-classes]) > 0.9
    assert len(set(search(pool, truth, 2, batch=10))) == classes


def test_a_sentence_for_each_of_two_classes(hinted):
    pool, truth = hinted
    pool.hint("other", text=" ".join(TOPICS[name] for name in ("sport", "law", "travel")))
    assert roc_auc_score(truth == "food", pool.predict().p_food) > 0.95
    assert sorted(answer(pool, pool.ask(4), truth)) == ["food", "food", "other", "other"]


def test_labels_overrule_even_many_misleading_examples(tmp_path):
    rows, truth = rare_clusters(clusters=2)
    truth[-30:] = "ok"
    pool = dask_al.ingest(rows, tmp_path / "pool")
    pool.set_costs({"rare": 5, "ok": 1})
    pool.hint("rare", rows=np.repeat(rows[-30:], 5, axis=0))
    assert set(pool.predict().prediction[-30:]) == {"rare"}
    pool.label({row: truth[row] for row in [*range(20), *range(2940, 3000, 6)]})
    assert pool.predict().prediction[-60:].tolist() == truth[-60:].tolist()


def test_a_hint_that_finds_nothing_gets_only_a_quarter_of_the_later_rows(tmp_path):
    rows, truth = rare_clusters(members=200)
    pool, nowhere = dask_al.ingest(rows, tmp_path / "pool"), np.full(3000, "ok")
    pool.label(dict.fromkeys(range(50), "ok"))  # labels from before the hint are no failures of it
    pool.hint("rare", rows=rows[-1:])
    near = []
    for count in (25, 40):
        sheet = pool.ask(count)
        answer(pool, sheet, nowhere)
        near.append((truth[np.array(sheet.ids, int)] == "rare").sum())
    assert near[0] == 25
    assert near[1] <= 11


def test_hints_are_shown_added_once_and_cleared(hinted, tmp_path):
    pool, _ = hinted
    path, before = tmp_path / "pool", contents(tmp_path / "pool")
    pool.hint("food", text=f" {SENTENCE}")
    assert contents(path) == before
    rows = write(tmp_path / "rows.csv", "A title\n\nLENGTH;extra;Note\n1,5;x;court\n2,5;y;judge\n")
    assert run("hint", path, "law", "--rows", rows).exit_code == 0
    assert pool.status()["hints"] == [
        {"class": "food", "text": SENTENCE, "rows": 0},
        {"class": "law", "text": None, "rows": 2},
    ]
    said = f"Hint for 'food': {SENTENCE!r}\nHint for 'law': 2 example rows\n"
    assert run("hint", path).output == said
    assert said in run("status", path).output
    assert run("hint", path, "Food", "--clear").output == "Hint for 'law': 2 example rows\n"
    assert run("hint", path, "--clear").output == "The pool has no hints.\n"
    with pytest.raises(InputError, match="no labels to predict from"):
        pool.predict()


@pytest.mark.parametrize(
    ("label", "given", "message"),
    [
        ("spam", {"text": "cheap pills"}, "column of text.*--rows.*--text COL"),
        ("eggs", {"rows": pd.DataFrame({"a": [1], "b": 2, "c": 3})}, "Unknown class 'eggs'"),
        ("spam", {"rows": pd.DataFrame({"a": [1], "b": 2})}, "'c'"),
        ("spam", {"rows": pd.DataFrame({"a": ["x"], "b": 2, "c": 3})}, "'x'"),
        ("spam", {"rows": pd.DataFrame({"a": [], "b": [], "c": []})}, "no rows"),
        ("spam", {"rows": pd.DataFrame({"a": range(1001), "b": 2, "c": 3})}, "limit for hints"),
        ("spam", {"rows": pd.DataFrame({"a": [None], "b": np.nan, "c": ""})}, "blank|no rows"),
        ("spam", {"rows": {"a": 1, "b": 2, "c": 3}}, "pandas.DataFrame"),
        ("spam", {"rows": np.ones((1, 3))}, "without names"),
        (
            "spam",
            {"rows": pd.DataFrame({"a": 1, "b": 2, "c": 3, "Label": ["spam", "ham"]})},
            "other rows",
        ),
        ("spam", {}, "one of"),
        ("spam", {"text": "x", "clear": True}, "one of"),
        (None, {"text": "x"}, "Name the class"),
        ("eggs", {"clear": True}, "Unknown class 'eggs'"),
    ],
)
def test_a_bad_hint_is_refused(pool, tmp_path, label, given, message):
    before = contents(tmp_path / "pool")
    with pytest.raises(InputError, match=message):
        pool.hint(label, **given)
    assert contents(tmp_path / "pool") == before


@pytest.mark.parametrize("text", [" ", "?!", ["soup"]])
def test_a_sentence_needs_words(hinted, text):
    with pytest.raises(InputError, match=r"no word|characters|one string"):
        hinted[0].hint("food", text=text)


def test_an_array_with_a_further_column_is_refused(tmp_path):
    pool = dask_al.ingest(np.eye(4), tmp_path / "pool")
    pool.label({0: "a", 1: "b"})
    for call in (pool.predict, lambda rows: pool.hint("a", rows=rows)):
        with pytest.raises(InputError, match="5 columns without names"):
            call(np.eye(5))


def test_example_rows_may_have_another_date_format(claims_pool, claims, tmp_path):
    claims_pool.hint("fraud", rows=claims[:3])
    claims.assign(day=claims.day.dt.strftime("%d.%m.%Y"))[:3].to_csv(
        path := tmp_path / "rows.csv", index=False
    )
    result = run("hint", tmp_path / "claims", "fraud", "--rows", path, "--date", "day=%d.%m.%Y")
    assert result.output.count("3 example rows") == 1  # the same hint again


def test_a_pool_with_only_a_hint_has_a_report(hinted, tmp_path):
    with pytest.raises(InputError, match="Cannot find the class 'fod'"):
        hinted[0].ask(3, find="fod")
    hinted[0].ask(3, find="food")
    assert "Found 0 rows" in Path(dask_al.report(tmp_path / "pool")).read_text()


def test_a_hinted_class_is_spelt_one_way_and_follows_a_rename(hinted):
    pool, truth = hinted
    with pytest.raises(InputError, match="Is 'Food' the class 'food'"):
        pool.label({0: "Food"})
    with pytest.raises(InputError, match="has hints for 'food'"):
        pool.set_costs({"meal": 9, "other": 1})
    pool.set_settings(find="food")
    search(pool, truth, 2)
    before = pool.predict().p_food
    pool.set_costs(rename={"food": "meal"})
    status = pool.status(advice=False)
    assert (status["hints"][0]["class"], status["settings"]["find"]) == ("meal", "meal")
    pool.set_settings(find=None)
    assert list(pool.status(advice=False)["search"]) == ["meal"]
    assert pool.predict().p_meal.tolist() == before.tolist()


def test_a_saved_model_keeps_the_hints(hinted, tmp_path):
    pool, truth = hinted
    pool.hint("food", rows=texts(seed=1)[0][texts(seed=1)[1] == "food"])
    search(pool, truth, 2)
    new = texts(200, seed=2)[0]
    pool.fit().save(tmp_path / "model")
    model, expected = dask_al.load_model(tmp_path / "model"), pool.predict(new).p_food
    assert model.predict_proba(new)[:, 0].tolist() == expected.tolist()
    assert model.hints_ == pool.status()["hints"]
    pool.hint(clear=True)
    assert not np.allclose(pool.predict(new).p_food, expected)


def test_hints_and_searches_outlast_a_snapshot(hinted, tmp_path):
    pool, truth = hinted
    search(pool, truth, 1, find="food")
    expected = pool.predict()
    for amount in range(200):
        pool.set_budget(100 + amount)
    pd.testing.assert_frame_equal(dask_al.open_pool(tmp_path / "pool").predict(), expected)


class TestARebuild:
    @pytest.fixture
    def table(self):
        generator = np.random.default_rng(0)
        return texts(300)[0].assign(
            day=pd.date_range("2024-01-13", periods=300).strftime("%d/%m/%Y"),
            shop=generator.integers(3, size=300),
            member=generator.random(300) < 0.3,
            wait=pd.to_timedelta(generator.integers(5000, size=300), "s"),
            vector=generator.random((300, 3)).tolist(),
            gaps=np.where(generator.random(300) < 0.5, np.nan, generator.random(300)),
        )

    def made(self, table, path, **options):
        roles = {"text": "note", "encoder": "hashing", "date": "day=%d/%m/%Y"}
        return dask_al.ingest(table[20:], path, **roles | options)

    def hint(self, pool, table):
        pool.hint("food", text=SENTENCE)
        pool.hint("food", rows=table[:20])
        return pool

    @pytest.mark.parametrize(
        "change", [{"scale": "minmax"}, {"category": "shop"}, {"ignore": "gaps"}]
    )
    def test_gives_the_hints_the_new_features(self, table, tmp_path, change):
        self.hint(self.made(table, tmp_path / "pool"), table).ask(1, find="food")
        rebuilt = self.made(table, tmp_path / "pool", overwrite=True, **change)
        fresh = self.hint(self.made(table, tmp_path / "fresh", **change), table)
        np.testing.assert_allclose(rebuilt.predict().p_food, fresh.predict().p_food, atol=1e-6)
        assert list(rebuilt.status()["search"]) == ["food"]

    def test_says_which_columns_the_examples_lack(self, table, tmp_path, notes):
        old = self.hint(self.made(table, tmp_path / "old", ignore="shop"), table)
        new = self.made(table, tmp_path / "new")
        new.take_over(old)
        assert "example rows of 'food' lack 'shop'" in notes.text
        assert np.corrcoef(new.predict().p_food, old.predict().p_food)[0, 1] > 0.95

    def test_is_refused_if_a_sentence_would_have_no_text(self, table, tmp_path):
        self.hint(self.made(table, tmp_path / "pool"), table)
        before = contents(tmp_path / "pool")
        with pytest.raises(InputError, match="hint POOL --clear"):
            self.made(table, tmp_path / "pool", overwrite=True, text=(), encoder=None, keep="note")
        assert contents(tmp_path / "pool") == before
