"""The exact command lines. $H is the toolkit's root, and $A its folder for this machine."""

import re
import shutil

import pytest

from opreg.errors import UnsupportedError, UserError
from opreg.hardware import SOCS
from opreg.plan import Flags
from opreg.toolchain import releases
from opreg.toolchain.select import select_toolchain
from opreg.toolchain.toolkit import host_machine

BISHENG = "$A/ccec_compiler/bin/bisheng"
TAIL = "-MD -MF k.o.d -c k.cpp -o k.o"
QUALIFIERS = (
    "-D__vector__=__aicore__ -D__cube__=__aicore__ -D__mix__(cube,vec)=__aicore__ "
    "-Wno-macro-redefined -Wno-ignored-attributes"
)
OLD = (
    "-I$H/include -I$H/include/experiment/runtime -I$H/include/experiment/msprof "
    "-I$A/ascendc/include/highlevel_api -I$H/compiler/tikcpp -I$H/compiler/tikcpp/tikcfw"
)
NEW = (
    "-I$H/include -I$H/pkg_inc -I$H/pkg_inc/runtime -I$H/pkg_inc/profiling -I$A/asc/include "
    "-I$A/ascendc/include/highlevel_api -I$H/compiler/tikcpp -I$H/compiler/tikcpp/tikcfw"
)
SHARED = "-fPIC --shared k.o -o k.so -L$H/lib64 -L$A/devlib"
LIBRARIES = (
    "-lascendc_runtime -lruntime -lprofapi -lmmpa -lascend_dump -lc_sec -lerror_manager -lascendcl "
    "-ltiling_api -lnnopbase -lplatform -ldl -lascendalog"
)
LINES = {
    "8.2.RC1": (
        f"-O2 -x cce -pthread --cce-aicore-arch=dav-c220-vec --cce-auto-sync {QUALIFIERS} "
        "-mllvm -cce-aicore-stack-size=0x8000 "
        "-mllvm -cce-aicore-function-stack-size=0x8000 -mllvm -cce-aicore-record-overflow=true "
        f"-mllvm -cce-aicore-dcci-insert-for-scalar=false {OLD} "
        "-I$H/compiler/tikcpp/tikcfw/impl -I$H/compiler/tikcpp/tikcfw/interface",
        f"--cce-fatobj-link {SHARED} -ldl -ltiling_api -lplatform -lc_sec -lnnopbase -lascendcl -lstdc++ "
        "-lruntime -lascend_hal",
    ),
    "8.3.RC2": (
        f"-O2 -xasc --npu-arch=dav-2201 {QUALIFIERS} {OLD}",
        f"{SHARED} -lruntime -lascendcl -lm -ltiling_api -lplatform -lc_sec -ldl -lascendc_runtime -lprofapi "
        "-lmmpa -lascend_dump -lerror_manager -lascendalog",
    ),
    "8.5.0": (f"-O2 -xasc --npu-arch=dav-2201 {NEW}", f"{SHARED} {LIBRARIES}"),
    "9.0.0": (f"-O2 -xasc --npu-arch=dav-2201 {NEW}", f"{SHARED} {LIBRARIES} -lunified_dlog"),
    "9.1.0": (f"-O3 -DNDEBUG -xasc --npu-arch=dav-2201 {NEW}", f"{SHARED} {LIBRARIES} -lunified_dlog"),
    "9.2.0": (f"-O3 -DNDEBUG -xasc --npu-arch=dav-2201 {NEW}", f"{SHARED} {LIBRARIES} -lunified_dlog"),
}


@pytest.fixture
def lines(machine):
    def lines(version, flags=None, soc="Ascend910B3", device=True, **values):
        root = machine.install(version, f"prefix{len(list(machine.folder.iterdir()))}")
        toolchain = select_toolchain(machine.settings(cann=root, **values))
        steps = (
            toolchain.compile("k.cpp", "k.o", SOCS[soc], flags or Flags(), device=device),
            toolchain.link(["k.o"], "k.so", SOCS[soc], flags or Flags()),
        )
        texts = [" ".join(step.argv).replace(f"{root}/{host_machine()}-linux", "$A") for step in steps]
        return [text.replace(str(root), "$H") for text in texts]

    return lines


@pytest.mark.parametrize("version", LINES)
def test_each_release(lines, version):
    compiling, linking = LINES[version]
    assert lines(version) == [f"{BISHENG} -std=c++17 -fPIC {compiling} {TAIL}", f"{BISHENG} {linking}"]


def test_every_record_is_tested_and_every_flag_has_a_source():
    assert [release.name for release in releases.RELEASES] == [version[:3] for version in LINES]

    def groups(value):
        if isinstance(value, releases.Sourced):
            return [value]
        if isinstance(value, dict):
            value = tuple(value.values())
        return [group for each in value for group in groups(each)] if isinstance(value, tuple) else []

    for release in releases.RELEASES:
        assert all(groups(value) or not value for value in release[1:])
    for group in groups(tuple(vars(releases).values())):
        assert all(re.fullmatch(r"[\w-]+@[\w.]+:\S+\.\w+", source) for source in group.source.split())


def test_a_host_unit_is_plain_cpp(lines):
    assert lines("8.5.0", device=False)[0] == f"{BISHENG} -std=c++17 -fPIC -O2 {NEW} {TAIL}"


@pytest.mark.parametrize(
    ("soc", "cores", "name"),
    [
        ("Ascend910_9391", ("cube",), "dav-c220-cube"),
        ("Ascend910B1", ("cube", "vector"), "dav-c220"),
        ("Ascend310P3", ("vector",), "dav-m200"),
    ],
)
def test_the_cce_form_names_the_core_type(lines, soc, cores, name):
    assert f" --cce-aicore-arch={name} " in lines("8.2.RC1", Flags(cores=cores), soc)[0]


def test_950_needs_release_9(lines):
    assert " --npu-arch=dav-3510 " in lines("9.0.0", soc="Ascend950PR_9599")[0]
    with pytest.raises(UnsupportedError, match=r"needs CANN 9\.0 or later, and this is 8\.5\.0"):
        lines("8.5.0", soc="Ascend950PR_9599")


def test_the_operators_and_the_users_flags_keep_their_places(lines):
    flags = Flags(("N={x}",), ("inc",), ("-w",), ("mine", "ascendcl", "x/libz.a"), ("x",), ("-llast",))
    compiling, linking = lines("8.5.0", flags, cxxflags=("-O0",), linkflags=("-s",))
    assert compiling.endswith(f"dav-2201 -DN={{x}} -Iinc {NEW} -w -O0 {TAIL}")
    assert linking.endswith(f"k.so -Lx -L$H/lib64 -L$A/devlib -lmine x/libz.a {LIBRARIES} -s -llast")


@pytest.mark.parametrize(
    ("version", "compiling", "linking"),
    [
        ("8.2.RC1", "-g --cce-enable-sanitizer", "--cce-enable-sanitizer --cce-aicore-arch=dav-c220-vec k.o"),
        ("8.5.0", "-g --cce-enable-sanitizer", "--cce-enable-sanitizer --npu-arch=dav-2201 k.o"),
        ("9.1.0", "-g --sanitizer", "--shared k.o"),
    ],
)
def test_the_sanitizer_is_never_built_at_o0(lines, version, compiling, linking):
    assert " -fPIC -O0 -g -x" in lines(version, debug=True)[0]
    found = lines(version, sanitize=True, debug=True)
    assert compiling in found[0] and "-O0" not in found[0] and linking in found[1]


def test_the_simulator(lines, machine):
    folder = "$H/tools/simulator/dav_2201/lib"
    assert lines("9.0.0", target="cann-sim") == [
        lines("9.0.0")[0],
        f"{BISHENG} -fPIC --shared k.o -o k.so -Wl,--disable-new-dtags -L{folder} -Wl,-rpath,{folder} "
        f"-L$H/lib64 -L$A/devlib -lruntime_camodel -lnpu_drv_camodel {LIBRARIES} -lunified_dlog",
    ]
    assert lines("8.2.RC1", target="cann-sim")[1] == lines("8.2.RC1")[1].removesuffix(" -lascend_hal")
    root = machine.install("8.3.RC2")
    toolchain = select_toolchain(machine.settings(target="cann-sim"))
    acl, variables = toolchain.runtime(SOCS["Ascend910B3"])
    assert acl == f"{root}/lib64/libascendcl.so"
    assert variables["LD_PRELOAD"] == "libruntime_camodel.so:libnpu_drv_camodel.so"
    assert variables["LD_LIBRARY_PATH"].startswith(f"{root}/tools/simulator/Ascend910B1/lib:")
    shutil.rmtree(root / "tools/simulator")
    with pytest.raises(UserError, match="needs CANN's simulator"):
        toolchain.runtime(SOCS["Ascend910B3"])


def test_cpu_mode(lines):
    compiling, linking = lines("9.1.0", Flags(libraries=("ascendcl",)), target="cann-cpu")
    assert compiling == (
        f"{BISHENG} -std=c++17 -fPIC -O3 -DNDEBUG -xasc --npu-arch=dav-2201 -g -D_GLIBCXX_USE_CXX11_ABI=0 "
        "-D__NPU_ARCH__=2201 --run-mode=cpu -include cpu_debug_launch.h -isystem$H/tools/tikicpulib/lib/include "
        f"-isystem$H/include -isystem$H/asc/impl/basic_api -isystem$H/asc/include {TAIL}"
    )
    folders = [
        "lib64",
        "tools/tikicpulib/lib",
        "tools/tikicpulib/lib/Ascend910B1",
        "tools/simulator/Ascend910B1/lib",
    ]
    assert linking == (
        f"{BISHENG} -fPIC --shared k.o -o k.so -Wl,--disable-new-dtags "
        + "".join(f"-L$H/{folder} -Wl,-rpath,$H/{folder} " for folder in folders)
        + "--run-mode=cpu -Wl,-Bdynamic,--no-as-needed -L$H/lib64 -L$A/devlib -lascendc_acl_stub -lpem_davinci "
        "-lcpudebug_cceprint -lcpudebug_npuchk -lcpudebug_stubreg -lcpudebug -lc_sec -lstdc++ -lruntime "
        "-lregister -lerror_manager -lprofapi -lge_common_base -lunified_dlog -lmmpa -ldl -lascend_dump"
    )
    older = lines("9.0.0", target="cann-cpu")[0]
    assert "-DASCENDC_DEBUG=1" in older and "cpu_debug_launch.h" not in older
    with pytest.raises(UserError, match=r"cann-cpu needs CANN 9\.0 or later"):
        lines("8.5.0", target="cann-cpu")


def test_no_two_toolkits_or_modes_share_a_folder(machine):
    one, two = machine.install("9.0.0"), machine.install("9.0.0", "opt")
    choices = [
        {},
        {"cann": two},
        {"debug": True},
        {"sanitize": True},
        {"target": "cann-sim"},
        {"target": "cann-cpu"},
    ]
    folders = [select_toolchain(machine.settings(**{"cann": one} | each)).folder for each in choices]
    assert len(set(folders)) == len(choices)
    assert select_toolchain(machine.settings()).folder == folders[0]


def test_a_replaced_compiler_changes_the_identity(machine):
    compiler = machine.install("9.0.0") / "tools/ccec_compiler/bin/bisheng"
    identities = set()
    for text in ("one", "two"):
        compiler.write_text(text)
        identities.add(
            select_toolchain(machine.settings()).link([], "a.so", SOCS["Ascend910B3"], Flags()).identity
        )
    assert len(identities) == 2
