import re
from dataclasses import fields
from pathlib import Path

import dask_al
from dask_al.core.settings import Settings
from dask_al.models import MODELS
from dask_al.strategies import STRATEGIES
from tests.helpers import python

DOCS = Path(__file__).parent.parent / "docs"


def test_the_python_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in re.findall(r"```python\n(.*?)```", (DOCS / "python.md").read_text(), re.DOTALL):
        exec(example, names)
    assert names["pool"].status()["labelled"] == 40
    assert len(set(names["rows"])) == 10


def test_every_public_name_exists_and_is_documented():
    text = (DOCS / "python.md").read_text()
    public = [name for name in dask_al.__all__ if getattr(dask_al, name) and name != "__version__"]
    assert [name for name in public if name not in text] == []


def test_every_setting_strategy_and_model_is_documented():
    text = (DOCS / "settings.md").read_text()
    names = [*(field.name for field in fields(Settings)), *STRATEGIES, *MODELS]
    assert [name for name in names if f"`{name}`" not in text] == []


def test_the_gain_plots_are_drawn(tmp_path):
    assert python(DOCS.parent / "examples/gain_plots.py", tmp_path).returncode == 0
    assert [path.stat().st_size > 20_000 for path in tmp_path.iterdir()] == [True, True]
