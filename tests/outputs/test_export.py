"""`opreg export` and `scons package`, without compiling. test_export_round_trip.py runs what they write."""

import os
from pathlib import Path

import pytest

from opreg.errors import UnsupportedError, UserError
from opreg.files.cpp.code import CppCode
from opreg.outputs.export import export, write_project
from opreg.outputs.export.declarations import print_declarations, read_declarations
from opreg.outputs.export.sides import device_side, host_side
from opreg.planning.project import Project
from opreg.planning.settings import project_settings
from opreg.toolchain.fixture.layout import VERSIONS, write_layout
from opreg.toolchain.toolkit import FIXTURE_MARK, host_machine
from opreg.toolchain.version import Version

ROOT = Path(__file__).parents[2]
DOUBLE = "backend: ascendc\nformula: y = x + x\ndtypes: [float32]\n"
SORT = "backend: ascendc\nkind: sort\n"


def exported(root, name, layout="msopgen"):
    project = Project(project_settings(root, [("op", name), ("target", "host")], os.environ))
    (plan,) = project.plans()
    return export(project, plan, layout).files


def names(declarations):
    return sorted(each.names[0] for each in declarations if each.names)


SOURCE = """
#ifndef GUARD
#define GUARD
namespace a::b {
// How many.
constexpr int FIRST = 1, SECOND = Pick<1, 2>::value;  // both
enum Mode { FAST, SLOW = 2 };
struct alignas(8) Data : Base { int count = FIRST; };
#if WIDE
using Count = long;
#else
using Count = int;
#endif
template <typename T = int>
class Box { public: __aicore__ inline Box(); };
template <typename T>
__aicore__ inline Box<T>::Box() : first{1}, second{2} { Count count; }
inline int Align(int x) { return x; }
__aicore__ inline long Align(long x) { return x; }
inline int Unused(Box<int> box) { return box.Align(); }
}  // namespace a::b
extern "C" __global__ __mix__(1, 2) void kernel(a::b::Data data) { a::b::Box<int> box; a::b::Align(1L); }
int Tile() { a::b::Data data{}; return a::b::Align(a::b::SLOW); }
#endif
"""


def test_each_side_gets_what_it_reaches():
    found = read_declarations(SOURCE, "unit.asc")
    device = device_side(found, [each for each in found if "kernel" in each.names])
    host = host_side(found, [CppCode.of("Tile()")])
    assert names(device) == ["Align", "Box", "Box", "Count", "Count", "Data", "FIRST", "kernel"]
    assert names(host) == ["Align", "Data", "FIRST", "Mode", "Tile"]
    assert names(device & host) == ["Data", "FIRST"]


def test_printing_keeps_comments_namespaces_and_branches():
    found = read_declarations(SOURCE, "unit.asc")
    chosen = [each for each in found if "SECOND" in each.names or each.code.has_any(["using"])]
    assert [line for line in print_declarations([chosen[0], chosen[2]]).splitlines() if line] == [
        "namespace a::b {",
        "// How many.",
        "constexpr int FIRST = 1, SECOND = Pick<1, 2>::value;  // both",
        "#if WIDE",
        "#else",
        "using Count = int;",
        "#endif",
        "}  // namespace a::b",
    ]


def test_every_helper_header_survives_reading_and_printing():
    headers = list(ROOT.glob("plugins/ascendc/*/include/opreg/*/*.h"))
    assert len(headers) > 20
    for file in headers:
        found = read_declarations(file.read_text(), file.name)
        assert CppCode.of(print_declarations(found)).words.keys() >= {w for each in found for w in each.names}
        again = read_declarations(print_declarations(found), file.name)
        assert [(e.scope, e.text) for e in again] == [(e.scope, e.text) for e in found], file


@pytest.mark.parametrize(
    "text", ["void f() {\n#if A\n{\n#else\n{\n#endif\n}}", "}", "#endif", "namespace a {"]
)
def test_brackets_that_do_not_pair_are_refused(text):
    with pytest.raises(UserError, match="cannot tell where this declaration ends"):
        read_declarations(text, "kernel.asc")


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("affine", "a CANN operator project already"),
        ("attention", "several kernels"),
        ("moe_gating", "a sort may launch several kernels"),
        ("static_matmul", 'the profile "runtime" tiles its Matmul at run time'),
        ("gelu_tl", "the tilelang backend has no kernel"),
    ],
)
def test_shipped_operators_that_cannot_be_exported_say_why(name, reason):
    with pytest.raises(UnsupportedError, match=reason):
        exported(ROOT, name)


def test_a_copy_before_the_launch_is_refused(project):
    project.write(
        "registry/swap.yaml",
        """
        backend: ascendc
        inputs: {x: {shape: [..., d]}}
        outputs: {x: {}}
        formula: x = concat(x[..., 1:], x[..., :1])
        dtypes: [float32]
        """,
    )
    with pytest.raises(UnsupportedError, match="aclrtMemcpyAsync"):
        exported(project.root, "swap")


def test_a_product_keeps_ascend_c_out_of_its_host_code():
    files = exported(ROOT, "grouped_matmul", "ops-math")
    host = [path for path in files if path.startswith("op_host/") or path.endswith("_tiling_data.h")]
    assert not any("kernel_operator.h" in files[path] or "<<<" in files[path] for path in host)
    assert "tests/ut/op_host/test_grouped_matmul_custom_tiling.cpp" in files


def test_an_export_overwrites_nothing(tmp_path):
    files = {"a.txt": "one\n", "sub/b.txt": "two\n"}
    assert write_project(tmp_path, files) == list(files)
    assert write_project(tmp_path, files) == []
    (tmp_path / "a.txt").unlink()
    (tmp_path / "sub/b.txt").write_text("mine")
    with pytest.raises(UserError, match=r"differ from the export: sub/b\.txt"):
        write_project(tmp_path, files)
    with pytest.raises(UserError, match=r"b\.txt is not a folder"):
        write_project(tmp_path, {"a.txt": "one\n", "sub/b.txt/c.txt": ""})
    assert [file.read_text() for file in tmp_path.rglob("*.txt")] == ["mine"]


def test_the_command_refuses_with_the_place_and_writes_nothing(project):
    project.write("registry/order.yaml", SORT)
    run = project.opreg("export", "order", "out", fails=True)
    assert "registry/order.yaml:1:1: order cannot be exported: the index, sort and pooling" in run.stderr
    assert not (project.root / "out").exists()


def test_package_without_a_toolkit_is_a_stated_skip(project):
    project.write("registry/double.yaml", DOUBLE)
    project.write("registry/order.yaml", SORT)
    run = project.scons("package", "target=host")
    assert "skipped: the package of double: it needs a CANN toolkit" in run.stdout
    assert "skipped: the package of order: the index" in run.stdout
    assert (project.root / "build/package/Ascend910B3/double/op_kernel/double_custom.cpp").is_file()
    assert "strict=1" in project.scons("package", "target=host", "op=double", "strict=1", fails=True).stderr


def test_package_runs_the_build_in_the_toolkits_environment(project, tmp_path_factory):
    """The toolkit is an empty layout, and its `cmake` a script. So this shows only what opreg itself does."""
    series = max(VERSIONS)
    root = write_layout(
        tmp_path_factory.mktemp("cann"), Version(VERSIONS[series], series, ()), host_machine()
    )
    (root / FIXTURE_MARK).unlink()
    project.write(str(root / "compiler/tikcpp/ascendc_kernel_cmake/fwk_modules/func.cmake"), "")
    script = '#!/bin/sh\necho "$ASCEND_HOME_PATH: $*"\nmkdir -p build_out\ntouch build_out/$MADE\n'
    project.write("bin/cmake", script).chmod(0o755)
    project.write("registry/double.yaml", DOUBLE)
    words = ("package", f"cann={root}", "target=cann-sim", "soc=Ascend910B3")
    path = f"{project.root / 'bin'}:{os.environ['PATH']}"
    run = project.scons(*words, env={"PATH": path, "MADE": "custom_opp.run"})
    assert "double/build_out/custom_opp.run has aclnnDoubleCustom" in run.stdout
    run = project.scons(*words, env={"PATH": path, "MADE": "nothing"}, fails=True)
    assert "the toolkit made no package of double" in run.stderr
    assert f"{root}: --build build_out --target binary package" in run.stderr


def test_a_projects_own_package_target_stays_its_own(project):
    project.write("registry/double.yaml", DOUBLE)
    own = 'Alias("package", Command("mine.txt", [], "echo mine > $TARGET"))'
    project.write("SConstruct", f"import opreg\nopreg.build()\n{own}\n")
    project.scons("package", "target=host")
    assert (project.root / "mine.txt").is_file()
    assert not (project.root / "build/package").exists()
