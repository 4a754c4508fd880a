"""An audit's life on a stored pool."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import precision_score, recall_score

import dask_al
from dask_al import InputError
from dask_al.auditing import audits
from tests.support.helpers import contents


@pytest.fixture
def truth(claims):
    return claims.set_index("claim").truth


def test_an_audit_of_every_row_gives_the_exact_figures(claims_pool, truth):
    claims_pool.label(truth[claims_pool.audit(100).ids])
    claims_pool.label(truth[claims_pool.ask(20).ids])
    claims_pool.label(truth[claims_pool.audit(1000).ids])
    found = claims_pool.evaluate()
    predicted = claims_pool.predict().set_index("id").prediction.drop(claims_pool.export().id)
    true = truth[predicted.index]
    cost = ((true != predicted) * true.map({"fraud": 5, "ok": 1})).sum()

    def exactly(value):
        return pytest.approx(dict.fromkeys(("estimate", "low", "high"), value))

    assert (found["rows"], found["labels_to_halve"]) == (320, 0)
    assert (found["cost"], found["total_cost"]) == (exactly(cost / 320), exactly(cost))
    fraud, best = (
        found["classes"]["fraud"],
        min(5 * np.mean(true == "fraud"), np.mean(true == "ok")),
    )
    assert fraud["share"] == exactly(np.mean(true == "fraud"))
    assert fraud["precision"] == exactly(precision_score(true, predicted, pos_label="fraud"))
    assert fraud["recall"] == exactly(recall_score(true, predicted, pos_label="fraud"))
    assert found["constant"]["cost"] == exactly(best)
    assert found["saving"] == exactly(best - cost / 320)
    json.dumps(found, allow_nan=False)


def test_answers_train_nothing_until_they_are_handed_over(claims_pool, truth):
    before, sheet = claims_pool.predict(), claims_pool.audit(80)
    assert list(sheet.to_pandas()) == ["id", "label", "note", "ref"]
    assert claims_pool.label(sheet.to_pandas().assign(label=truth[sheet.ids].to_numpy())[:70]) == 70
    pd.testing.assert_frame_equal(claims_pool.predict(), before)
    assert (len(claims_pool.export()), len(claims_pool.export(audit=True))) == (60, 70)
    assert set(claims_pool.ask(400, dry_run=True).ids) == set(truth.index[60:]) - set(sheet.ids)
    assert claims_pool.audit(unanswered=True).ids == sheet.ids[70:]
    assert claims_pool.train_on_audit() == 70
    status = claims_pool.status(advice=False)
    assert (status["labelled"], status["pending"], status["audit"]) == (130, 10, None)
    assert not claims_pool.predict().equals(before)
    with pytest.raises(InputError, match="no audit"):
        claims_pool.evaluate()
    assert set(claims_pool.audit(50).ids).isdisjoint(sheet.ids)


def test_the_draw_depends_on_the_seed_and_not_on_chunks_or_workers(
    claims, truth, tmp_path, scheduler
):
    def drawn(name, chunk_rows, seed, counts):
        roles = {"id": "claim", "ignore": ["truth", "note"], "chunk_rows": chunk_rows}
        pool = dask_al.ingest(claims, tmp_path / name, **roles)
        pool.label(truth[:60])
        ids = [row for count in counts for row in pool.audit(count, seed=seed).ids]
        pool.label(truth[ids])
        return sorted(ids), pytest.approx(pool.evaluate()["cost"])

    whole = drawn("a", 400, 1, [60])
    assert drawn("b", 70, 1, [25, 35])[0] == whole[0] != drawn("c", 400, 2, [60])[0]
    assert drawn("d", 33, 1, [25, 35])[1].expected == whole[1]


def test_the_design_prefers_the_rows_that_decide_the_cost(tmp_path):
    x = np.random.default_rng(0).normal(size=5000)
    pool = dask_al.ingest(x[:, None], tmp_path / "p")
    pool.set_costs({"yes": 10, "no": 1})
    pool.label({row: "yes" if x[row] > 2 else "no" for row in range(300)})
    assert np.mean(x[list(map(int, pool.audit(300).ids))] > 1.3) > 2 * np.mean(x > 1.3)


def test_unanswered_and_skipped_rows_stay_and_are_reported(claims_pool, truth, notes):
    ids = claims_pool.audit(100).ids
    with pytest.raises(InputError, match="no answers yet"):
        claims_pool.evaluate()
    claims_pool.label({**truth[ids[:90]], ids[90]: "?"})
    claims_pool.skip(ids[91:93])
    assert claims_pool.release(ids[93:], pending=True) == 0
    found = claims_pool.evaluate()
    assert found["audit"] == {"rows": 100, "answered": 90, "unanswered": 7, "skipped": 3}
    assert "7 unanswered, 3 skipped" in notes.text
    assert found["cost"]["high"] > found["cost_if_missing_at_random"]["high"]
    assert claims_pool.release(skipped=True) + claims_pool.release(ids[:1], correct=True) == 4
    assert claims_pool.audit(unanswered=True).ids == [ids[0], *ids[90:]]


def test_rows_that_could_not_be_drawn_are_left_out_until_a_top_up(
    claims_pool, claims, truth, tmp_path, notes
):
    claims_pool.ask(5)
    claims_pool.label(truth[claims_pool.audit(50).ids])
    claims_pool.release(["0000"], pending=True, correct=True)
    more = claims[:100].assign(claim=lambda rows: "new" + rows.claim)
    dask_al.ingest(more, tmp_path / "claims", append=True)
    found = claims_pool.evaluate()
    assert (found["rows"], found["rows_not_covered"]) == (335, 106)
    assert "leave out 106 rows" in notes.text
    ids = claims_pool.audit(60).ids
    assert sum(name.startswith("new") for name in ids) > 1.25 * 60 * 100 / 441  # they catch up
    found = claims_pool.evaluate()
    assert (found["rows"], found["rows_not_covered"]) == (441, 0)


def test_an_audit_before_any_label_judges_later_models_and_finds_new_classes(
    claims, truth, tmp_path
):
    pool = dask_al.ingest(claims[["claim", "amount"]], tmp_path / "p", id="claim")
    answers = truth[pool.audit(100).ids].copy()
    answers.iloc[0] = "odd"
    pool.label(answers)
    pool.label(truth[pool.ask(30).ids])
    assert "p_odd" not in pool.predict()
    for model in ("auto", "parzen"):
        odd = pool.evaluate(model=model)["classes"]["odd"]
        assert (odd["predicted"], odd["recall"]["estimate"]) == (0, 0)
    with pytest.raises(InputError, match="labelled 'odd'"):
        pool.set_costs({"fraud": 5, "ok": 1})


def test_an_audit_stays_within_the_budget(claims, tmp_path):
    table = claims[["amount"]].assign(fee=1 + np.arange(400) % 3)
    pool = dask_al.ingest(table, tmp_path / "p", price="fee")
    pool.set_budget(50)
    spent = table.fee[list(map(int, pool.audit(100).ids))].sum()
    assert 47 < spent == pool.status(advice=False)["spent"] <= 50
    pool.set_budget(spent)
    before = contents(tmp_path / "p")
    with pytest.raises(InputError, match="budget allows 0"):
        pool.audit(10)
    assert contents(tmp_path / "p") == before


def test_a_draw_starts_over_if_an_ask_takes_its_rows(claims_pool, tmp_path, monkeypatch):
    other, draft, asked = dask_al.open_pool(tmp_path / "claims"), audits._topped_up, []

    def interrupted(*arguments):
        found = draft(*arguments)
        if not asked:
            asked.extend(other.ask(100).ids)
        return found

    monkeypatch.setattr(audits, "_topped_up", interrupted)
    assert set(claims_pool.audit(100).ids).isdisjoint(asked)


def test_a_snapshot_keeps_the_audit(claims_pool, truth, tmp_path, monkeypatch):
    monkeypatch.setattr("dask_al.store.state._SNAPSHOT_EVERY", 1)
    ids = claims_pool.audit(50).ids
    claims_pool.label(truth[ids[:40]], labeller="ada")
    assert (tmp_path / "claims/derived/snapshot-5").exists()
    reopened = dask_al.open_pool(tmp_path / "claims")
    assert reopened.evaluate() == claims_pool.evaluate()
    assert reopened.audit(unanswered=True).ids == ids[40:]
    assert set(reopened.export(audit=True).labeller) == {"ada"}


def test_the_report_shows_the_audit(claims_pool, truth, tmp_path):
    claims_pool.label(truth[claims_pool.audit(150).ids])
    page, cost = dask_al.report(tmp_path / "claims").read_text(), claims_pool.evaluate()["cost"]
    assert "{estimate:.3g} ({low:.3g} to {high:.3g})".format(**cost) in page
    assert "would halve" in page
