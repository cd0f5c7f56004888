import pytest

from opreg.checks.case import resolve
from opreg.checks.declared import declared_cases
from opreg.errors import UserError

A2A, GATHER, SCATTER = "all_to_all_matmul", "all_gather_matmul", "matmul_reduce_scatter"


def refusal(plan, *arguments, **settings):
    with pytest.raises(UserError) as caught:
        plan(*arguments, **settings)
    return str(caught.value)


@pytest.mark.parametrize(
    ("kind", "keys", "message"),
    [
        ("all_to_all", "", 'op.yaml:2:7: unknown kind "all_to_all"'),
        (
            A2A,
            "dtypes: {a: e4m3, b: float16}",
            "op.yaml:3:22: b of all_to_all_matmul cannot be float16\n  use e4m3 or",
        ),
        (A2A, "dtypes: {a: e4m3, c: float32}", "c of all_to_all_matmul cannot be float32\n  use bfloat16"),
        (A2A, "fp4: true\ndtypes: [e4m3]", "cannot be e4m3\n  use uint8, or remove `fp4: true`"),
        (A2A, "ranks: [2, 33]", "op.yaml:3:12: 33 ranks are too many\n  apace serves at most 32"),
        (A2A, "local_matmul: 3", "op.yaml:3:15:"),
        (A2A, "inputs: {bias: {domain: [0, 1]}}", "add `bias: true`"),
        (A2A, "inputs: {a: {shape: [m, k]}}", "all_to_all_matmul sets the shape of a"),
        (A2A, "impl: mine.h", "op.yaml:3:7: there is no file operators/op/mine.h\n  start from build/"),
        (SCATTER, "local_matmul: 1", "op.yaml:3:1: matmul_reduce_scatter computes first"),
        (A2A, "cases: [{m: 8, k: 257, n: 8}]", "each rank holds an equal slice of K"),
        (A2A, "cases: [{m: 8, k: 192, n: 8}]", "must end with a whole pair of scales"),
        (
            A2A,
            "cases: [{m: 8, k: 128, n: 8}]",
            "here k = 128, ranks = 2\n  the scales of a row come in pairs",
        ),
        (GATHER, "cases: [{m: 8, k: 120, n: 8}]", "a scale covers 32 elements of K"),
        (GATHER, "cases: [{m: 8, k: 192, n: 8}]", "an even number of pairs"),
        (GATHER, "cases: [{m: 0, k: 128, n: 8}]", "no size may be 0"),
        (GATHER, "cases: [{m: 8, k: 128, n: 8, ranks: 33}]", "at most 32 ranks"),
        (GATHER, "cases: [{m: 2147483648, k: 128, n: 8}]", "holds each size in 32 bits"),
        (SCATTER, "cases: [{m: 7, k: 128, n: 8}]", "each rank gets an equal block of rows"),
        ("matmul_all_to_all", "cases: [{m: 8, k: 128, n: 7}]", "an equal block of columns"),
        (SCATTER, "window_mib: 1\ncases: [{m: 2, k: 128, n: 300000}]", "not even one row fits"),
        # 4 x 16,384 x 8,448 bytes. With the ranks' rows as one, m * k is 2^31.
        (
            A2A,
            "cases: [{m: 16384, k: 32768, n: 8, ranks: 4, tile_count: 1}]",
            "window of 200 MiB must hold a tile",
        ),
        (A2A, "cases: [{m: 16384, k: 32768, n: 8, ranks: 4, head_m_size: 6206}]", "ask for smaller tiles"),
    ],
)
def test_a_mistake_is_refused_with_its_place_and_reason(plan, kind, keys, message):
    assert message in refusal(plan, kind, keys)


def test_a_part_with_few_cores_takes_few_ranks(plan):
    assert "Ascend950PR_950z has 4 cube cores" in refusal(plan, A2A, "ranks: [4, 8]", soc="Ascend950PR_950z")
    keys = "cases: [{m: 8, k: 1024, n: 8, ranks: 8}]"
    assert "each rank takes a core of its own" in refusal(plan, A2A, keys, soc="Ascend950PR_950z")


def test_the_rules_are_those_of_the_kind(plan):
    legal = {
        A2A: {"m": 16384, "k": 32768, "n": 1, "ranks": 4, "head_m_size": 6205},
        GATHER: {"m": 2061, "k": 96, "n": 2560, "ranks": 4},
        SCATTER: {"m": 4096, "k": 6144, "n": 12228, "ranks": 4},
    }
    plans = {kind: plan(kind) for kind in legal}
    shapes = {kind: resolve(p.operator, p.soc, legal[kind]).binding.shapes for kind, p in plans.items()}
    assert [shapes[A2A][name] for name in ("a", "scale_a", "c")] == [(65536, 8192), (65536, 256), (16384, 1)]
    assert [shapes[GATHER][name] for name in ("scale_b", "c")] == [(2560, 4), (8244, 2560)]
    assert shapes[SCATTER]["c"] == (1024, 12228)


def test_another_chip_is_refused_by_name(plan):
    assert "it needs dav-3510" in refusal(plan, soc="Ascend910B3")


@pytest.mark.parametrize(
    ("path", "named"),
    [
        ("apace/block/x.h", "apace"),
        ("block/aiv_comm/anything.h", "block/aiv_comm"),
        ("tiling/comm_tiling_data.h", "tiling/comm_tiling_data.h"),
        ("utils/comm_channel_builder.h", "utils/comm_channel_builder.h"),
    ],
)
def test_a_copy_of_the_shared_layer_is_refused(project, plan, path, named):
    project.write("operators/op/utils/mine.h", "// the operator's own\n")
    assert plan().variants
    project.write(f"operators/op/{path}", "")
    assert refusal(plan).startswith(f"operators/op/{named}:1:1: this is a copy of apace's shared layer")


@pytest.mark.parametrize(
    ("code", "column", "kinds"),
    [
        ("__schedmode__( 1 ) void f();", 1, (A2A, SCATTER)),
        ("[[bisheng::core_ratio(1,1)]] void f();", 12, (A2A, SCATTER)),
        ("put.Wait<AivComm::BARRIER_DEVICE>();", 5, (SCATTER,)),
        ("uint64_t winOffset = 0;", 10, (SCATTER,)),
        ("AscendC::TPipe pipe;", 10, (SCATTER,)),
    ],
)
def test_a_forbidden_construct_is_refused_with_its_line(project, plan, code, column, kinds):
    harmless = f'\ufeff/* {code}\r\n */ const char* text = "{code}";  // {code}\r\n'
    for kind in (A2A, SCATTER):
        project.write("operators/op/kernel/mine.h", harmless.encode())
        assert plan(kind).variants
        project.write("operators/op/kernel/mine.h", f"{harmless}{code}".encode())
        if kind in kinds:
            assert refusal(plan, kind).startswith(
                f"operators/op/kernel/mine.h:3:{column}: {kind} may not use"
            )
        else:
            assert plan(kind).variants


@pytest.mark.parametrize("kind", [A2A, GATHER, SCATTER, "matmul_all_to_all"])
def test_the_stock_impl_meets_the_rules_as_a_users_own(project, plan, kind):
    stock = next(text for path, text in plan(kind).files.items() if path.endswith("stock/op_impl.h"))
    project.write("operators/op/op_impl.h", stock)
    unit = next(text for path, text in plan(kind, "impl: op_impl.h").files.items() if path.endswith(".asc"))
    assert '#include "op_impl.h"' in unit


def read(project, plan, kind, text):
    project.write("operators/op/cases.csv", text)
    planned = plan(kind, "dtypes: {a: [e4m3, e5m2], b: [e4m3, e5m2]}\ncases: cases.csv")
    cases, _ = declared_cases(planned.operator, project.root)
    return [each.skip or each.spec for each in cases], [str(each) for each in planned.warnings]


def test_upstreams_columns_become_types_and_modes(project, plan):
    text = "m,k,n,rank_num,head_m_size,quant_type\n64,128,16,2,32,3\n64,128,16,4,8,0\n"
    (mixed, fp4), [warning] = read(project, plan, SCATTER, text)
    assert mixed == {
        "m": "64",
        "k": "128",
        "n": "16",
        "ranks": "2",
        "head_m_size": "32",
        "dtype": "e4m3_e5m2",
    }
    assert "MXFP4" in fp4 and warning.startswith("operators/op/cases.csv:3:1: warning: this case is skipped")

    text = "type,m,k,n,rank_num,head_m_size,buffer_count,dtype,localmatmul\n"
    text += "nonquant,512,1536,1536,2,0,0,bf16,0\nquant,8,256,8,2,4,8,,\nquant,8,256,8,2,4,8,,2\n"
    (half, plain, first), _ = read(project, plan, A2A, text)
    assert "16-bit operands" in half and "local_matmul" not in plain
    assert first == plain | {"local_matmul": "1"}


def test_a_row_for_another_bias_or_result_is_skipped(project, plan):
    text = "m,k,n,rank_num,is_fp16,is_bias\n8,128,8,2,0,0\n8,128,8,2,1,0\n8,128,8,2,0,1\n"
    (plain, half, biased), _ = read(project, plan, "matmul_all_to_all", text)
    assert plain == {"m": "8", "k": "128", "n": "8", "ranks": "2"}
    assert "float16" in half and "`bias: true`" in biased


def test_a_spreadsheets_file_gives_the_same_cases(project, plan):
    clean = read(project, plan, SCATTER, "m,k,n,rank_num,quant_type\n64,128,16,2,2\n8,256,7,4,1")
    saved = "\ufeffCases;;;;\r\n\r\nQuant_Type; N ;Rank Num;K;M\r\n2;16;2; 128;64\r\n;;;;\r\n1;7;4;256;8\r\n"
    assert repr(read(project, plan, SCATTER, saved.encode())) == repr(clean)


def test_each_bad_row_is_reported_with_its_line(project, plan):
    project.write(
        "operators/op/cases.csv", "m,k,n,rank_num,quant_type\n8,128,8,2,1\n8,128,8,2,7\n7,128,8,2,1\n"
    )
    message = refusal(plan, SCATTER, "cases: cases.csv")
    assert 'cases.csv:3:1: quant_type cannot be "7"\n  choose from: 0, 1, 2, 3, 4' in message
    assert "cases.csv:4:1: op requires m % ranks == 0" in message and "csv:2" not in message


def test_no_transpose_is_offered_for_another_shape(plan):
    assert refusal(plan, GATHER, "inputs: {b: {shape: [k, n]}}").endswith("remove it: it is [n, k]")
