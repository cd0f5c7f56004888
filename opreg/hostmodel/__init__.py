"""The host model: the Ascend C and ACL interfaces in C++, and the driver that compiles programs against them."""

from pathlib import Path

FOLDER = Path(__file__).resolve().parent
MODEL_INCLUDE = FOLDER / "include"
# Kernels pun types freely, and a fused multiply-add would make results depend on the host.
COMMON_FLAGS = ("-std=c++17", "-fPIC", "-pthread", "-ffp-contract=off", "-fno-strict-aliasing")
COVERAGE_NOTES = ("1.gcno", "2.gcno")  # of the passes for AscendC::AIC and AscendC::AIV


class DriverError(Exception):
    """A command line or a source that the driver cannot take. Its text is the whole message."""
