import doctest
import inspect
import os
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dask_al
from dask_al.models import MODELS
from dask_al.query.learner import known_settings
from dask_al.strategies import STRATEGIES
from tests.support.helpers import python

DOCS = Path(__file__).parent.parent / "docs"


def docstring_examples():
    """The doctests of every module in the package."""
    for path in sorted((DOCS.parent / "dask_al").rglob("*.py")):
        if ">>>" in path.read_text():
            name = ".".join(path.relative_to(DOCS.parent).with_suffix("").parts)
            module = import_module(name.removesuffix(".__init__"))
            yield from (test for test in doctest.DocTestFinder().find(module) if test.examples)


def public_objects():
    """The functions and classes in `__all__`, and the public methods of `Project` and `Sheet`."""
    found = {name: getattr(dask_al, name) for name in dask_al.__all__}
    found |= {name: getattr(dask_al.testing, name) for name in dask_al.testing.__all__}
    for owner in (dask_al.Project, dask_al.Sheet):
        for name, method in inspect.getmembers(owner, inspect.isfunction):
            if not name.startswith("_"):
                found[f"{owner.__name__}.{name}"] = method
    return [pytest.param(value, id=name) for name, value in found.items() if callable(value)]


@pytest.mark.parametrize("example", list(docstring_examples()), ids=lambda test: test.name)
def test_the_examples_in_docstrings_run(example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example.globs = {"dask_al": dask_al, "np": np, "pd": pd}  # as docs/api.md promises
    assert (
        doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS).run(example).failed == 0
    )


@pytest.mark.parametrize("public", public_objects())
def test_a_public_docstring_has_an_example_and_every_parameter(public):
    text = inspect.getdoc(public)
    assert ">>>" in text
    if inspect.isfunction(public):
        entries = re.findall(r"^(?:\*\*(\w+)|(\w[\w, ]*) : .*)$", text, re.MULTILINE)
        described = {name for entry in entries for name in "".join(entry).split(", ")}
        assert set(inspect.signature(public).parameters) - {"self"} <= described


def test_the_example_of_a_saved_model_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(
        re.search(r"```python\n(.*?)```", (DOCS / "models.md").read_text(), re.DOTALL)[1],
        names := {},
    )
    assert names["model"].predict(names["table"]).tolist() == [0, 0, 1, 1]


def test_the_python_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in re.findall(r"```python\n(.*?)```", (DOCS / "python.md").read_text(), re.DOTALL):
        exec(example, names)
    assert names["pool"].status()["labelled"] == 40
    assert len(set(names["rows"])) == 10


@pytest.mark.slow
def test_the_examples_of_extending_run_as_a_script(tmp_path):
    examples = re.findall(r"```python\n(.*?)```", (DOCS / "extending.md").read_text(), re.DOTALL)
    assert examples[0].count("\n") < 30
    (tmp_path / "script.py").write_text("\n".join(examples))
    done = python("script.py", cwd=tmp_path)
    assert done.returncode == 0, done.stderr


def test_every_setting_strategy_and_model_is_documented():
    text = (DOCS / "settings.md").read_text()
    names = [*known_settings(), *STRATEGIES, *MODELS]
    assert [name for name in names if f"`{name}`" not in text] == []


@pytest.mark.slow
def test_the_gain_plots_are_drawn(tmp_path):
    assert python(DOCS.parent / "examples/gain_plots.py", tmp_path).returncode == 0
    assert [path.stat().st_size > 20_000 for path in tmp_path.iterdir()] == [True, True]


def follow(page, folder):
    """A page's text, and what its commands print. A block that installs something is left out."""
    text = (DOCS / page).read_text()
    (folder / "examples").symlink_to(DOCS.parent / "examples")
    blocks = re.findall(r"```sh\n(.*?)```", text, re.DOTALL)
    script = "\n".join(block for block in blocks if not block.startswith("pip "))
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    options = {"cwd": folder, "env": os.environ | {"PATH": path}, "stderr": subprocess.STDOUT}
    return text, subprocess.check_output(["bash", "-ec", script], **options, text=True)


@pytest.mark.hub
def test_the_tutorial_on_texts(tmp_path):
    text, said = follow("text-tutorial.md", tmp_path)
    assert "fitted on the labels so far (200)" in said
    assert "Text 'remarks': 384 features" in said
    assert "values, hashed into 64 features" in said
    assert re.search(r"Flagged [\d,]+ of 3,891", said)
    assert int(re.search(r"Found (\d+) of 103", said)[1]) >= 90
    none, every, ours = map(float, re.findall(r"([\d.]+) for each report", said))
    assert (none, every) == (0.79, 0.97)
    claimed = float(re.search(r"these predictions cost about ([\d.]+)\.", text)[1])
    assert ours == pytest.approx(claimed, abs=0.1)


@pytest.mark.datasets
def test_the_tutorial(tmp_path):
    text, said = follow("tutorial.md", tmp_path)
    assert re.search(r"```text\n(.*?)```", text, re.DOTALL)[1] in said
    assert "200 of the budget of 350" in said
    assert "To decide whether to stop" in said
    accept, refuse, ours = map(float, re.findall(r"([\d.]+) for each application", said))
    assert (accept, refuse) == pytest.approx((1.45, 0.7), abs=0.06)
    assert ours == pytest.approx(
        float(re.search(r"these decisions cost about ([\d.]+)\.", text)[1]), abs=0.05
    )
    assert ours < refuse
    for page in (text, said):
        low, high = re.search(r"The model +[\d.]+ \(([\d.]+) to ([\d.]+)\)", page).groups()
        assert float(low) < ours < float(high)


def test_links_between_pages_lead_somewhere():
    for page in [*DOCS.glob("*.md"), DOCS.parent / "README.md"]:
        for name, anchor in re.findall(r"\]\(([\w/-]+\.md)?#?([\w-]*)\)", page.read_text()):
            titles = re.findall(
                r"^#+ (.*)", (page.parent / (name or page.name)).read_text(), re.MULTILINE
            )
            assert anchor in [
                "",
                *(re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles),
            ]
