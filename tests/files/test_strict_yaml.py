import math

import pytest
import yaml
from hypothesis import given, settings, strategies as st

from opreg.errors import UserError
from opreg.files.strict_yaml import MAX_BYTES, load_document


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    root = tmp_path_factory.mktemp("yaml")

    def load(content):
        (root / "a.yaml").write_bytes(content.encode() if isinstance(content, str) else content)
        return load_document(root, "a.yaml")

    return load


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1e-3", 0.001),
        ("1E5", 100000.0),
        (".5", 0.5),
        ("010", 10),
        ("0x20", 32),
        ("910_93", "910_93"),
        ("no", "no"),
        ("True", True),
        ("-.inf", -math.inf),
        ("2026-01-01", "2026-01-01"),
        ("12:30", "12:30"),
        ("'7'", "7"),
        ("!!str 7", "7"),
        ("~", None),
    ],
)
def test_scalars_follow_yaml_1_2(load, text, value):
    read = load(f"a: {text}").data["a"]
    assert (read, type(read)) == (value, type(value))


TEXT = "# 反双曲余弦：注释\nformula: |\n  y = x\ndtypes: [float16]  # 类型，半精度\n"


@pytest.mark.parametrize(
    "saved",
    [
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("\n", "\r").encode(),
        f"---\n{TEXT}...\n".encode(),
        f"{TEXT}---\n".encode(),
        *(TEXT.encode(e) for e in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gbk")),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(load, saved):
    assert load(saved).data == {"formula": "y = x\n", "dtypes": ["float16"]}


def test_places(load):
    document = load("a:\n  b: [1, 'two']\nf: |\n\n    y = x\n    z = y\n")
    assert str(document.locate("a", "b", key=True)) == "a.yaml:2:3"
    assert str(document.locate("a", "b", 1)) == "a.yaml:2:10"
    assert str(document.locate("a", "missing")) == "a.yaml:1:1"
    assert str(document.locate_text("a", "b", 1, offset=1)) == "a.yaml:2:12"
    assert str(document.locate_text("f", line=3, offset=4)) == "a.yaml:6:9"


def test_anchors_and_merges(load):
    assert load("a: &a {x: 1, y: 2}\nb: {<<: *a, y: 3}").data["b"] == {"x": 1, "y": 3}


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{i}: &a{i} [*a{i - 1}, *a{i - 1}]\n" for i in range(1, 30))
CHAIN = "a0: &a0 [x]\n" + "".join(f"a{i}: &a{i} [*a{i - 1}]\n" for i in range(1, 99))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "a.yaml:1:1: the file is empty"),
        ("# only a comment\n", "a.yaml:1:1: the file is empty"),
        ("```yaml\na: 1\n```\n", "a.yaml:1:1: a Markdown fence"),
        ("- a\n", "a.yaml:1:1: the file must hold keys"),
        ("a: 1\nb: 2\na: 3\n", 'a.yaml:3:1: the key "a" is repeated\n  it is first given at a.yaml:1:1'),
        ("a:\n\tb: 1\n", "a.yaml:2:1: a tab in the indentation"),
        ("a：1\nb: 2\n", "a.yaml:1:2: full-width colon"),
        ("b: 2\na：1\n", "a.yaml:2:2: full-width colon"),
        ("a: [x，y]\n", "a.yaml:1:6: full-width comma"),
        ("a:\n\u00a0\u00a0b: 1\n", "a.yaml:2:1: no-break space"),
        ("a: [1, 2\nb: 3\n", "close the bracket opened at line 1"),
        ("a: 1\n---\nb: 2\n", "a.yaml:2:1: a second YAML document"),
        ("a: !!python/object:os.system x", "a.yaml:1:4: the YAML tag"),
        ("a: &a [*a]", "a.yaml:1:8: *a names no anchor"),
        ("a: 1\nb: \x01", "a.yaml:2:4: a control character"),
        (b"a: 1\n# \x81\xff", "a.yaml:2:3: this is not text in UTF-8"),
        pytest.param("a: " + "[" * 100_000, "nested deeper than the limit of 32", id="nesting"),
        pytest.param(CHAIN, "nested deeper than the limit of 32", id="nesting-by-alias"),
        pytest.param(LAUGHS, "more than the limit of 50,000 values", id="aliases"),
        pytest.param("#" * (MAX_BYTES + 1), "larger than the limit of 1 MiB", id="size"),
    ],
)
def test_refusals(load, content, message):
    with pytest.raises(UserError) as raised:
        load(content)
    assert message in str(raised.value)
    assert all(problem.location and problem.remedy for problem in raised.value.problems)


WORDS = st.text("abcxyz_ :#-[],'\"\n", max_size=8)
DATA = st.recursive(
    st.integers(-(2**63), 2**63) | st.booleans() | st.floats(allow_nan=False) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=8,
)


@given(DATA, st.booleans())
def test_reads_back_what_pyyaml_writes(load, value, flow):
    assert load(yaml.safe_dump({"a": value}, default_flow_style=flow)).data == {"a": value}


@settings(max_examples=300)
@given(st.text("ab1:-[]{},&*!|>'\"#?<%. \t\n：", max_size=30) | st.binary(max_size=12))
def test_any_input_gives_data_or_a_located_error(load, content):
    try:
        assert isinstance(load(content).data, dict)
    except UserError as error:
        assert all(problem.location for problem in error.problems)
