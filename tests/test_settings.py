import pytest

from opreg.errors import UserError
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
    assert [key for key in KEYS if f"{key}=" not in text] == []
