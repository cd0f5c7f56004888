import pytest

from opreg.errors import UserError
from opreg.hardware import SOCS, find_soc
from opreg.hardware.platform_config import read_soc

A2 = """\
[version]
AIC_version=AIC-C-220
[SoCInfo]
ai_core_cnt=20
cube_core_cnt=20
vector_core_cnt=40
memory_type=
l2_size=201326592
cube_vector_combine=split
support_bf16=1
[AICoreSpec]
l0_a_size=65536
l0_b_size=65536
l0_c_size=131072
l1_size=524288
bt_size=1024
ub_size=196608
[VectorCoreSpec]
ub_size=1
"""


@pytest.mark.parametrize(
    ("typed", "name", "cubes", "vectors", "ub"),
    [
        ("ascend910b3", "Ascend910B3", 20, 40, 196608),
        ("910B1", "Ascend910B1", 24, 48, 196608),
        ("Ascend910B4-1", "Ascend910B4-1", 20, 40, 196608),
        (" Ascend 910_9391", "Ascend910_9391", 24, 48, 196608),
        ("ASCEND950PR_9579", "Ascend950PR_9579", 28, 56, 253952),
        ("Ascend310P3", "Ascend310P3", 8, 8, 262144),
    ],
)
def test_a_name_is_accepted_as_people_type_it(typed, name, cubes, vectors, ub):
    soc = find_soc(typed)
    assert (soc.name, soc.cube_cores, soc.vector_cores, soc.ub_bytes) == (name, cubes, vectors, ub)
    assert soc.bfloat16 == (soc.arch != 2002)


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("Ascend910C", ["names a family", "Ascend910_9391"]),
        ("Atlas A2", ["names a family", "Ascend910B4-1"]),
        ("Ascend950", ["names a family", "Ascend950PR_9599"]),
        ("Ascend910B", ["ambiguous", "first-generation", "Ascend910B1"]),
        ("Asend910B3", ['did you mean "Ascend910B3"']),
        ("H100", ['unknown SoC "H100"']),
    ],
)
def test_any_other_name_is_refused_with_choices(typed, words):
    with pytest.raises(UserError) as error:
        find_soc(typed)
    assert all(word in str(error.value) for word in words)


@pytest.mark.parametrize("text", [A2, "\ufeff" + A2.replace("\n", " \r\n  ").replace("=", " = ")])
def test_an_ini_file_gives_the_built_in_figures(tmp_path, text):
    (tmp_path / "Ascend910B3.ini").write_bytes(text.encode())
    assert read_soc(tmp_path / "Ascend910B3.ini") == SOCS["Ascend910B3"]


def test_coupled_cores_launch_one_block_for_each_ai_core(tmp_path):
    text = A2.replace("cube_vector_combine=split\nsupport_bf16=1\n", "").replace("C-220", "M-200")
    (tmp_path / "Chip.ini").write_text(text)
    soc = read_soc(tmp_path / "Chip.ini")
    assert (soc.arch, soc.vector_cores, soc.bfloat16) == (2002, 20, False)


@pytest.mark.parametrize("text", ["", "ub_size=1\n", A2[:200], A2.replace("196608", "big")])
def test_a_damaged_ini_file_is_named(tmp_path, text):
    (tmp_path / "Chip.ini").write_text(text)
    with pytest.raises(UserError, match=r"Chip\.ini:1:1: .*\n.*install the toolkit again"):
        read_soc(tmp_path / "Chip.ini")
