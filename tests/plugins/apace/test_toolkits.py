"""What is planned for a real toolkit, and for each generation of apace."""

import pytest

from opreg.errors import UserError
from opreg.toolchain.fixture.layout import write_layout
from opreg.toolchain.toolkit import COMMON_HEADERS, FIXTURE_MARK, host_machine
from opreg.toolchain.version import Version

ENDING = "-ldl -lplatform -ltiling_api -lascendcl -lruntime -lhccl -lstdc++ -Wl,--no-as-needed -l{} -Wl,--as-needed"
OLDER = (
    "block/aiv_comm/collective_comm_api.h",
    "tiling/quant_matmul_tiling_swat.h",
    "kernel/all_to_all_quant_matmul/all_to_all_mx_quant_matmul_udma_impl.h",
)
NEWER = ("core/aiv_comm/collective_comm_api.h", "tiling/matmul_tiling/quant_matmul_tiling.h")


def install_apace(parent, files):
    for name in (*(f"apace/{each}" for each in files), "blaze/x.h", "tensor_api/include/tensor_api/tensor.h"):
        (parent / name).parent.mkdir(parents=True, exist_ok=True)
        (parent / name).touch()


@pytest.fixture
def toolkit(project):
    root = write_layout(project.root / "Ascend", Version.parse("9.2.0"), host_machine())
    (root / FIXTURE_MARK).unlink()
    return root


@pytest.fixture
def device_plan(plan, toolkit):
    return lambda **more: plan(**{"target": "npu", "cann": str(toolkit), "soc": "Ascend950PR_9599", **more})


def command(plan, title):
    return " ".join(next(step for step in plan.steps if step.title == title).argv)


def sources(plan):
    return "".join(text for path, text in plan.files.items() if path.endswith((".h", ".asc", ".cpp")))


@pytest.mark.parametrize("place", COMMON_HEADERS)
def test_the_toolkits_own_apace_is_found(toolkit, device_plan, place):
    parent = toolkit / place
    install_apace(parent, NEWER)
    compiling = command(device_plan(), "compile op_e4m3")
    assert "-xasc --npu-arch=dav-3510 -DASC_DEVKIT_MAJOR=9" in compiling and "standin" not in compiling
    assert f"-I{parent} -I{parent}/apace -I{parent}/tensor_api/include -I{parent}/tensor_api " in compiling


@pytest.mark.parametrize("given", ["ops", "ops/mc2/common/op_kernel", "ops/mc2/common/op_kernel/apace/"])
def test_a_checkout_is_named_in_any_of_its_ways(project, device_plan, given):
    install_apace(project.root / "ops/mc2/common/op_kernel", NEWER)
    assert "-Iops/mc2/common/op_kernel/apace " in command(device_plan(apace=given), "compile op_e4m3")


def test_a_missing_or_wrong_apace_is_named(device_plan):
    with pytest.raises(UserError, match=r"apace is not in .*ops_transformer.* name it with apace="):
        device_plan()
    with pytest.raises(UserError, match="apace= names registry, which is not apace"):
        device_plan(apace="registry")


def test_the_includes_follow_the_generation(project, device_plan):
    install_apace(project.root / "old", OLDER)
    install_apace(project.root / "new", NEWER)
    old, new = (device_plan(apace=name) for name in ("old", "new"))
    assert old.facts["op_e4m3"]["library"] == "apace with block/ and udma, in old"
    assert new.facts["op_e4m3"]["library"] == "apace with core/ and urma, in new"
    for plan, (collectives, tiling, *_), absent in (
        (old, OLDER, "apace/core/"),
        (new, NEWER, "apace/block/"),
    ):
        assert f'"apace/{collectives}"' in sources(plan) and f'"apace/{tiling}"' in sources(plan)
        assert absent not in sources(plan)
        assert ("BiasDataType" in sources(plan)) == (plan is new)
    project.write(f"old/apace/{OLDER[1]}", "template <mm::DataType a, mm::DataType b, mm::BiasDataType bias>")
    assert "BiasDataType" in sources(device_plan(apace="old"))


@pytest.mark.parametrize("folder", ["block/mmad", "block/blaze_ext/gemm/block"])
def test_the_fragment_matmul_is_included_from_where_it_lies(project, device_plan, folder):
    header = f"{folder}/qmm_mx_block_mmad_fragment.h"
    install_apace(project.root / "ops", (*NEWER, header))
    assert f'"apace/{header}"' in sources(device_plan(kind="matmul_reduce_scatter", apace="ops"))
    assert header not in sources(device_plan(apace="ops"))


def test_the_host_and_the_device_compile_the_same_source(toolkit, plan, device_plan):
    install_apace(toolkit / COMMON_HEADERS[0], NEWER)

    def units(planned):
        own = {path.removeprefix(planned.folder): text for path, text in planned.files.items()}
        return {path: text for path, text in own.items() if not path.startswith(("/standin", "/manifest"))}

    assert units(plan()) == units(device_plan())


def test_the_framework_library_ends_the_link_whatever_the_user_adds(toolkit, plan, device_plan):
    install_apace(toolkit / COMMON_HEADERS[0], NEWER)
    flags = {"keys": "libraries: [m]", "linkflags": ("-Wl,--as-needed", "-lz")}
    for planned in (plan(**flags), device_plan(**flags)):
        assert command(planned, "link op").endswith(ENDING.format("hccl_fwk"))
    (toolkit / "lib64/libhccl_fwk.so").unlink()
    assert command(device_plan(), "link op").endswith(ENDING.format("hcomm"))
    (toolkit / "lib64/libhcomm.so").unlink()
    with pytest.raises(UserError, match=r"neither libhccl_fwk\.so nor libhcomm\.so"):
        device_plan()


def test_each_dtype_pair_has_its_entry(plan):
    planned = plan(keys="dtypes: {a: [e4m3, e5m2], b: [e4m3, e5m2]}")
    unit = planned.files[f"{planned.folder}/op_e5m2_e4m3.asc"]
    assert "void OpKernelE5M2E4M3(" in unit and "KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_1)" in unit
    assert "OpFusion::OpImpl<fp8_e5m2_t, fp8_e4m3fn_t, bfloat16_t>" in unit
    assert len({facts["entry"] for facts in planned.facts.values()}) == 4
