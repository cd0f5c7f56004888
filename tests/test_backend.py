"""The facade for plugins: its names, and the contract that holds the built-in plugins to it."""

import ast
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import pytest

import opreg
from opreg import backend

ROOT = Path(__file__).parents[1]
PUBLIC_MODULES = {
    "backend",
    "document",
    "errors",
    "expressions",
    "hardware",
    "hookspecs",
    "model",
    "plan",
    "settings",
}
# Names may join this list. None may leave it.
STABLE = {
    "Array",
    "Call",
    "Executor",
    "Expected",
    "Finished",
    "HARNESS",
    "LaunchError",
    "Launcher",
    "Manifest",
    "Subject",
    "Toolchain",
    "UnavailableError",
    "formula_defaults",
    "on_host_model",
    "signature",
    "under_fixture",
}


def documented(title):
    table = (ROOT / "docs/plugins.md").read_text().partition(f"| {title} | For |")[2].partition("\n\n")[0]
    return {name for row in table.splitlines()[1:] for name in re.findall(r"`(\w+)`", row.split("|")[1])}


def test_the_manual_names_all_that_the_facade_gives():
    assert documented("Stable") == STABLE
    assert documented("Provisional") == set(backend.__all__) - STABLE
    assert set(backend.__all__) >= STABLE


def test_every_name_is_found_where_the_type_checker_is_told():
    tree = ast.parse(Path(backend.__file__).read_text())
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom) and "opreg" in node.module]
    homes = {alias.name: node.module for node in imports for alias in node.names}
    assert sorted(homes) == backend.__all__
    for name, module in homes.items():
        assert getattr(backend, name) is pkgutil.resolve_name(f"{module}:{name}")
    with pytest.raises(ImportError):
        from opreg.backend import Planner  # noqa: F401


def test_a_provisional_name_stays_only_while_a_plugin_uses_it():
    text = "".join(file.read_text() for file in (ROOT / "plugins").rglob("*.py"))
    released = {"parse_formula"}  # a release had it, so it stays
    assert set(backend.__all__) - STABLE - released - set(re.findall(r"\w+", text)) == set()


def test_plugins_are_forbidden_every_other_part():
    contract = (
        (ROOT / "pyproject.toml").read_text().partition('name = "Plugins import only')[2].partition("[[")[0]
    )
    parts = {module.name for module in pkgutil.iter_modules(opreg.__path__)}
    assert set(re.findall(r'"opreg\.(\w+)"', contract)) == parts - PUBLIC_MODULES


def test_importing_the_facade_imports_nothing_else():
    code = "import sys, opreg.backend; print(*sorted(m for m in sys.modules if m.startswith('opreg')))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == [
        "opreg",
        "opreg.backend",
    ]
