import pytest

from opreg.registry.outlines import Outliner

FILE = "backend: ascendc\nformula: y = x + 1\ndtypes: [float32]\n"
REPORT = "import sys, opreg\nopreg.build()\nprint(sorted({'yaml', 'jsonschema'} & set(sys.modules)))"
SCHEMA = {
    "properties": {"free": {"type": "string", "description": ""}, "short": {"type": "string", "maxLength": 2}}
}


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ({"free": "a"}, {"free": "b"}, True),
        ({"free": "a"}, {"free": 1}, False),
        ({"free": "a"}, {}, False),
        ({"short": "a"}, {"short": "abc"}, False),
        ({"other": 1}, {"other": True}, False),
        ({"other": 1}, {"other": 1.0}, False),
        ({"other": {"free": "a"}}, {"other": {"free": "b"}}, False),
    ],
)
def test_only_free_text_is_left_out(one, other, same):
    outliner = Outliner(SCHEMA)
    assert (outliner.outline(one) == outliner.outline(other)) is same


def test_an_outline_holds_for_one_schema():
    assert Outliner(SCHEMA).outline({}) != Outliner({**SCHEMA, "required": ["free"]}).outline({})


def test_an_edit_is_validated_again_unless_it_is_to_free_text(project):
    project.write("SConstruct", REPORT)
    project.write("registry/one.yaml", FILE)
    assert "['jsonschema', 'yaml']" in project.scons("design").stdout
    project.write("registry/one.yaml", FILE.replace("+ 1", "+ 2"))
    assert "['yaml']" in project.scons("design").stdout
    project.write("registry/one.yaml", FILE + "generate: -1\n")
    for _ in range(2):  # nor is a refused file remembered
        assert "one.yaml:4:11" in project.scons("design", fails=True).stderr
