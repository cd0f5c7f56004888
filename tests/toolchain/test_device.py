import subprocess

import pytest

from opreg.errors import UserError
from opreg.toolchain.select import select_toolchain
from opreg.toolchain.toolkit import host_machine

INI = """\
[version]
NpuArch={}
[SoCInfo]
ai_core_cnt=10
vector_core_cnt=20
cube_vector_combine=split
[AICoreSpec]
l0_a_size=1
l0_b_size=2
l0_c_size=3
l1_size=4
ub_size=5
"""
ACL = """
#include <stdlib.h>
extern "C" int aclInit(const char*) { return getenv("BROKEN") ? 507899 : 0; }
extern "C" int aclFinalize() { return 0; }
extern "C" const char* aclrtGetSocName() { return "Ascend910B4"; }
"""


def choose(machine, **values):
    return select_toolchain(machine.settings(**values)).choose_soc()


def test_the_toolkits_description_wins_and_adds_parts(machine):
    folder = machine.install("9.0.0") / f"{host_machine()}-linux/data/platform_config"
    folder.mkdir(parents=True)
    for name, arch in (
        ("Ascend910B3", 2201),
        ("Ascend910B9", 2201),
        ("Ascend310B1", 3002),
        ("Ascend910B", 1001),
    ):
        (folder / f"{name}.ini").write_text(INI.format(arch))
    cubes = [
        choose(machine, soc=name)[0].cube_cores for name in ("ascend910b3", "Ascend910B9", "Ascend910B1")
    ]
    assert cubes == [10, 10, 24]
    with pytest.raises(UserError, match="cannot build Ascend C for Ascend310B1"):
        choose(machine, soc="Ascend310B1")
    with pytest.raises(UserError, match="ambiguous"):
        choose(machine, soc="Ascend910B")


def test_without_a_device_one_line_names_the_setting(machine):
    machine.install("9.0.0")
    with pytest.raises(UserError, match=r"^[^\n]*soc=Ascend910B3$"):
        choose(machine)
    assert choose(machine, soc="Ascend910B3")[0].arch == 2201
    assert choose(machine, target="cann-sim")[0] is None


def test_the_device_is_asked_for_its_soc(machine):
    acl = machine.install("8.5.0") / "lib64/libascendcl.so"
    subprocess.run(["g++", "-xc++", "-", "-shared", "-fPIC", "-o", acl], input=ACL, text=True, check=True)
    (machine.folder / "dev").mkdir()
    (machine.folder / "dev/davinci3").touch()
    soc, why = choose(machine)
    assert (soc.name, why) == ("Ascend910B4", "the device")
    machine.environ["BROKEN"] = "1"
    with pytest.raises(UserError, match=r"\(aclInit returned 507899\): name one"):
        choose(machine)
