"""What kernels whose cores work together need of a release's launch."""

from __future__ import annotations

from opreg.backend import release_of
from opreg.errors import UnsupportedError
from opreg.hookspecs import Context


def require_launch_stub(context: Context) -> None:
    """Raises UnsupportedError for a release that has none."""
    release = release_of(context.toolchain)
    if release and not release.launch_stub:
        raise UnsupportedError(
            f"its cube and vector cores work together, which needs a newer CANN than {release.name}: "
            "that release's launch sets up neither their flags nor the system workspace"
        )


def cores_may_meet(context: Context) -> bool:
    """Whether cores may wait for each other. Unless they start together, two streams could each hold some for ever."""
    release = release_of(context.toolchain)
    return release is None or release.batch_mode
