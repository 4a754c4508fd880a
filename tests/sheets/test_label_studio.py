"""Tasks for Label Studio, and its exports. Its own SDK checks the first and writes the second."""

import json
from xml.etree import ElementTree

import pandas as pd
import pytest

import dask_al
from dask_al import InputError
from tests.support.helpers import write

CLASSES = ['<b>&"x"', "$row", "plain"]


@pytest.fixture
def tasks(tmp_path):
    """A pool whose ids are also task numbers, and six of its rows as tasks."""
    table = pd.DataFrame({"id": [*"12345", "007"], "x": range(6), "comment": "=from the table"})
    pool = dask_al.ingest(table, tmp_path / "pool", id="id", keep="comment")
    pool.set_costs(dict.fromkeys(CLASSES, 1))
    pool.ask(6, show="x").save(tmp_path / "tasks.json")
    found = json.loads((tmp_path / "tasks.json").read_text())
    return sorted(found, key=lambda task: task["data"]["row"]["id"])


def annotation(user, choice=None, comment=None):
    result = (
        [{"from_name": "label", "type": "choices", "value": {"choices": [choice]}}]
        if choice
        else []
    )
    if comment:
        result.append({"from_name": "comment", "type": "textarea", "value": {"text": [comment]}})
    return {
        "id": user,
        "completed_by": user,
        "result": [part | {"to_name": "row"} for part in result],
        "was_cancelled": choice is None,
        "created_at": f"2026-01-0{user}",
    }


def exported(tasks, path, *more):
    answers = [
        [annotation(1, CLASSES[0], "looks odd")],
        [annotation(1, CLASSES[1]), annotation(2, CLASSES[1])],
        [annotation(1), annotation(2, "plain"), *more],
        [annotation(1, "?")],
        [annotation(2)],
        [],
    ]
    pairs = enumerate(zip(tasks, answers, strict=True), 1)
    return write(
        path, json.dumps([task | {"id": n, "annotations": a} for n, (task, a) in pairs], indent=1)
    )


def assert_stored(pool, skipped):
    found = pool.export().set_index("id").sort_index()
    assert found.label.to_dict() == {"007": CLASSES[0], "1": CLASSES[1], "2": "plain"}
    assert [sorted(names.split("; ")) for names in found.labeller] == [["1"], ["1", "2"], ["2"]]
    assert found.comment_.tolist() == ["looks odd", "", ""]
    assert pool.status(advice=False)["skipped"] == skipped


def test_the_json_export_comes_back_on_the_right_rows(tasks, tmp_path):
    pool = dask_al.open_pool(tmp_path / "pool")
    with pytest.raises(InputError, match=r"entry 3.*'plain' by '2' against '\$row' by '2'"):
        pool.label(exported(tasks, tmp_path / "export.json", annotation(2, "$row")))
    assert pool.label(exported(tasks, tmp_path / "export.json")) == 3
    assert pool.label(tmp_path / "export.json") == 0
    assert_stored(pool, skipped=2)
    assert pool.status(advice=False)["pending_ids"] == ["5"]


@pytest.mark.peers
@pytest.mark.parametrize(
    ("form", "name"), [("JSON_MIN", "result.json"), ("CSV", "result.csv"), ("TSV", "result.csv")]
)
def test_the_converters_exports_come_back_too(tasks, tmp_path, form, name):
    from label_studio_sdk.converter import Converter

    converter = Converter((tmp_path / "tasks.xml").read_text(), str(tmp_path))
    source = exported(tasks, tmp_path / "export.json")
    converter.convert(str(source), str(tmp_path / "out"), form, is_dir=False)
    pool = dask_al.open_pool(tmp_path / "pool")
    assert pool.label(tmp_path / "out" / name) == 3
    assert_stored(pool, skipped=1)  # these formats leave cancelled annotations out


@pytest.mark.peers
def test_the_sdk_accepts_the_config_the_tasks_and_each_class(tasks, tmp_path):
    from label_studio_sdk.label_interface import LabelInterface

    interface = LabelInterface((tmp_path / "tasks.xml").read_text())
    interface.validate()
    assert all(map(interface.validate_task, tasks))
    assert not interface.validate_task({"data": {}})
    for name, is_valid in [*((name, True) for name in CLASSES), ("other", False)]:
        assert interface.validate_annotation(annotation(1, name)) == is_valid


def test_class_names_and_cells_stay_text(tasks, tmp_path):
    choices = ElementTree.parse(tmp_path / "tasks.xml").findall(".//Choice")
    assert [c.get("alias", c.get("value")) for c in choices] == [*sorted(CLASSES), "?"]
    assert not any("$" in choice.get("value") for choice in choices)
    assert tasks[0]["data"]["row"] == {"id": "007", "comment": "=from the table", "x": "5"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[{"id": 1, "label": "plain", "annotation_id": 4}]', "only Label Studio's task number"),
        ('[{"dask_al_id": "1", "id": 9, "label": {"choices": ["a", "b"]}}]', "several choices"),
        ("[1, 2]", "entry 1: this is no task"),
        ('[{"id": ', "Cannot read"),
    ],
)
def test_a_doubtful_export_is_refused(tasks, tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        dask_al.open_pool(tmp_path / "pool").label(write(tmp_path / "export.json", text))


def test_an_edited_config_is_not_replaced(pool, tmp_path):
    write(tmp_path / "tasks.xml", "<View>mine</View>")
    with pytest.raises(InputError, match="--force"):
        pool.ask(2).save(tmp_path / "tasks.json")
    assert not (tmp_path / "tasks.json").exists()


def test_a_project_that_is_sent_again_undoes_nothing(tasks, tmp_path):
    pool = dask_al.open_pool(tmp_path / "pool")
    pool.label(export := exported(tasks, tmp_path / "export.json"))
    pool.release(["007"], correct=True, skipped=True)
    pool.label({"1": "plain"}, correct=True)
    before = pool.export(history=True)
    assert pool.label(export) == pool.label(export, correct=True) == 0
    assert pool.export(history=True).equals(before)
