import pytest
from checks.bench import run

PROFILES = """
formula: y = x
dtypes: [float32]
profiles: {tuned: {}, plain: {}}
baseline: plain
cases: [{n: 100}]
"""


def counts(call):
    read = 400 if call.variant.profile.name == "tuned" else 1200
    return {"bytes": {"GM->UB": read, "UB->GM": 400, "UB->UB": 9999}}


def test_global_bytes_are_set_against_the_least_possible_and_the_baseline():
    [row] = run(PROFILES, lambda x: x, "perf", counts=counts)
    assert row["summary"].startswith("800 global bytes, 1.000 x the least possible")
    assert row["summary"].endswith("0.500 x the global bytes of plain")
    assert row["metrics"]["baseline"]["ratio_to_least"] == 2
    [own] = run(PROFILES, lambda x: x, "perf", counts=counts, variant=1)
    assert "baseline" not in own["metrics"]


def test_a_wrong_baseline_fails_the_check():
    [row] = run(PROFILES, lambda x, call: x + (call.variant.profile.name == "plain"), "perf", counts=counts)
    assert row["status"] == "failed"
    assert "the baseline plain is wrong" in row["message"]


def test_a_baseline_that_refuses_the_case_is_left_out_with_the_reason():
    def refusal(call):
        return "too long" if call.variant.profile.name == "plain" else None

    [row] = run(PROFILES, lambda x: x, "perf", counts=counts, refusal=refusal)
    assert row["summary"].endswith("no baseline: too long")


def test_a_wrong_kernel_gets_no_figure():
    [row] = run(PROFILES, lambda x: -x, "perf", counts=counts)
    assert row["status"] == "failed"
    assert "summary" not in row


def test_a_launcher_that_counts_nothing_gives_no_time_instead():
    [row] = run(PROFILES, lambda x: x, "perf")
    assert row["status"] == "skipped"
    assert "neither counts nor times" in row["message"]


@pytest.mark.parametrize(
    ("cores", "pipes", "words"),
    [
        ([8], {"V": 8}, "1 of 40 cores, balance 2%"),
        ([8] * 20 + [4] * 20, {"V": 240}, "40 of 40 cores, balance 75%"),
        ([8] * 20, {"M": 160}, "20 of 20 cores, balance 100%"),
        ([8] * 30, {"M": 80, "V": 160}, "30 of 60 cores, balance 50%"),
    ],
)
def test_balance_is_over_the_cores_of_the_chip(cores, pipes, words):
    [row] = run(PROFILES, lambda x: x, "perf", counts=lambda call: {"cores": cores, "pipes": pipes})
    assert words in row["summary"]
