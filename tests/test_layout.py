"""The tests' folders mirror the packages, and only tests/support holds shared code."""

import ast
from pathlib import Path

TESTS = Path(__file__).parent


def imported_names(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            module = getattr(node, "module", None) or ""
            yield from (f"{module}.{alias.name}" for alias in node.names)


def test_no_module_imports_a_test_module():
    modules = {path.stem for path in TESTS.rglob("test_*.py")}
    found = [
        f"{path.relative_to(TESTS)} imports {name}"
        for path in TESTS.rglob("*.py")
        for name in imported_names(path)
        if modules.intersection(name.split("."))
    ]
    assert found == []


def test_each_folder_of_tests_names_a_package():
    source = TESTS.parent / "dask_al"
    folders = {path.parent.relative_to(TESTS) for path in TESTS.rglob("*.py")}
    packages = {path.parent.relative_to(source) for path in source.rglob("__init__.py")}
    assert folders - packages <= {Path("support"), Path("fixtures")}
