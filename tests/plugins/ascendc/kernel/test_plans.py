"""What planning makes of a `kernel` key, and the mistakes that it finds before anything is compiled."""

import os
import shutil
from pathlib import Path

import pytest
from hypothesis import given, strategies as st

from opreg.backend import CppCode, CppKernels, CppReader
from opreg.cli import main
from opreg.errors import UserError
from opreg.planning.project import Project
from opreg.settings import Settings
from opreg.toolchain.fixture.layout import write_layout
from opreg.toolchain.toolkit import FIXTURE_MARK, host_machine
from opreg.toolchain.version import Version
from opreg_plugins.ascendc.kernel.declarations import Parameter, declarations_of
from opreg_plugins.ascendc.kernel.op_host.constants import Constants

ROOT = Path(__file__).parents[4]
TWICE = 'extern "C" __global__ __vector__ void twice(GM_ADDR x, GM_ADDR y, uint32_t n) {}\n'
HEAD = "backend: ascendc\ninputs: {x: {shape: [n]}}\noutputs: {y: {shape: [n]}}\ndtypes: [float16, float32]\n"


def plan(project, **settings):
    return Project(Settings(project.root, os.environ, **{"target": "host", **settings})).plans()[0]


def refusal(project, **settings):
    with pytest.raises(UserError) as caught:
        plan(project, **settings)
    return str(caught.value)


def write(project, keys, source=TWICE):
    project.write("operators/k/kernel.asc", source)
    project.write(
        "registry/k.yaml", f"{HEAD}kernel:\n  " + "\n  ".join(keys.split("; ")) + "\nreference: numpy.abs\n"
    )
    return project


def unit(project, **settings):
    return next(
        text for path, text in plan(project, **settings).files.items() if path.endswith("k_float32.asc")
    )


SOURCE, ARGS = "source: kernel.asc", "args: [x, y, n]"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (
            "source: kernal.asc",
            '6:11: operators/k/kernal.asc does not exist\n  paths start from operators/k/; did you mean "kernel.asc"?',
        ),
        ("source: operators/k/kernel.asc", 'did you mean "kernel.asc"?'),
        ("entry: twice", "5:1: the kernel has no source"),
        (
            f"{SOURCE}; entry: twise",
            '7:10: operators/k/kernel.asc defines no kernel "twise"\n  did you mean "twice"?',
        ),
        (f"{SOURCE}; entry: twice()", "is not the name of a kernel"),
        (f"{SOURCE}; entry: twice<half>; {ARGS}", "twice is not a template"),
        (f"{SOURCE}; entry: {{fp16: twice}}; {ARGS}", "7:10: there is no entry for float32"),
        (f"{SOURCE}; entry: {{flaot16: twice}}", '7:11: unknown dtype "flaot16"\n  did you mean "float16"?'),
        (SOURCE, "twice takes 3 arguments, but without `args` it is given 2: x, y"),
        (f"{SOURCE}; args: [x, n, y]", '7:13: "n" is a number, but twice takes `GM_ADDR y` there'),
        (f"{SOURCE}; args: [x, n, y]", '7:16: "y" is a tensor, but twice takes `uint32_t n` there'),
        (f"{SOURCE}; args: [x, y, m]", '7:16: unknown name "m"'),
        (f"{SOURCE}; args: [x, y, min(n, 8)]", "quote an expression that holds a comma"),
        (f"{SOURCE}; args: [x, workspace, n]", "the workspace has no size"),
        (f"{SOURCE}; {ARGS}; workspace: 64", "the kernel is not given its workspace"),
        (f"{SOURCE}; {ARGS}; blocks: 0", "8:11: blocks is 0"),
        (f"{SOURCE}; {ARGS}; blocks: 2 * cores", "80 blocks do not fit the 40 vector cores of Ascend910B3"),
        (f"{SOURCE}; {ARGS}; block: 1", 'did you mean "blocks"?'),
    ],
)
def test_a_mistake_is_located(project, keys, message):
    assert message in refusal(write(project, keys))


def test_a_fraction_cannot_meet_an_integer_parameter(project):
    write(project, f"{SOURCE}; args: [x, y, whole]\nattrs: {{whole: 3, part: 0.5}}")
    assert len(plan(project).variants) == 2
    write(project, f"{SOURCE}; args: [x, y, part]\nattrs: {{whole: 3, part: 0.5}}")
    assert '7:16: "part" is 0.5 by default, but twice takes `uint32_t n` there' in refusal(project)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (f"// {TWICE}", "defines no __global__ function"),
        (TWICE.encode("utf-16"), "is saved as UTF-16"),
        (f"template <class T, int TILE> {TWICE[11:]}", 'give its arguments: "twice<DTYPE_X, TILE>"'),
        (
            TWICE.replace("{}", "{ GET_TILING_DATA(data, y); }"),
            "GET_TILING_DATA is for a kernel with a tiling function",
        ),
    ],
)
def test_a_source_that_cannot_serve_is_explained(project, source, message):
    assert message in refusal(write(project, f"{SOURCE}; {ARGS}", source))


def test_a_source_as_editors_save_it_plans_the_same(project):
    clean = unit(write(project, f"{SOURCE}; {ARGS}"))
    saved = (
        b"\xef\xbb\xbf// "
        + "算子".encode("gbk")
        + b"\r\n"
        + TWICE.replace(", ", ", /* a, b */\r\n\t").encode()
    )
    assert unit(write(project, f"{SOURCE}; {ARGS}", saved)) == clean


@pytest.mark.parametrize(
    "source",
    [
        TWICE.replace("__vector__", "__cube__"),
        TWICE.replace("__vector__", "__mix__(1, 2)"),
        TWICE.replace("__vector__", "__aicore__").replace(
            "{}", "{ KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_1); }"
        ),
        TWICE.replace("__vector__", "__aicore__").replace("{}", "{ Mmad(); }"),
    ],
)
def test_blocks_are_counted_in_the_cores_that_the_kernel_runs_on(project, source):
    write(project, f"{SOURCE}; {ARGS}; blocks: 24", source)
    assert "8:11: 24 blocks do not fit the 20 cube cores of Ascend910B3" in refusal(project)
    assert plan(project, soc="Ascend910B1").facts["k_float32"]["cores"] == 24
    assert "Blocks(20L, 20)" in unit(write(project, f"{SOURCE}; {ARGS}", source))


PLAIN = TWICE.replace("__vector__", "__aicore__")


def doing(body):
    return PLAIN.replace("{}", f"{{\n{body}\n}}")


@pytest.mark.parametrize(
    ("source", "defines", "cube"),
    [
        (doing("LoadData(a, b, c); AscendC::Fixpipe(a, b, c);"), [], True),
        (doing("LoadData<half>(a, b, c);"), [], True),
        (
            "struct S { __aicore__ void LoadData(); __aicore__ void Run() { LoadData(); } };\n"
            + doing("S().LoadData();"),
            [],
            False,
        ),
        (doing('puts(R"(Mmad())");'), [], False),
        (doing("#if 0\nMmad();\n#endif"), [], False),
        (doing("#ifdef FAST\nMmad();\n#endif"), [], False),
        (doing("#if FAST > 1\nMmad();\n#endif"), ["FAST=2"], True),
        (doing("#ifdef __DAV_CUBE__\nMmad();\n#endif"), [], True),
        (doing("#if __CCE_AICORE__ == 310\nMmad();\n#endif"), [], False),
        (f"#define UNUSED Mmad()\n{PLAIN}", [], False),
        (f"#define M(x) Mm##x()\n#define UNUSED Mmad\n{doing('M(ad);')}", [], True),
        (
            '#include "lib/matmul_intf.h"\n' + doing("#if 1\nREGIST_MATMUL_OBJ(a, b, c);\n#endif"),
            [],
            True,
        ),
        (f"#if 0\n{TWICE.replace('__vector__', '__cube__')}#else\n{TWICE}#endif\n", [], False),
    ],
)
def test_the_planner_and_the_driver_agree_on_the_cube(project, monkeypatch, source, defines, cube):
    write(project, f"{SOURCE}; {ARGS}\ndefines: {defines}", source)
    assert plan(project).facts["k_float32"]["cores"] == (20 if cube else 40)

    # A compiler that preprocesses, and notes the type of core of each compile.
    project.write(
        "cxx",
        '#!/bin/sh\ncase " $* " in *" -E "*) exec g++ "$@";; esac\n'
        'while [ "$1" != -o ]; do case "$1" in -DOPREG_CORE_TYPE=*) echo "$1" >> types;; esac; shift; done\n: > "$2"\n',
    )
    monkeypatch.chdir(project.root)
    Path("cxx").chmod(0o755)
    words = ["operators/k/kernel.asc", "--npu-arch=dav-2201", f"cxx={project.root}/cxx"]
    assert main(["compile", "-c", *words, *(f"-D{each}" for each in defines)]) == 0
    assert ("-DOPREG_CORE_TYPE=1" in Path("types").read_text()) == cube


GHOST = TWICE.replace("twice", "ghost")


@pytest.mark.parametrize(
    "source",
    [
        f'auto text = R"x(\n{GHOST})x";\n{TWICE}',
        f"// \\\n{GHOST}{TWICE}",
        f"#if 0\n{GHOST}#endif\n{TWICE}",
        f"#ifdef OLD\n{GHOST}#else\n{TWICE}#endif\n",
        "#define KERNEL(name) __global__ __vector__ void tw##name\nKERNEL(ice)(GM_ADDR x, GM_ADDR y, uint32_t n) {}",
    ],
)
def test_the_entry_is_the_one_kernel_that_a_compiler_sees(project, source):
    assert unit(write(project, f"{SOURCE}; {ARGS}", source)) == unit(write(project, f"{SOURCE}; {ARGS}"))


def test_a_kernel_under_a_false_condition_is_located(project):
    keys, source = f"{SOURCE}; entry: twice; {ARGS}", f"#ifdef NEW\n{TWICE}#endif\n"
    assert "an #if leaves out the one at operators/k/kernel.asc:2:39" in refusal(write(project, keys, source))
    assert plan(project, cxxflags=("-DNEW",)).variants
    assert plan(project, cxxflags=("-include", "config.h")).variants
    assert plan(write(project, f"{keys}\ndefines: [NEW]", source)).variants


def test_a_source_is_read_once_for_all_variants(project, monkeypatch):
    read, preprocess = [], CppReader.preprocess
    monkeypatch.setattr(
        CppReader, "preprocess", lambda *given, **keys: read.append(given[1]) or preprocess(*given)
    )
    assert len(plan(write(project, f"{SOURCE}; {ARGS}")).variants) == 2
    assert read == ["operators/k/kernel.asc"]


def test_only_independent_blocks_may_outnumber_the_cores(project):
    keys = f"{SOURCE}; {ARGS}; blocks: n"
    assert "Blocks(args.n, 65535)" in unit(write(project, keys))
    assert "Blocks(args.n, 40)" in unit(write(project, keys, TWICE.replace("{}", "{ SyncAll(); }")))


def test_the_system_workspace_is_added_for_a_kernel_that_skips_it(project):
    keys = f"{SOURCE}; args: [x, workspace, n]; workspace: 64"
    assert plan(write(project, keys)).facts["k_float32"]["workspace_bytes"] == 64
    write(project, keys, TWICE.replace("{}", "{ GetUserWorkspace(y); }"))
    assert plan(project).facts["k_float32"]["workspace_bytes"] == 2**24 + 64


def test_on_a_device_each_variants_entry_has_its_own_name(project, tmp_path):
    toolkit = write_layout(tmp_path / "cann", Version.parse("9.0.0"), host_machine())
    steps = plan(
        write(project, f"{SOURCE}; {ARGS}"), target="npu", cann=str(toolkit), soc="Ascend910B3"
    ).steps
    renames = [word for step in steps for word in step.argv if word.startswith("-Dtwice=")]
    assert renames == ["-Dtwice=k_float16_kernel", "-Dtwice=k_float32_kernel"]
    assert steps[-1].argv[-1] == "-Wl,--allow-multiple-definition"


@pytest.fixture
def affine(project):
    """Edits the shipped operator: in its registry file, or with `file` in one of its sources."""
    shutil.copytree(ROOT / "operators/affine", project.root / "operators/affine")
    shutil.copy(ROOT / "registry/affine.yaml", project.root / "registry")

    def edit(old="", new="", file=None):
        path = project.root / (f"operators/affine/{file}" if file else "registry/affine.yaml")
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))
        return project

    return edit


HOST, KERNEL = "op_host/affine.cpp", "op_kernel/affine.cpp"


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (("[float32]", "[float16]"), "9:9: Affine is not defined for x DT_FLOAT16"),
        (("{scale: 2.0}", "{scale: {type: str}}"), '"scale" is of type str, but Affine takes Float'),
        (("{scale: 2.0}", "{scael: 2.0, other: 1.0}"), 'Affine has no attr "scael"\n  did you mean "scale"?'),
        (("  bias:", "  more: {shape: [cols]}\n  bias:"), 'Affine has no input "more"'),
        (
            ("op_host/affine.cpp", "op_host/affine_tiling.h"),
            "none of these sources registers a tiling function",
        ),
        (("op_host/affine.cpp", "affine.cpp"), "13:12: operators/affine/affine.cpp does not exist"),
        (('Input("x")', 'Input("bias").Comment(""); this->Input("first")', HOST), 'Affine has no input "x"'),
        (("entry: affine", "blocks: 8"), "the tiling function sets the blocks"),
        (("entry: affine", "args: [x, bias, y, workspace, cols]"), '"cols" is a number'),
        (("ParamType(OPTIONAL)", "ParamType(REQUIRED)", HOST), '"bias" is not optional in Affine'),
        (("ParamType(OPTIONAL)", "ParamType(DYNAMIC)", HOST), '"bias" of Affine is a list of tensors'),
        (('Output("y")', 'Output("y").InitValue(1)', HOST), '"y" has InitValue(1)'),
        (('#include "affine_tiling.h"', "", HOST), "nothing says which struct that is"),
        (
            ("TILING_DATA_FIELD_DEF(float, scale)", "MORE_FIELDS", "op_host/affine_tiling.h"),
            'cannot read "MORE_FIELDS',
        ),
        (
            ("if (TILING_KEY_IS(1", "if constexpr (TILING_KEY_IS(Key()", KERNEL),
            'the value of the tiling key "Key()"',
        ),
    ],
)
def test_a_registry_file_must_agree_with_the_operators_definition(affine, edit, message):
    assert message in refusal(affine(*edit))


def test_an_output_may_bring_its_values_as_an_input(affine):
    files = "".join(plan(affine("outputs:", "  y: {shape: [..., cols]}\noutputs:")).files.values())
    assert "affine(xAddress, biasAddress, yAddress, workspaceAddress, tilingAddress)" in files


def test_what_the_registry_file_leaves_out_is_absent_or_takes_its_default(affine):
    affine("  bias: {shape: [cols], optional: true}\n")
    files = "".join(plan(affine("attrs: {scale: 2.0}\n")).files.values())
    assert '{"bias", nullptr}' in files
    assert "builder.AppendAttr(float(1.0f));" in files
    assert "args.x.Data(),\n            nullptr,\n            args.y.Data()," in files


def test_the_kernel_is_compiled_for_each_key_only_where_the_key_decides_at_compile_time(affine):
    def kernels(project):
        return [
            Path(path).name
            for path in plan(project).files
            if path.endswith(".asc") and "__upload" not in path
        ]

    assert kernels(affine()) == ["affine_float32.asc"]
    edited = affine(
        "GET_TILING_DATA", "KERNEL_TASK_TYPE(2, KERNEL_TYPE_MIX_AIV_1_0); GET_TILING_DATA", KERNEL
    )
    assert kernels(edited) == ["affine_float32_key1.asc", "affine_float32_key2.asc"]
    assert kernels(affine("entry: affine", "entry: affine\n  keys: [2]")) == ["affine_float32_key2.asc"]
    assert kernels(affine("keys: [2]", "keys: []")) == []


def test_the_closed_library_has_a_stand_in_only_if_it_is_used_and_none_is_named(affine):
    def stands_in(project):
        return any("legacy_library.h" in text for text in plan(project).files.values())

    assert not stands_in(affine())
    assert stands_in(
        affine("namespace optiling {", "namespace optiling { bool GenTiling();", "op_host/affine_tiling.h")
    )
    assert not stands_in(affine("dtypes:", "libraries: [ophost_comm_legacy]\ndtypes:"))


def test_an_arrays_size_is_the_constant_of_its_own_source(affine):
    field = "TILING_DATA_FIELD_DEF(float, scale);"
    affine(field, f"{field} TILING_DATA_FIELD_DEF_ARR(int32_t, CORES, ends);", "op_host/affine_tiling.h")
    affine(
        "namespace optiling {", "namespace optiling { constexpr int CORES = 50;", "op_host/affine_tiling.h"
    )
    project = affine("tiling: [", "tiling: [first.cpp, last.cpp, ")
    affine("last.cpp, op_host/affine.cpp", "op_host/affine.cpp, last.cpp")
    for name in ("first", "last"):
        project.write(f"operators/affine/{name}.cpp", "constexpr int CORES = 64;")
    assert any("int32_t ends[50];" in text for text in plan(project).files.values())


def test_keys_share_a_compile_if_they_have_one_struct(affine):
    other = "REGISTER_TILING_DATA_CLASS(Affine_1000, Another)\nREGISTER_TILING_DATA_CLASS("
    affine("#include", "struct Another;\n#include", KERNEL)
    files = plan(affine("REGISTER_TILING_DATA_CLASS(", other, "op_host/affine_tiling.h")).files
    [source] = [text for path, text in files.items() if "_key" in Path(path).name]
    assert "KEYS[] = {1UL, 2UL}" in source
    assert "Another" not in source


@pytest.mark.parametrize(
    ("use", "is_keyed"),
    [
        ("", False),
        ("GET_TILING_DATA_WITH_STRUCT(Another, more, tiling); more.extra;", False),
        ("a.extra;", True),
        ("this->extra;", False),
    ],
)
def test_get_tiling_data_gives_a_keys_class_only_to_a_kernel_that_needs_it(affine, use, is_keyed):
    other = (
        "BEGIN_TILING_DATA_DEF(Another) TILING_DATA_FIELD_DEF(uint32_t, extra); END_TILING_DATA_DEF;\n"
        "REGISTER_TILING_DATA_CLASS(Affine_2, Another)\nREGISTER_TILING_DATA_CLASS("
    )
    affine("GET_TILING_DATA", f"{use} GET_TILING_DATA", KERNEL)
    files = plan(affine("REGISTER_TILING_DATA_CLASS(", other, "op_host/affine_tiling.h")).files
    assert any("#define OPREG_TILING_STRUCT Another" in text for text in files.values()) == is_keyed


@pytest.mark.parametrize(("name", "exists"), [("lib/pad/broadcast.h", True), ("lib/pad/broadcats.h", False)])
def test_only_a_header_that_the_toolkit_has_is_generated(affine, name, exists):
    files = plan(affine("#include", f'#include "{name}"\n#include', KERNEL)).files
    assert any(path.endswith(name) for path in files) == exists


@pytest.mark.parametrize(
    ("head", "defines", "keys"),
    [
        ("#define KEY (BASE + 1)", "[BASE=6]", [2, 7]),
        ("#if 0\n#define KEY 5\n#else\n#define KEY 1'000\n#endif", "[]", [2, 1000]),
        ("#if ORIG_DTYPE_X == DT_FLOAT\n#define KEY 5\n#else\n#define KEY 6\n#endif", "[]", [2, 5, 6]),
    ],
)
def test_a_tiling_key_may_be_behind_a_macro(affine, head, defines, keys):
    affine("TILING_KEY_IS(1", "TILING_KEY_IS(KEY", KERNEL)
    affine("#include", f"{head}\n#include", KERNEL)
    project = affine("attrs:", f"defines: {defines}\nattrs:")
    assert plan(project).facts["affine_float32"]["tiling_keys"] == keys


def test_a_device_build_has_the_same_sources_and_uses_canns_libraries(affine, tmp_path):
    toolkit = write_layout(tmp_path / "cann", Version.parse("9.0.0"), host_machine())
    (toolkit / FIXTURE_MARK).unlink()
    older = plan(affine(), target="npu", cann=str(toolkit), soc="Ascend910B3")
    assert "needs a CANN that has include/base/context_builder" in older.skipped["affine_float32"]
    (toolkit / "include/base/context_builder").mkdir(parents=True)
    (toolkit / "lib64/libexe_graph.so").touch()
    host, device = plan(affine()), plan(affine(), target="npu", cann=str(toolkit), soc="Ascend910B3")
    sources = [
        {Path(k).name: v for k, v in each.files.items() if not k.endswith(".json")} for each in (host, device)
    ]
    assert sources[0] == sources[1]
    assert {"-lregister", "-ltiling_api", "-lplatform", "-lexe_graph"} <= set(device.steps[-1].argv)
    assert not any("hostmodel" in word for step in device.steps for word in step.argv)


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("const unsigned long long n", "unsigned long long"),
        ("int", "int"),
        ("float eps = 1", "float"),
        ("half h", None),
        ("int* p", None),
    ],
)
def test_number_types(text, number):
    assert Parameter(CppCode.of(text)).number_type == number


@pytest.mark.parametrize(
    ("text", "value"),
    [("0x10UL", 16), ("010", 8), ("B * 2", 8), ("ns::A / 2", 3), ("sizeof(int)", None), ("LOOP", None)],
)
def test_constants(tmp_path, text, value):
    code = "constexpr static uint32_t A{6};\n#define B A + 1\n#define LOOP LOOP + 1\n"
    (tmp_path / "a.h").write_text(code)
    read = CppReader(tmp_path).preprocess("a.h")
    assert Constants(read).integer(read.expand(text)) == value


@given(
    st.lists(
        st.sampled_from(
            [*"(){}<>,;#\n= ", "##", "__global__", "template", "void", "k", "__mix__", "#define M(k)"]
        ),
        max_size=25,
    )
)
def test_any_text_can_be_searched_for_kernels(pieces):
    for kernel in declarations_of(CppKernels(CppCode.of(" ".join(pieces)))):
        assert kernel.name in " ".join(pieces)
