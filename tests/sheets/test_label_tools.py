"""Exports of labelling tools, in the forms that their docs and sources give."""

import json

import pandas as pd
import pytest

import dask_al
from dask_al import InputError
from tests.support.helpers import write


def sent(pool, tmp_path, records, suffix):
    """The labels and the number of skipped rows after these records."""
    path = tmp_path / f"export.{suffix}"
    if suffix == "csv":
        pd.json_normalize(records).to_csv(path, index=False)
    else:
        write(
            path, json.dumps(records) if suffix == "json" else "\n".join(map(json.dumps, records))
        )
    pool.label(path)
    return dict(pool.export()[["id", "label"]].values), pool.status(advice=False)["skipped"]


BINARY = [
    {"id": f"r{row}", "label": "spam", "answer": answer, "_annotator_id": "ann"}
    for row, answer in enumerate(["accept", "reject", "ignore"])
]
CHOICE = [
    {"id": "r0", "label": "old", "accept": ["spam"], "answer": "accept"},
    {"id": "r1", "label": "old", "accept": ["ham"], "answer": "accept"},
    {"id": "r2", "label": "old", "accept": ["ham"], "answer": "reject"},
    {"id": "r3", "label": "old", "accept": [], "answer": "accept"},
]
BOTH = {"r0": "spam", "r1": "ham"}


@pytest.mark.parametrize("suffix", ["jsonl", "json", "csv"])
@pytest.mark.parametrize("records", [BINARY, CHOICE], ids=["binary", "choice"])
def test_prodigy(records, suffix, pool, tmp_path):
    assert sent(pool, tmp_path, records, suffix) == (BOTH, 1)


def test_a_rejection_names_no_class_among_three(pool, tmp_path, notes):
    pool.set_costs(dict.fromkeys(["spam", "ham", "eggs"], 1))
    assert sent(pool, tmp_path, BINARY, "jsonl") == ({"r0": "spam"}, 1)
    assert pool.export().labeller.tolist() == ["ann"]
    assert "1 answer, for only rejecting" in notes.text


def test_an_ingest_takes_neither_a_rejected_label_nor_a_list_for_a_class(tmp_path):
    lines = [{"x": row} | record for row, record in enumerate(BINARY)]
    lines += [{"id": f"l{len(one)}", "x": 5, "label": one} for one in ([], ["ham"])]
    source = write(tmp_path / "t.jsonl", "\n".join(map(json.dumps, lines)))
    roles = {"id": "id", "label": "label", "ignore": ["answer", "_annotator_id"]}
    found = dask_al.ingest(source, tmp_path / "p", **roles).export()
    assert dict(found[["id", "label"]].values) == {"r0": "spam", "l1": "ham"}


def test_the_tables_own_column_answer_is_no_verdict(tmp_path):
    table = pd.DataFrame({"x": [1, 2], "answer": "reject"})
    pool = dask_al.ingest(table, tmp_path / "p", keep="answer")
    assert pool.label(pool.ask(2).to_pandas().assign(label="a")) == 2


@pytest.mark.parametrize("suffix", ["jsonl", "json"])
def test_doccano_gives_lists(suffix, pool, tmp_path):
    records = [{"id": f"r{n}", "label": one} for n, one in enumerate([["spam"], ["ham"], []])]
    assert sent(pool, tmp_path, records, suffix) == (BOTH, 0)
    with pytest.raises(InputError, match="several choices"):
        sent(pool, tmp_path, [{"id": "r5", "label": ["spam", "ham"]}] * 2, suffix)


@pytest.mark.parametrize(
    "fields",
    [
        lambda name: {"label": 0, "label-metadata": {"class-name": name}},
        lambda name: {"label": "old", "asreview_label": name},
    ],
    ids=["SageMaker", "ASReview"],
)
def test_the_answer_may_lie_beside_the_field_label(fields, pool, tmp_path):
    records = [{"id": row_id} | fields(name) for row_id, name in BOTH.items()]
    assert sent(pool, tmp_path, records, "jsonl") == (BOTH, 0)


@pytest.mark.parametrize(
    "fields", [{"responses": {"label": [{"value": "ham"}]}}, {"label.responses": ["ham"]}]
)
@pytest.mark.parametrize("suffix", ["jsonl", "json"])
def test_argilla_is_refused(fields, suffix, pool, tmp_path):
    with pytest.raises(InputError, match="Argilla"):
        sent(pool, tmp_path, [{"id": "r0", "label": "spam"} | fields], suffix)


def task(row_id, *results, **fields):
    result = [{"from_name": name, "value": {"choices": [choice]}} for name, choice in results]
    return {"data": {"dask_al_id": row_id}, "annotations": [{"result": result} | fields]}


def test_in_label_studio_only_our_control_gives_the_label(pool, tmp_path):
    tasks = [
        task("r0", ("sure", "ham"), ("label", "spam")),
        task("r1", ("label", "ham")),
        task("r2", ("sure", "ham")),
        task("r3", ("label", "ham"), reviews=[{"accepted": False}]),
    ]
    with pytest.raises(InputError, match="answers to 'sure', but none to a control named 'label'"):
        sent(pool, tmp_path, tasks[2:3], "json")
    assert sent(pool, tmp_path, tasks, "json") == (BOTH, 0)


def test_label_studios_csv_gives_no_task_number_and_no_label_of_the_task(pool, tmp_path):
    records = [
        {"id": 1, "annotation_id": "7", "dask_al_id": "r0", "label": "spam"},
        {"id": 2, "annotation_id": "", "dask_al_id": "r1", "label": "spam"},
    ]
    assert sent(pool, tmp_path, records, "csv") == ({"r0": "spam"}, 0)
    with pytest.raises(InputError, match="only Label Studio's task number"):
        sent(pool, tmp_path, [{"id": 1, "annotation_id": 7, "label": "ham"}], "csv")


def test_a_column_answer_that_people_made_is_no_verdict(pool, tmp_path):
    assert pool.label(pool.ask(2).to_pandas().assign(label="ham", answer="reject")) == 2
    assert set(pool.export().label) == {"ham"}
    source = write(tmp_path / "t.jsonl", '{"answer": "reject", "y": "bad"}\n' * 2)
    assert len(dask_al.ingest(source, tmp_path / "q", label="y").export()) == 2


@pytest.mark.parametrize("suffix", ["jsonl", "json", "csv"])
def test_an_accepted_option_is_read_as_it_is(suffix, pool, tmp_path):
    names = {"r0": "kids'", "r1": "[x]", "r2": "Yes, urgent"}
    pool.set_costs(dict.fromkeys(names.values(), 1))
    records = [{"id": key, "accept": [name], "answer": "accept"} for key, name in names.items()]
    assert sent(pool, tmp_path, records, suffix) == (names, 0)
