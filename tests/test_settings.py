import os

import pytest

from opreg.errors import UserError
from opreg.planning.project import Project
from opreg.planning.settings import project_settings
from opreg.settings import KEYS, read_settings


def test_the_command_line_beats_the_environment_which_beats_the_file(project):
    project.write("opreg.yaml", "seed: 1\nsoc: Ascend910B1\ndtype: [fp16, bf16]\ncxxflags: -O1 '-DA=x y'")
    settings = read_settings(project.root, [("seed", "3")], {"OPREG_SEED": "2", "OPREG_SOC": "Ascend910B4"})
    assert (settings.seed, settings.soc) == (3, "Ascend910B4")
    assert (settings.dtype, settings.cxxflags) == (("fp16", "bf16"), ("-O1", "-DA=x y"))


def test_an_empty_value_restores_the_default(project):
    project.write("opreg.yaml", "op: add")
    assert read_settings(project.root, [("op", "")], {}).op == ()


def test_a_target_is_read_in_any_letter_case(tmp_path):
    assert read_settings(tmp_path, [("target", "NPU")], {}).target == "npu"


def test_a_repeated_filter_adds_up(tmp_path):
    assert read_settings(tmp_path, [("op", "a,b"), ("op", "c")], {}).op == ("a", "b", "c")


def test_settings_survive_being_passed_on(tmp_path):
    given = [
        ("op", "a,b*"),
        ("cxxflags", "-DX='a b' -O1"),
        ("debug", "yes"),
        ("seed", "7"),
        ("case", "m:1,n:2"),
    ]
    settings = read_settings(tmp_path, given, {})
    assert read_settings(tmp_path, [word.split("=", 1) for word in settings.arguments()], {}) == settings


@pytest.mark.parametrize(
    ("arguments", "environ", "file", "message"),
    [
        ([("sco", "x")], {}, "", 'unknown setting "sco"\n  did you mean "soc"?'),
        ([("target", "nup")], {}, "", 'target cannot be "nup"\n  did you mean "npu"?'),
        ([("seed", "-1")], {}, "", "write a whole number, 0 or more"),
        ([("cxxflags", "'open")], {}, "", "No closing quotation"),
        ([], {"OPREG_TAGRET": "npu"}, "", 'did you mean "OPREG_TARGET"?'),
        ([], {}, "seed: 1\ncahce: x", 'opreg.yaml:2:1: unknown setting "cahce"'),
        ([], {}, "wheel_version: 1.10", "opreg.yaml:1:1: wheel_version cannot be"),
        ([], {}, "soc: [a, b]", "opreg.yaml:1:1: soc cannot be"),
    ],
)
def test_refusals(project, arguments, environ, file, message):
    project.write("opreg.yaml", file)
    with pytest.raises(UserError) as raised:
        read_settings(project.root, arguments, environ)
    assert message in str(raised.value)


def test_help_names_every_setting(project):
    text = project.scons("-h").stdout
    assert [key for key in (*KEYS, "catlass", "apace", "tilelang") if f"{key}=" not in text] == []


PLUGIN = """
from opreg.hookspecs import hookimpl
from opreg.settings import Setting

@hookimpl
def opreg_settings():
    return [Setting("NAME", "what to say"), Setting("sdk", "where it is", path=True)]

@hookimpl
def opreg_report(settings):
    print("said", repr(settings.added["greeting"]), repr(settings.sdk))
"""


def test_a_plugins_setting_is_read_from_all_three_places(project):
    project.write("backends/own.py", PLUGIN.replace("NAME", "greeting"))
    project.write("opreg.yaml", "greeting: file\nsdk: ~/sdk")
    assert project_settings(project.root, [], {}).greeting == "file"
    assert project_settings(project.root, [], {"OPREG_GREETING": "variable"}).greeting == "variable"
    settings = project_settings(project.root, [("greeting", "typed")], {"OPREG_GREETING": "variable"})
    assert settings.arguments()[0] == "greeting=typed"
    assert Project(settings).roots["sdk"] == os.path.expanduser("~/sdk")  # noqa: PTH111
    assert "greeting" not in Project(settings).roots
    with pytest.raises(UserError, match='did you mean "greeting"'):
        project_settings(project.root, [("greting", "x")], {})
    with pytest.raises(UserError, match='did you mean "OPREG_GREETING"'):
        project_settings(project.root, [], {"OPREG_GRETING": "x"})


def test_hooks_and_the_help_see_a_plugins_settings(project):
    project.write("backends/own.py", PLUGIN.replace("NAME", "greeting"))
    project.write("registry/one.yaml", "backend: own\ninputs: [x]\noutputs: [y]\ndtypes: float32")
    assert "greeting=" in project.scons("-h").stdout
    assert "said 'hello' ''" in project.scons("-k", "greeting=hello", fails=True).stdout


@pytest.mark.parametrize("name", ["seed", "root", "count", "Two Words"])
def test_a_plugin_cannot_take_a_name_that_would_not_reach_it(project, name):
    project.write("backends/own.py", PLUGIN.replace("NAME", name))
    plugins = Project(read_settings(project.root, [], {})).plugins
    assert "own" not in plugins.working
    assert f'its setting "{name}" needs' in plugins.broken["own"].message


def test_the_cores_own_settings_need_no_plugin(tmp_path):
    def refuse():
        raise AssertionError

    assert read_settings(tmp_path, [("seed", "1")], {"OPREG_SOC": "x"}, refuse).seed == 1
