"""Times a variant on an NPU."""

from opreg.checks.perf_device.timing import measure

__all__ = ["measure"]
