"""The grammar of the command line."""

import importlib
import subprocess
import sys

import pytest

from opreg.cli import main
from opreg.cli.parser import build_parser


def parse(line):
    return build_parser().parse_args(line.split())


def test_settings_stand_anywhere_and_an_options_value_is_none():
    options = parse("run op=a --in x=x.npy add dtype=fp16 --attr=eps=1 --in b=b.npy cxxflags=-DA=1")
    assert (options.name, options.inputs, options.attrs) == ("add", ["x=x.npy", "b=b.npy"], ["eps=1"])
    assert options.settings == [("op", "a"), ("dtype", "fp16"), ("cxxflags", "-DA=1")]
    assert parse("explain --json soc=x add").settings == [("soc", "x")]


def test_an_option_may_stand_between_positionals():
    options = parse("new twice --formula y=2*x formula")
    assert (options.name, options.starter, options.formula) == ("twice", "formula", "y=2*x")
    assert parse("check a target=host b").names == ["a", "b"]


def test_compile_gets_its_words_untouched():
    line = "-c a.asc -o a.o --version --npu-arch=dav-2201 -D op=1 -- soc=x"
    assert parse(f"compile {line}").words == line.split()


@pytest.mark.parametrize("name", build_parser().commands)
def test_every_command_has_help_and_a_module(name, capsys):
    assert main([name, "-h"]) == 0
    assert capsys.readouterr().out.startswith(f"usage: opreg {name}")
    module = importlib.import_module(f"opreg.cli.{build_parser().commands[name].get_default('module')}")
    assert callable(module.run_words if name == "compile" else module.run)


@pytest.mark.parametrize(
    ("line", "status", "text"),
    [
        ("", 2, "usage: opreg COMMAND"),
        ("help", 0, "show the operators"),
        ("--help", 0, "show the operators"),
        ("--version", 0, "opreg 0."),
        ("compile", 2, "Takes bisheng's arguments"),
        ("explain", 2, "opreg explain: error: the following arguments are required: NAME"),
        ("explain a --js", 2, "opreg explain: error: unrecognized arguments: --js"),
    ],
)
def test_help_and_mistakes_have_their_status(line, status, text, capsys):
    assert main(line.split()) == status
    assert text in "".join(capsys.readouterr())


def test_help_imports_no_command():
    script = "import sys; from opreg.cli import main; main(['-h']); print(*sys.modules, file=sys.stderr)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr.split()
    assert [name for name in loaded if name.startswith("opreg.cli.")] == ["opreg.cli.parser"]
    assert not {"yaml", "jinja2", "pluggy", "numpy"} & set(loaded)
