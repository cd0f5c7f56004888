"""What can go wrong in a call that was right in itself."""


class UnavailableError(RuntimeError):
    """Nothing on this machine can run the call. A check is then skipped, with this reason."""


class LaunchError(RuntimeError):
    """The kernel, or the runtime under it, failed. The text says how, and needs no traceback."""
