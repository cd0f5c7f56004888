"""Undocumented constants, macros and helpers, and a DeQue too many."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from opreg.files.cpp.lexer import Source
from opreg.hostmodel import MODEL_INCLUDE
from opreg.hostmodel.optional_parts import unused_parts

X = np.arange(1, 9, dtype=np.float32)
NOTHING = np.zeros(8, np.float32)


def has_constants(text, options=()):
    return "OPREG_WITHOUT_CONSTANTS" not in unused_parts([Source(text, "a.asc")], options)


@pytest.fixture
def library(kernels):
    built = kernels("small_names.asc", "-Wall", "-Wextra", "-Werror", "-DKEEP_FP16_")
    yield built
    built.acl.opregHostWaive(None)
    built.warnings()


def test_macros_and_helpers(library):
    assert list(library.run("Names", X, NOTHING, 7)[:3]) == [7, 1, 0]


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("n = NUM_EIGHT;", [], False),
        ("n = EIGHT;", [], True),
        ("if (EIGHT == n) {}", [], True),
        ("constexpr int EIGHT = 8; n = EIGHT;", [], False),
        ("#define EIGHT 8\nn = EIGHT;", [], False),
        ("n = EIGHT;", ["-DEIGHT=8"], False),
        ("constexpr int CACHE_LINE_SIZE = AscendC::CACHE_LINE_SIZE;", [], True),
    ],
)
def test_a_unit_gets_the_constants_if_it_lacks_one(text, options, expected):
    assert has_constants(text, options) == expected


def test_the_models_own_declarations_do_not_count():
    header = MODEL_INCLUDE / "parts/constants.h"
    sources = [Source("n = EIGHT;", "a.asc"), Source(header.read_text(), str(header))]
    assert "OPREG_WITHOUT_CONSTANTS" not in unused_parts(sources, [])


def test_generated_kernels_need_none():
    headers = Path(__file__).parents[2].glob("plugins/ascendc/*/include/**/*.h")
    assert [path.name for path in headers if has_constants(path.read_text())] == []


def test_deque_of_an_empty_queue_is_a_fault(library):
    fault, _ = library.attempt("Twice", X, NOTHING, 1)
    assert "[usage] DeQue: the queue is empty, so a device returns the last queued tensor again" in fault


def test_once_waived_it_returns_the_last_tensor_at_depth_one_only(library):
    library.acl.opregHostWaive(b"usage")
    assert_array_equal(library.run("Twice", X, NOTHING, 1), X)
    assert "the queue is empty" in library.warnings()[0]
    assert "no waiver applies" in library.attempt("Twice", X, NOTHING, 2)[0]
