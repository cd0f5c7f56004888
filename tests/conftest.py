import os

import pytest
from hypothesis import HealthCheck, settings

pytest_plugins = ["opreg.testing"]

# The tests start thousands of Python processes. None should compile opreg again, or start threads that only spin.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


def forbid_skip(report):
    """With FORBID_SKIPS=1, as in CI, a test that lacks a compiler or a package fails."""
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("FORBID_SKIPS") == "1":
        report.outcome = "failed"
        report.longrepr = f"{report.longrepr[-1]}, and FORBID_SKIPS is set"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return forbid_skip((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return forbid_skip((yield))
