"""`opreg import FOLDER`, on small projects in upstream's layouts."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

from opreg.authoring.importing import adopt
from opreg.authoring.importing.existing import torch_function

AFFINE = Path(__file__).parents[2] / "operators/affine"
TENSORS = """
    this->Input("x").ParamType(REQUIRED).DataType(kTypes);
    this->Output("y").ParamType(REQUIRED).DataType(kTypes);
"""
A2 = 'this->AICore().AddConfig("ascend910b");'


@pytest.fixture(autouse=True)
def _without_torch(monkeypatch):
    monkeypatch.setattr(adopt, "torch_function", {"neg": "torch.neg"}.get)


def write_operator(project, name="neg", body=TENSORS + A2, group="repo/math", tensors=("x", "y"), tiling=""):
    """An operator in ops-math's layout."""
    folder, op_type = f"{group}/{name}", name.title().replace("_", "")
    project.write("repo/common/inc/log.h", "")
    project.write(
        f"{folder}/op_host/{name}_def.cpp",
        "static const std::vector<ge::DataType> kTypes = {ge::DT_FLOAT16, ge::DT_FLOAT, ge::DT_DOUBLE};\n"
        f"class {op_type} : public OpDef {{\n{op_type}(const char* name) : OpDef(name) {{{body}}}\n}};\n"
        f"OP_ADD({op_type});\n",
    )
    project.write(f"{folder}/op_host/{tiling}{name}_tiling.cpp", f"IMPL_OP_OPTILING({op_type}).Tiling(Tile);")
    project.write(f"{folder}/op_host/op_api/aclnn_{name}_tiling.cpp", "")
    parameters = ", ".join(f"GM_ADDR {each}" for each in (*tensors, "workspace", "tiling"))
    project.write(f"{folder}/op_kernel/{name}.cpp", f"__global__ __aicore__ void {name}({parameters}) {{}}")
    return folder


def registry(project, name="neg"):
    return yaml.safe_load((project.root / f"registry/{name}.yaml").read_text())


def test_the_file_points_at_the_sources(opreg, project):
    output = opreg("import", write_operator(project))
    sources = "../../repo/math/neg"
    assert registry(project) == {
        "backend": "ascendc",
        "inputs": {"x": {}},
        "outputs": {"y": {"dtype": "x"}},
        "dtypes": [{"x": ["float16", "float32"], "soc": ["Ascend910B"]}],
        "includes": ["../../repo", "../../repo/common/inc"],
        "kernel": {
            "source": f"{sources}/op_kernel/neg.cpp",
            "entry": "neg",
            "tiling": [f"{sources}/op_host/neg_def.cpp", f"{sources}/op_host/neg_tiling.cpp"],
        },
        "reference": "reference.py:reference",
    }
    assert "the combinations with DT_DOUBLE" in output
    assert "try `reference: torch.neg`" in output
    assert "valid, with 2 variant(s)" in opreg("check", "neg")


def test_a_project_of_msopgen_is_named_after_its_operator(opreg, project, tmp_path_factory):
    folder = tmp_path_factory.mktemp("elsewhere") / "CustomOp"
    shutil.copytree(AFFINE, folder)
    opreg("import", str(folder))
    keys = registry(project, "affine")
    assert keys["inputs"]["bias"]["optional"]
    assert keys["attrs"] == {"scale": {"type": "float", "default": 1.0}}
    assert keys["kernel"]["tiling"] == [f"{folder}/op_host/affine.cpp"]


def test_attrs_keep_their_defaults_and_reserved_names_still_match(opreg, project):
    attrs = """
        this->Attr("dtype").AttrType(REQUIRED).Int(-2);
        this->Attr("eps").AttrType(OPTIONAL).Float(static_cast<float>(1e-5f));
        this->Attr("mode").AttrType(OPTIONAL).String("a: b");
        this->Attr("axes").AttrType(OPTIONAL).ListInt({1, -1});
        this->Attr("keep").AttrType(OPTIONAL).Bool(true);
        this->Attr("to").AttrType(OPTIONAL).Int(ge::DT_INT8);
    """
    output = opreg("import", write_operator(project, body=TENSORS + attrs + A2))
    defaults = {name: keys["default"] for name, keys in registry(project)["attrs"].items()}
    assert defaults == {"dtype_attr": -2, "eps": 1e-5, "mode": "a: b", "axes": [1, -1], "keep": True}
    assert "the attr to always has its default, ge::DT_INT8" in output


def test_lists_multiply_and_other_formats_are_left_out(opreg, project):
    body = """
        this->Input("x").DataType({ge::DT_FLOAT, ge::DT_INT8}).Format({ge::FORMAT_ND, ge::FORMAT_FRACTAL_NZ});
        this->Input("ids").DataTypeList({ge::DT_INT32, ge::DT_INT64});
        this->Output("y").Follow("ids");
    """
    opreg("import", write_operator(project, body=body, tensors=("x", "ids", "y")))
    keys = registry(project)
    assert keys["dtypes"] == [{"x": "float32", "ids": "int32"}, {"x": "float32", "ids": "int64"}]
    assert keys["outputs"] == {"y": {"dtype": "ids"}}


def test_the_format_is_chosen_among_the_types_that_opreg_has(opreg, project):
    body = """
        this->Input("x").ParamType(DYNAMIC).DataType({ge::DT_INT4, ge::DT_INT8})
            .Format({ge::FORMAT_ND, ge::FORMAT_FRACTAL_NZ});
        this->Output("y").DataType({ge::DT_FLOAT, ge::DT_FLOAT}).Format({ge::FORMAT_ND, ge::FORMAT_ND});
    """
    opreg("import", write_operator(project, body=body))
    keys = registry(project)
    assert (keys["inputs"], keys["dtypes"]) == ({"x": {"list": True, "format": "nz"}}, [{"x": ["int8"]}])


def test_lists_and_a_format_are_carried_over(opreg, project):
    body = """
        this->Input("x").ParamType(DYNAMIC).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
        this->Input("w").DataType({ge::DT_INT8}).Format({ge::FORMAT_FRACTAL_NZ});
        this->Output("y").ParamType(DYNAMIC).Follow("x");
    """
    opreg("import", write_operator(project, body=body, tensors=("x", "w", "y")))
    keys = registry(project)
    assert keys["inputs"] == {"x": {"list": True}, "w": {"format": "nz", "dtype": "int8"}}
    assert keys["outputs"] == {"y": {"list": True, "dtype": "x"}}


@pytest.mark.parametrize("condition", ["", "if (IsWanted(type))"])
def test_types_may_be_mapped_from_another_list(opreg, project, condition):
    body = f"""
        std::vector<ge::DataType> types = {{ge::DT_FLOAT16, ge::DT_BF16, ge::DT_INT8}};
        std::vector<ge::DataType> wide;
        std::for_each(types.cbegin(), types.cend(), [&wide](ge::DataType type) {{
            {condition} wide.push_back(Widen(type));
        }});
        this->Input("x").DataType(types);
        this->Output("y").DataType(wide);
    }}
    ge::DataType Widen(ge::DataType type) {{
        switch (type) {{
            case ge::DT_FLOAT16:
            case ge::DT_BF16: return ge::DT_FLOAT;
            default: return ge::DT_INT64;
        }}
    """
    output = opreg("import", write_operator(project, body=body), status=2 if condition else 0)
    if condition:
        assert 'the types of "y" cannot be read' in output
    else:
        pairs = [(each["x"], each["y"]) for each in registry(project)["dtypes"]]
        assert pairs == [("float16", "float32"), ("bfloat16", "float32"), ("int8", "int64")]


@pytest.mark.parametrize(
    "made", ["(kTypes.size(), %s)", "{kTypes.size(), %s}", "(1 + 2, %s)", "(flags.size(), %s)"]
)
def test_a_list_may_repeat_one_type(opreg, project, made):
    body = f"""
        static const std::vector<ge::DataType> flags{made % "ge::DT_BOOL"};
        this->Input("x").DataType(kTypes);
        this->Output("y").DataType(flags);
    """
    output = opreg("import", write_operator(project, body=body), status=2 if "flags" in made else 0)
    if "flags" not in made:
        assert registry(project)["outputs"] == {"y": {"dtype": "bool"}}
    else:
        assert 'the types of "y" cannot be read' in output


@pytest.mark.parametrize("condition", ["", "if (IsWanted())"])
def test_a_lambda_may_describe_the_tensors(opreg, project, condition):
    body = f"""
        auto describe = [&](auto&& tensor) {{
            tensor.ParamType(REQUIRED);
            {condition} tensor.DataType({{ge::DT_BF16}});
        }};
        describe(this->Input("x"));
        describe(Output("y"));
    """
    output = opreg("import", write_operator(project, body=body), status=2 if condition else 0)
    if condition:
        assert 'the types of "x" cannot be read' in output
    else:
        assert registry(project)["dtypes"] == [{"x": ["bfloat16"]}]


def test_functions_may_make_the_whole_definition(opreg, project):
    folder = write_operator(project, body="Define(*this);")
    helpers = """
        template <typename Owner> static void AddBoth(Owner& owner, const char* name, List types) {
            owner.Input(name).DataType(types);
            owner.Output("y").DataType(types);
        }
        void Endless(OpDef& op) { Endless(op); Endless(op); Endless(op); }
        void Define(OpDef& op) {
            AddBoth(op, "x", {ge::DT_INT8});
            Endless(op);
            OpAICoreConfig config;
            AddBoth(config, "x", {ge::DT_BF16});
            op.AICore().AddConfig("ascend910b").AddConfig("ascend950", config);
        }
    """
    source = project.root / folder / "op_host/neg_def.cpp"
    source.write_text(helpers + source.read_text())
    opreg("import", folder)
    opreg("import", folder, "op=later", "soc=Ascend950PR_9599")
    assert registry(project)["dtypes"] == [{"x": ["int8"], "soc": ["Ascend910B"]}]
    assert registry(project, "later")["dtypes"] == [{"x": ["bfloat16"], "soc": ["Ascend950"]}]


@pytest.mark.parametrize(("own", "is_taken"), [(";", True), (" {}", False)])
def test_a_tiling_function_may_call_a_neighbours(opreg, project, own, is_taken):
    folder, head = write_operator(project), "ge::graphStatus TileAbs(gert::TilingContext* context)"
    project.write("repo/math/abs/op_host/abs_tiling.cpp", f"{head} {{}}")
    project.write(f"{folder}/op_host/neg_tiling.h", f"ge::graphStatus last = 0; {head}{own}")
    tiling = "int Tile(Context* c) { return TileAbs(c); }\nIMPL_OP_OPTILING(Neg).Tiling(Tile);"
    project.write(f"{folder}/op_host/neg_tiling.cpp", f'#include "neg_tiling.h"\n{tiling}')
    opreg("import", folder)
    assert any("abs_tiling" in path for path in registry(project)["kernel"]["tiling"]) == is_taken


@pytest.mark.parametrize(("base", "is_taken"), [(": public AbsTiling", True), ("", False)])
def test_a_tiling_class_may_derive_from_a_neighbours(opreg, project, base, is_taken):
    folder = write_operator(project)
    project.write("repo/math/abs/op_host/abs_tiling.h", "class AbsTiling { ge::graphStatus Run(); };")
    registered = "ge::graphStatus AbsTiling::Run() {}\nIMPL_OP_OPTILING(Abs).Tiling(TileAbs);"
    project.write("repo/math/abs/op_host/abs_tiling.cpp", registered)
    tiling = f"class NegTiling {base} {{}};\nIMPL_OP_OPTILING(Neg).Tiling(Tile);"
    project.write(f"{folder}/op_host/neg_tiling.cpp", f'#include "abs_tiling.h"\n{tiling}')
    opreg("import", folder)
    assert any("abs_tiling" in path for path in registry(project)["kernel"]["tiling"]) == is_taken


def test_a_whole_import_lists_nothing_as_left_out(opreg, project):
    body = 'this->Input("x").DataType({ge::DT_FLOAT}); this->Output("y").DataType({ge::DT_FLOAT});'
    folder = write_operator(project, body=body + A2)
    inference = "int Infer(InferShapeContext* c) { c->GetOutputShape(0); } IMPL_OP(Neg).InferShape(Infer);"
    project.write(f"{folder}/op_host/neg_infershape.cpp", inference)
    case = {"inputs": [{"name": "x", "type": "tensor", "dtype": "fp32", "shape": [8]}]}
    project.write(
        f"{folder}/tests/st/atk_aclnnNeg.json", json.dumps([{"id": 0, "aclnn_name": "Neg", **case}])
    )
    output = opreg("import", folder)
    assert "carried over" not in output + (project.root / "registry/neg.yaml").read_text()


def test_a_kernel_with_two_modes_gets_canns_default(opreg, project):
    folder = write_operator(project)
    source = project.root / folder / "op_kernel/neg.cpp"
    source.write_text("#if defined(HIGH_PERFORMANCE) && HIGH_PERFORMANCE == 1\n#endif\n" + source.read_text())
    opreg("import", folder)
    assert registry(project)["defines"] == ["HIGH_PERFORMANCE=1"]


def test_an_inference_may_set_its_shapes_in_a_shared_source(opreg, project):
    folder = write_operator(project)
    project.write("repo/math/common/infer.h", "int Infer(InferShapeContext* c);")
    project.write("repo/math/common/infer.cpp", "int Infer(InferShapeContext* c) { c->GetOutputShape(0); }")
    inference = '#include "common/infer.h"\nIMPL_OP_INFERSHAPE(Neg).InferShape(Infer);'
    project.write(f"{folder}/op_host/neg_infershape.cpp", inference)
    opreg("import", folder)
    assert registry(project)["kernel"]["shapes"] == "inferred"


def test_a_configuration_may_have_the_only_tensors(opreg, project):
    tensors = TENSORS.replace("this->", "config.")
    body = f'OpAICoreConfig config; {tensors} this->AICore().AddConfig("ascend910b", config);'
    opreg("import", write_operator(project, body=body))
    assert (registry(project)["inputs"], registry(project)["outputs"]) == ({"x": {}}, {"y": {"dtype": "x"}})


def test_an_output_of_lists_alone_gets_a_shape_to_correct(opreg, project):
    output = opreg("import", write_operator(project, body=TENSORS.replace("REQUIRED", "DYNAMIC", 1)))
    assert "the shape of y: `shape: [1]` is a guess" in output
    assert registry(project)["outputs"]["y"]["shape"] == [1]


def test_an_operator_may_have_no_input(opreg, project):
    opreg("import", write_operator(project, body='this->Output("y").DataType(kTypes);', tensors=("y",)))
    assert "inputs" not in registry(project)
    assert registry(project)["dtypes"] == [{"y": ["float16", "float32"]}]


def test_an_operator_without_outputs_updates_its_first_input(opreg, project):
    folder = write_operator(project, body='this->Input("x").DataType(kTypes);', tensors=("x",))
    project.write(f"{folder}/op_host/neg_infershape.cpp", "IMPL_OP_INFERSHAPE(Neg).InferShape(Infer);")
    assert "x is updated in place" in opreg("import", folder)
    assert registry(project)["outputs"] == {"x": {}}
    assert not any("infershape" in path for path in registry(project)["kernel"]["tiling"])


def test_the_registered_name_may_be_an_alias(opreg, project):
    folder = write_operator(project)
    source = project.root / folder / "op_host/neg_def.cpp"
    text = source.read_text().replace("Neg :", "NegDef :").replace("Neg(", "NegDef(")
    source.write_text(text.replace("OP_ADD", "using Neg = NegDef;\nOP_ADD"))
    opreg("import", folder)
    assert registry(project)["outputs"] == {"y": {"dtype": "x"}}


@pytest.mark.parametrize(("body", "shapes"), [("*c->GetOutputShape(0) = {1};", "inferred"), ("", None)])
def test_shapes_are_left_to_an_inference_that_sets_them(opreg, project, body, shapes):
    folder = write_operator(project)
    inference = f"int Infer(InferShapeContext* c) {{ {body} }} IMPL_OP_INFERSHAPE(Neg).InferShape(Infer);"
    project.write(f"{folder}/op_host/neg_infershape.cpp", inference)
    opreg("import", folder)
    assert registry(project)["kernel"].get("shapes") == shapes


def test_a_neighbours_header_brings_its_folder(opreg, project):
    folder = write_operator(project)
    project.write("repo/math/shared/op_host/tiler.h", "")
    project.write(
        f"{folder}/op_host/neg_tiling.cpp", '#include "tiler.h"\nIMPL_OP_OPTILING(Neg).Tiling(Tile);'
    )
    opreg("import", folder)
    assert registry(project)["includes"][-1] == "../../repo/math/shared/op_host"


def test_the_loader_of_canns_closed_library_is_left_out(opreg, project):
    folder = write_operator(project)
    project.write("repo/common/inc/legacy.h", "int Find();")
    project.write(
        "repo/common/src/legacy.cpp", "int Find() { return LegacyCommonMgr::GetInstance().Find(); }"
    )
    project.write(
        f"{folder}/op_host/neg_tiling.cpp", '#include "legacy.h"\nIMPL_OP_OPTILING(Neg).Tiling(Tile);'
    )
    opreg("import", folder)
    assert not [each for each in registry(project)["kernel"]["tiling"] if "legacy" in each]


def test_a_kernel_gets_the_repositorys_catlass(opreg, project):
    folder = write_operator(project)
    project.write("repo/third_party/catlass/include/catlass/catlass.hpp", "")
    project.write("repo/math/common/blocks/product.hpp", '#include "catlass/catlass.hpp"')
    kernel = project.root / folder / "op_kernel/neg.cpp"
    kernel.write_text('#include "blocks/product.hpp"\n' + kernel.read_text())
    opreg("import", folder)
    expected = {"../../repo/math/common", "../../repo/third_party/catlass/include"}
    assert expected <= set(registry(project)["includes"])


@pytest.mark.parametrize(("header", "is_taken"), [("cache.h", True), ("infershape_reduce_util.h", False)])
def test_a_shared_header_does_not_hide_the_toolkits(opreg, project, header, is_taken):
    folder = write_operator(project)
    project.write(f"repo/common/inc/op_host/{header}", "")
    project.write(
        f"{folder}/op_host/neg_tiling.cpp", f'#include "{header}"\nIMPL_OP_OPTILING(Neg).Tiling(Tile);'
    )
    opreg("import", folder)
    assert ("../../repo/common/inc/op_host" in registry(project)["includes"]) == is_taken


def test_each_chip_has_its_own_sources_and_types(opreg, project):
    later = """
        OpAICoreConfig config;
        config.Input("x").DataType({ge::DT_BF16});
        config.Output("y").DataType({ge::DT_BF16});
        config.DynamicShapeSupportFlag(true).ExtendCfgInfo("opFile.value", "neg_apt");
        this->AICore().AddConfig("ascend950", config).AddConfig("ascend910_93");
    """
    folder = write_operator(project, body=TENSORS + A2 + later, tiling="arch22/")
    project.write(f"{folder}/op_host/arch35/neg_tiling.cpp", "IMPL_OP_OPTILING(Neg).Tiling(Tile);")
    kernel = project.root / folder / "op_kernel/neg.cpp"
    shutil.copy(kernel, kernel.with_stem("neg_apt"))
    assert "Ascend950, with other sources or dtypes" in opreg("import", folder)
    opreg("import", folder, "op=later", "soc=Ascend950PR_9599")
    first, second = registry(project), registry(project, "later")
    assert first["dtypes"][0]["soc"] == ["Ascend910B", "Ascend910_93"]
    assert [Path(each).parent.name for each in first["kernel"]["tiling"]] == ["op_host", "arch22"]
    assert second["dtypes"] == [{"x": ["bfloat16"], "soc": ["Ascend950"]}]
    assert [Path(each).parent.name for each in second["kernel"]["tiling"]] == ["op_host", "arch35"]
    assert second["kernel"]["source"].endswith("neg_apt.cpp")


def test_a_kernel_named_for_the_chip_comes_first(opreg, project):
    folder = write_operator(project)
    kernel = project.root / folder / "op_kernel/neg.cpp"
    shutil.copy(kernel, kernel.with_stem("neg_arch22"))
    opreg("import", folder)
    assert registry(project)["kernel"]["source"].endswith("neg_arch22.cpp")


@pytest.mark.parametrize(("own", "is_taken"), [(";", True), (" {}", False)])
def test_another_chips_source_comes_with_a_function_that_only_it_defines(opreg, project, own, is_taken):
    folder = write_operator(project)
    head = "ge::graphStatus TileLater(gert::TilingContext* context)"
    project.write(f"{folder}/op_host/neg_tiling.cpp", f"{head}{own}\nIMPL_OP_OPTILING(Neg).Tiling(Tile);")
    project.write(f"{folder}/op_host/arch35/neg_tiling.cpp", f"{head} {{}}")
    opreg("import", folder)
    assert any("arch35" in path for path in registry(project)["kernel"]["tiling"]) == is_taken


def test_a_soc_that_is_not_declared_is_a_warning(opreg, project):
    folder = write_operator(project, body=TENSORS + 'this->AICore().AddConfig("ascend310b");')
    warning = "warning: Neg declares no support for Ascend910B3, only for ascend310b"
    assert warning in opreg("import", folder)
    assert opreg("check", "neg").count(warning) == 1
    assert "warning" not in opreg("import", write_operator(project, "other"))


@pytest.mark.parametrize("kind", ["float", "double"])
def test_a_float_attr_that_is_read_as_a_double_is_a_warning(opreg, project, kind):
    folder = write_operator(project, body=TENSORS + 'this->Attr("scale").Float(1);' + A2)
    tiling = f"auto scale = attrs->GetAttrPointer<{kind}>(0);\nIMPL_OP_OPTILING(Neg).Tiling(Tile);"
    project.write(f"{folder}/op_host/neg_tiling.cpp", tiling)
    assert ('"scale" is read as a double' in opreg("import", folder)) == (kind == "double")


def test_cases_come_from_the_projects_own_list(opreg, project):
    folder = write_operator(project, body=TENSORS + 'this->Attr("num_groups").Int();' + A2)
    group = {"name": "group", "type": "attr", "dtype": "int", "range_values": 3}
    calls = [
        {"id": i, "aclnn_name": "Neg", "inputs": [{"type": "tensor", "dtype": dtype, "shape": [i, 8]}, group]}
        for i, dtype in enumerate(["fp32", "int8", "fp16"], 1)
    ]
    project.write(f"{folder}/tests/st/aclnnNeg/atk_aclnnNeg.json", json.dumps(calls))
    assert "id 2: the operator has other inputs or dtypes" in opreg("import", folder)
    assert registry(project)["cases"] == ["cases.csv"]
    assert (project.root / "operators/neg/cases.csv").read_text().splitlines() == [
        "name,dtype,x,num_groups",
        'case1,float32,"[1, 8]",3',
        'case3,float16,"[3, 8]",3',
    ]


def test_a_cases_list_of_tensors_stays_one_input(opreg, project):
    folder = write_operator(project, body=TENSORS.replace("REQUIRED", "DYNAMIC") + A2)
    lists = [
        [{"type": "tensors", "dtype": "fp32", "shape": each} for each in shapes]
        for shapes in ([[2, 8], [5]], [[3]])
    ]
    calls = [{"id": index, "aclnn_name": "Neg", "inputs": [each]} for index, each in enumerate(lists)]
    project.write(f"{folder}/tests/st/aclnnNeg/atk_aclnnNeg.json", json.dumps(calls))
    opreg("import", folder)
    assert (project.root / "operators/neg/cases.csv").read_text().splitlines() == [
        "name,dtype,x",
        'case0,float32,"[[2, 8], [5]]"',
        "case1,float32,[[3]]",
    ]


def test_a_neighbour_may_register_the_tiling(opreg, project):
    folder = write_operator(project)
    other = write_operator(project, "other")
    project.write(f"{other}/op_host/both_tiling.cpp", "IMPL_OP_OPTILING(Neg).Tiling(T);")
    project.write(f"{other}/op_host/empty_tiling.cpp", "void TileNothing() {}")
    (project.root / folder / "op_host/neg_tiling.cpp").unlink()
    opreg("import", folder)
    taken = {path.split("/op_host/")[1] for path in registry(project)["kernel"]["tiling"] if "other/" in path}
    assert taken == {"both_tiling.cpp", "empty_tiling.cpp", "other_tiling.cpp"}


def test_a_repository_gives_what_it_can(opreg, project):
    write_operator(project)
    write_operator(project, group="repo/experimental/math")
    write_operator(project, "many", TENSORS.replace("kTypes", "{ge::DT_INT4}"))
    output = opreg("import", "repo")
    assert "took neg, in repo/math/neg" in output
    assert "left neg, in repo/experimental/math/neg:\n  registry/neg.yaml already exists" in output
    assert "each combination of Many's types has one that opreg lacks" in output
    assert "took 1 of 3 operators" in output
    before = registry(project)
    assert "took 0 of 3" in opreg("import", "repo", status=1)
    assert registry(project) == before
    assert "op= gives one name" in opreg("import", "repo", "op=one", status=2)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("Declare(this);", "neg_def.cpp:5:1: the OpDef of Neg cannot be read"),
        (TENSORS + "this->Input(names[i]);", "neg_def.cpp:6:7: the OpDef of Neg cannot be read: this name"),
        (TENSORS.replace("kTypes", "Types()"), 'neg_def.cpp:4:11: the types of "x" cannot be read'),
        (TENSORS.replace("kTypes", "{ge::DT_FLOAT}", 1), '"x" has 1 types, and another tensor 3'),
        (TENSORS.replace("kTypes", "{ge::DT_INT4}"), "has one that opreg lacks: DT_INT4"),
        (TENSORS + 'this->Output("z").DataType(kTypes).OutputShapeDependOnCompute();', 'the shape of "z"'),
        ('this->Attr("n").Int();', "the OpDef of Neg has no tensor"),
        (TENSORS + 'this->Attr("pads").ListListInt();', "a type that opreg cannot pass"),
        (TENSORS + 'this->Input("z").DataType(kTypes);', "opreg: neg takes 4 arguments"),
    ],
)
def test_a_refusal_gives_the_cause_and_leaves_nothing(opreg, project, body, message):
    assert message in opreg("import", write_operator(project, body=body), status=2)
    assert not list(project.root.glob("registry/neg*"))
    assert not (project.root / "operators/neg").exists()


def test_a_folder_that_is_no_operator_is_refused(opreg, project):
    project.write("notes/op_host/a.cpp", "")
    assert "notes holds no operator" in opreg("import", "notes", status=2)
    project.write("notes/op_kernel/a.cpp", "")
    assert "no source in op_host has an OpDef" in opreg("import", "notes", status=2)


def test_a_reference_that_exists_is_kept(opreg, project):
    project.write("operators/neg/reference.py", "def reference(x): return -x")
    opreg("import", write_operator(project))
    assert (project.root / "operators/neg/reference.py").read_text() == "def reference(x): return -x"


@pytest.mark.slow
def test_torch_is_searched_by_name():
    pytest.importorskip("torch")
    names = map(torch_function, ["is_finite", "gelu_v2", "add_custom", "moe_gating"])
    assert list(names) == ["torch.isfinite", "torch.nn.functional.gelu", "torch.add", None]
