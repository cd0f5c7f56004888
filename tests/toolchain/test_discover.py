import shutil

import pytest

from opreg.errors import UserError
from opreg.hardware import SOCS
from opreg.plan import Flags
from opreg.toolchain.discover import choose_toolkit, watched_places
from opreg.toolchain.select import select_toolchain
from opreg.toolchain.toolkit import host_machine, open_toolkit

A = f"{host_machine()}-linux"
OTHER = "aarch64" if host_machine() == "x86_64" else "x86_64"


def chosen(machine, **values):
    toolkit, why = choose_toolkit(machine.settings(**values))
    return toolkit.version.name, why


def refusal(machine, **values):
    with pytest.raises(UserError) as error:
        select_toolchain(machine.settings(**values))
    assert len(error.value.problems) == 1
    return str(error.value)


def test_the_setting_beats_the_variable_which_beats_the_usual_places(machine):
    old, new = machine.install("8.3.RC2"), machine.install("9.0.0")
    machine.install("8.5.0")
    assert chosen(machine) == ("9.0.0", f"being the newest in {new.parent}")
    (new.parent / "cann").symlink_to("cann-8.5.0")
    assert chosen(machine) == ("8.5.0", str(new.parent / "cann"))
    machine.install("8.2.RC1", "home/Ascend")
    assert chosen(machine)[0] == "8.2.RC1"
    machine.environ["ASCEND_HOME_PATH"] = str(old)
    assert chosen(machine) == ("8.3.RC2", "ASCEND_HOME_PATH")
    assert chosen(machine, cann=new) == ("9.0.0", f"cann={new}")


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("8.3", "8.3.RC2"),
        ("8.3.rc1", "8.3.RC1"),
        ("9.1", "9.1.0"),
        ("9.1.0", "9.1.0"),
        ("9.1.0.beta1", "9.1.0-beta.1"),
    ],
)
def test_a_version_selects_an_installed_release(machine, typed, name):
    for each in ("8.3.RC1", "8.3.RC2", "9.1.0-beta.1", "9.1.0", "9.10.0"):
        machine.install(each)
    assert chosen(machine, cann=typed)[0] == name


def test_a_version_is_also_sought_beside_the_sourced_toolkit(machine):
    machine.environ["ASCEND_HOME_PATH"] = str(machine.install("8.3.RC2", "opt"))
    machine.install("9.0.0", "opt")
    assert chosen(machine, cann="9.0")[0] == "9.0.0"
    assert "found 8.3.RC2" in refusal(machine, cann="8.5")


@pytest.mark.parametrize("path", ["", "cann-8.5.0/", "cann-8.5.0/set_env.sh", f"cann-8.5.0/{A}"])
def test_a_path_near_the_root_means_the_root(machine, path):
    root = machine.install("8.5.0", "my tools")
    assert choose_toolkit(machine.settings(cann=f"my tools/{path}")).toolkit.root == root


def test_latest_as_a_folder_of_links_leads_to_the_release(machine):
    root = machine.install("8.2.RC1")
    (root.parent / "latest").mkdir()
    for part in root.iterdir():
        (root.parent / "latest" / part.name).symlink_to(part)
    assert choose_toolkit(machine.settings(cann=root.parent / "set_env.sh")).toolkit.root == root


def test_another_sourced_toolkit_leaves_no_trace(machine):
    wanted, sourced = machine.install("8.3.RC2"), machine.install("9.0.0")
    (sourced.parent / "cann").symlink_to(sourced)
    (machine.folder / "cuda/x86_64-linux/lib").mkdir(parents=True)
    machine.environ |= {
        "ASCEND_HOME_PATH": str(sourced),
        "PATH": f"{sourced}/bin:{sourced.parent}/cann/tools/ccec_compiler/bin:/usr/bin",
        "LD_LIBRARY_PATH": f"{sourced}/lib64:{machine.folder}/cuda/x86_64-linux/lib:",
    }
    toolchain, soc = select_toolchain(machine.settings(cann="8.3")), SOCS["Ascend910B3"]
    step = toolchain.compile("a.cpp", "a.o", soc, Flags(), device=True)
    everything = repr((step, toolchain.link(["a.o"], "a.so", soc, Flags()), toolchain.runtime(soc)))
    assert "system/cann" not in everything
    assert step.environment["PATH"] == f"{wanted}/{A}/ccec_compiler/bin:/usr/bin"
    libraries = f"{wanted}/lib64:{machine.folder}/cuda/x86_64-linux/lib:{wanted}/{A}/devlib"
    assert step.environment["LD_LIBRARY_PATH"] == libraries


def test_the_driver_is_never_shadowed_by_link_stubs(machine):
    machine.install("8.5.0")
    driver = machine.folder / "system/driver/lib64"
    driver.mkdir(parents=True)
    (driver / "libascend_hal.so").touch()
    _, variables = select_toolchain(machine.settings()).runtime(SOCS["Ascend910B3"])
    assert variables["LD_LIBRARY_PATH"].endswith(f"cann-8.5.0/lib64:{driver}")


def test_a_header_is_found_wherever_a_build_of_the_release_put_it(machine):
    header = "tiling/platform/platform_ascendc.h"
    beta, final = machine.install("9.1.0-beta.1"), machine.install("9.1.0")
    moved = final / A / "asc/include/utils"
    moved.mkdir()
    (final / "include/tiling").rename(moved / "tiling")
    one, two = (select_toolchain(machine.settings(cann=root)) for root in (beta, final))
    assert (one.toolkit.header(header), two.toolkit.header(header)) == (
        beta / "include" / header,
        moved / header,
    )
    assert f"-I{moved}" in two.compile("a.cpp", "a.o", SOCS["Ascend910B3"], Flags(), device=False).argv
    assert one.folder != two.folder


@pytest.mark.parametrize("arch", ["x86_64", "aarch64"])
def test_a_toolkit_serves_its_own_machine_only(machine, arch):
    root = machine.install("9.0.0", arch=arch)
    other = "aarch64" if arch == "x86_64" else "x86_64"
    (root / f"{other}-linux/devlib").mkdir(parents=True)
    assert open_toolkit(root, arch).compiler == root / f"{arch}-linux/ccec_compiler/bin/bisheng"
    with pytest.raises(UserError, match=f"is for {arch}, and this machine is {other}"):
        open_toolkit(root, other)


def test_a_compiler_for_another_machine_is_refused(machine):
    root = machine.install("8.5.0")
    number = {"x86_64": 62, "aarch64": 183}[OTHER]
    (root / A / "ccec_compiler/bin/bisheng").write_bytes(b"\x7fELF" + bytes(14) + bytes([number, 0]))
    assert f"{root} is for {OTHER}" in refusal(machine, cann=root)


@pytest.mark.parametrize(
    ("gone", "part"),
    [
        ("ccec_compiler", "bisheng"),
        ("tikcpp", "Ascend C headers"),
        ("include", "ACL headers"),
        ("lib64", "libraries"),
    ],
)
def test_a_partial_toolkit_is_refused_and_none_takes_its_place(machine, gone, part):
    root = machine.install("8.3.RC2")
    shutil.rmtree(root / A / gone)
    assert f"{part}; looked in {root}" in refusal(machine, target="npu")
    assert (
        select_toolchain(machine.settings()).reason == f"no usable CANN: CANN 8.3.RC2 in {root} is incomplete"
    )
    machine.install("9.0.0")
    assert "is incomplete" in refusal(machine, cann=root)
    machine.environ["ASCEND_HOME_PATH"] = str(root)
    assert refusal(machine).startswith("opreg: ASCEND_HOME_PATH: CANN 8.3.RC2")


@pytest.mark.parametrize("target", ["npu", "cann-sim", "cann-cpu"])
def test_an_explicit_target_never_falls_back(machine, target):
    assert f"target={target} needs a CANN toolkit" in refusal(machine, target=target)
    assert "nowhere does not exist" in refusal(machine, target=target, cann="nowhere")
    assert select_toolchain(machine.settings()).target == "host"


def test_a_folder_with_another_products_version_file_is_no_toolkit(machine):
    (machine.folder / "msprof").mkdir()
    (machine.folder / "msprof/version.info").write_text("[PACKAGE]\nName=mindstudio-profiler\nVersion=26.0.0")
    assert "msprof is not a CANN toolkit" in refusal(machine, cann="msprof")


def test_unknown_releases(machine):
    assert "older than opreg supports" in refusal(machine, cann=machine.install("8.1.RC1"))
    for name, record in (("10.0.0", "9.2"), ("8.6.0", "8.5")):
        reason = select_toolchain(machine.settings(cann=machine.install(name))).reason
        assert reason.endswith(f"does not know this release, and builds as for {record}")


def test_installing_or_repairing_a_toolkit_touches_a_watched_place(machine):
    assert {str(machine.folder / "system"), str(machine.folder / "home/Ascend")} <= set(
        watched_places(machine.settings())
    )
    root = machine.install("8.3.RC2")
    compiler = root / A / "ccec_compiler/bin/bisheng"
    compiler.unlink()
    places = {str(compiler), str(root.parent), str(root / A / "ascend_toolkit_install.info")}
    assert places <= set(select_toolchain(machine.settings()).watched)
