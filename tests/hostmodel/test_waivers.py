import re
from pathlib import Path

import numpy as np
import pytest
from hostmodel.test_faults import FAULTS, X, Y

from opreg.registry.schema import compose

RULES = compose({})["properties"]["waive"]["items"]["properties"]["rule"]["enum"]
SHORT = X[:64]


@pytest.fixture
def waiving(kernels):
    def built(waivers, name="warnings.asc"):
        library = kernels(name)
        library.warnings()
        library.acl.opregHostWaive(waivers.encode())
        return library

    yield built
    kernels("warnings.asc").acl.opregHostWaive(None)


def test_a_registry_file_can_name_every_rule_of_the_model(waiving):
    fault, _ = waiving("nonsense").attempt("overrun", SHORT, SHORT)
    assert 'unknown rule "nonsense"' in fault
    assert fault.partition("choose from: ")[2].split(", ") == RULES


@pytest.mark.parametrize("name", FAULTS)
def test_a_waived_fault_is_a_warning_or_says_that_it_cannot_be(waiving, name):
    place, words = FAULTS[name]
    built = waiving(",".join(RULES), "faults.asc")
    fault, _ = built.attempt(name, X, Y, 1)
    [text] = [each for each in (*built.warnings(), fault or "") if place in each][:1]
    assert words in text
    if re.search(r"\[(hazard|race|unwritten)\]", place):
        assert fault is None
    assert text.endswith((" (waived)", "no waiver applies, as the model cannot go on from here"))
    np.testing.assert_array_equal(built.run(name, X, Y), X)


def test_an_overrun_of_global_memory_lands_in_room_of_its_own(waiving):
    built = waiving("bounds")
    np.testing.assert_array_equal(built.run("overrun", SHORT, 0 * SHORT, 4000), SHORT)
    assert [re.search(r"\[bounds\] DataCopy: (\w+)", each)[1] for each in built.warnings()] == [
        "reads",
        "writes",
    ]


@pytest.mark.parametrize("index", [-1, 64, 200_000])
def test_a_result_that_depends_on_a_waived_read_is_nan(waiving, index):
    assert np.isnan(waiving("bounds").run("reads_past_x", SHORT, SHORT, index)[0])


@pytest.mark.parametrize(("name", "beyond"), [("reads_past_x", 2**40), ("writes_past_ub", 8)])
def test_no_waiver_lets_a_kernel_out_of_the_models_memory(waiving, name, beyond):
    fault, _ = waiving("bounds,capacity").attempt(name, SHORT, SHORT, beyond)
    assert "no waiver applies" in fault


def test_a_waiver_covers_only_its_rule_file_and_line(waiving):
    lines = (Path(__file__).parent / "kernels/warnings.asc").read_text().splitlines()
    line = next(number for number, text in enumerate(lines, 1) if "xAddress + 4 * option" in text)
    covering = ["bounds@warnings.asc", f"race, bounds@kernels/warnings.asc:{line}"]
    others = ["", "race", "bounds@arnings.asc", f"bounds@warnings.asc:{line + 1}"]
    passed = [w for w in covering + others if not waiving(w).attempt("reads_past_x", SHORT, SHORT, 64)[0]]
    assert passed == covering
