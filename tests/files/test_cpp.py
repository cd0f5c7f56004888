"""The reader of C++, judged by the compiler's preprocessor on seeded random sources."""

import random
import subprocess

import pytest
from hypothesis import given, seed, strategies as st

from opreg.errors import Location, UserError
from opreg.files.cpp.code import CppCode
from opreg.files.cpp.kernels import CppKernels
from opreg.files.cpp.lexer import Source
from opreg.files.cpp.preprocessor import CppReader

TOKENS = [
    *("a", "FOOR", "u8", "1'000", "0xA'Bu", "1e+5", ".5f", "(", ")", "<<", "->", "::", "/", "*", ",", "..."),
    *('"// no"', '"\\"/*"', "'\"'", "'\\''", "u8'a'", 'L"\\\\"', 'R"(")"', 'u8R"x()"\n#if 0 /*)x"'),
]
GAPS = [" ", "\t", "\n", "\r\n", " /* ' \n#error */", ' // " /*\n', " // \\\n hidden\n", " /***/"]


def compiled(folder, text, *options):
    """The tokens that the compiler's preprocessor leaves."""
    (folder / "a.cpp").write_bytes(text.encode())
    argv = ["g++", "-std=gnu++17", "-E", "-P", "-w", "-undef", *options, "a.cpp"]
    return CppCode(Source(subprocess.check_output(argv, cwd=folder, text=True)).tokens()).texts


def read(folder, text, **options):
    (folder / "a.cpp").write_bytes(text.encode())
    return CppReader(folder).preprocess("a.cpp", **{"foreign": lambda name: name[0] == "_", **options})


@pytest.mark.parametrize("number", range(3))
def test_tokens_and_their_places_survive_comments_and_continuations(tmp_path, number):
    rng = random.Random(number)
    tokens = rng.choices(TOKENS, k=600)
    spelt = []
    for token in tokens:
        cut = rng.randrange(1, len(token) + 1)
        whole = 'R"' in token or cut == len(token)
        spelt.append(token if whole else token[:cut] + rng.choice(["", "\\\n", "\\\r\n"]) + token[cut:])
    text = "".join(each + rng.choice(GAPS) for each in spelt)
    code = read(tmp_path, text)
    assert code.texts == tokens == compiled(tmp_path, text)
    assert [text[slice(*token.span)] for token in code.tokens] == spelt


def expression(rng, depth=3):
    if depth == 0:
        return rng.choice(
            ["0", "1", "7", "0x10", "010", "3u", "N", "UNSET", "defined(N)", "defined M", "true"]
        )
    a, b, c = (expression(rng, rng.randrange(depth)) for _ in range(3))
    symbol = rng.choice(["+", "-", "*", "&", "|", "^", "<", ">=", "==", "!=", "&&", "||"])
    forms = [f"{a} {symbol} {b}", f"({a} {symbol} {b})", f"({a} ? {b} : {c})", f"!{a}", f"- {a}", f"~{a}"]
    return rng.choice([*forms, f"{a} / 3", f"{a} % -5", f"(({a}) >> 2)"])


def program(rng, depth, conditions):
    """Definitions and uses of macros, under nested conditions."""
    lines = []
    for _ in range(rng.randrange(2, 7)):
        use = rng.choice(
            ["N", "M", "F(N, x)", "F((1, 2), )", "G(F(a, b))", "G()", "V(1)", "V(1, M, 3)", "F;"]
        )
        definition = rng.choice(
            [
                f"N {rng.randrange(4)}",
                *("M N + M", "M", "F(a, b) [b a]", "F(a, b) F(b, a) M", "F(a, b) #a x ## b"),
                *("G(a) a a", "G(...) F(__VA_ARGS__, 2)", "V(a, ...) f(a, ## __VA_ARGS__)"),
                "V(a, ...) a __VA_OPT__(+ 1)",
            ]
        )
        lines += [f"#undef {definition[0]}", f" # /**/ define {definition}", f"{use};"]
        if depth and rng.random() < 0.5:
            lines += [rng.choice([f"#if {conditions(rng)}", "#ifdef M", "#ifndef G"])]
            lines += program(rng, depth - 1, conditions)
            for branch in (f"#elif {conditions(rng)}", "#else"):
                if rng.random() < 0.6:
                    lines += [branch, *program(rng, depth - 1, conditions)]
            lines += ["#endif", f"#undef {rng.choice('NMFGV')}"]
    return lines


@pytest.mark.parametrize("number", range(10))
def test_macros_and_conditions_come_to_what_the_compiler_makes_of_them(tmp_path, number):
    rng = random.Random(number)
    lines = [line for _ in range(5) for line in program(rng, 3, expression)]
    lines += [f"#if {expression(rng)}\nyes\n#else\nno\n#endif" for _ in range(100)]
    text = "\n".join(lines)
    assert read(tmp_path, text, defines={"N": "2"}).texts == compiled(tmp_path, text, "-DN=2")


@pytest.mark.parametrize("number", range(5))
def test_an_undecided_condition_loses_nothing_that_a_compiler_could_see(tmp_path, number):
    rng = random.Random(number)
    lines = program(
        rng, 3, lambda rng: rng.choice(["_A", "!_A", "N == 1", "_A && N", "defined(_A) || N > 1"])
    )
    text = "\n".join(f"line{at}" if line.endswith(";") else line for at, line in enumerate(lines))
    kept = set(read(tmp_path, text).texts)
    for option in ("-U_A", "-D_A=0", "-D_A=1"):
        assert set(compiled(tmp_path, text, option)) <= kept


def test_a_macro_that_an_undecided_condition_defines_has_each_value(tmp_path):
    code = read(tmp_path, "#if _A\n#define K 1\n#else\n#define K 2\n#endif\nf(K + 1)")
    assert [each.integer() for each in code.calls("f")[0].arguments[0].choices()] == [2, 3]
    assert str(code.conditions) == "_A"


def test_headers_are_read_as_the_compiler_reads_them(tmp_path):
    (tmp_path / "guarded.h").write_text('#ifndef _G\n#define _G\n#include "once.h"\nguarded\n#endif\n')
    (tmp_path / "once.h").write_text('#pragma once\n#include "guarded.h"\nonce\n')
    (tmp_path / "list.h").write_text("X(1)\n")
    text = '#include "guarded.h"\n#include "once.h"\n#define H <list.h>\n#include H\n#define X(a) a\n#include H\n'
    text += '/*\n#include "list.h"\n*/\n'
    assert read(tmp_path, text, includes=["."]).texts == compiled(tmp_path, text, "-I.")


def test_a_macro_that_grows_without_bound_is_located(tmp_path, monkeypatch):
    monkeypatch.setattr("opreg.files.cpp.macros.MAX_TOKENS", 1000)
    with pytest.raises(UserError, match=r"a\.cpp:2:\d+: the macro D expands too far"):
        read(tmp_path, "#define D(x) x x\n" + "D(" * 40 + "1" + ")" * 40)


def test_a_place_counts_the_lines_that_were_joined():
    assert CppCode.of("a \\\n\\\n  b", "f.h").tokens[1].location == Location("f.h", 3, 3)


def test_brackets_tell_templates_from_comparisons():
    arguments = CppCode.of('f(A<B<1, 2>>, "),", {3, 4}, x < y, z)').calls("f")[0].arguments
    assert list(map(str, arguments)) == ["A<B<1, 2>>", '"),"', "{3, 4}", "x < y", "z"]


PIECES = [*"(){}<>,;#\n\\'\"/* ", "##", "R", "\n#if ", "\n#else", "\n#endif", "\n#define ", "\n#include "]


@seed(0)
@given(st.lists(st.sampled_from([*PIECES, "k", "_A", "defined ", " __global__ ", " __mix__"]), max_size=30))
def test_any_text_can_be_read(tmp_path_factory, pieces):
    text = "".join(pieces)
    assert all(text[slice(*token.span)] for token in Source(text).tokens())
    for code in (read(tmp_path_factory.getbasetemp(), text), CppCode.of(text)):
        assert all(each.name.text in code for each in CppKernels(code).functions)
