"""The names of the native torch binding's libraries, and the switch that turns it off."""

from __future__ import annotations

import importlib.metadata
import os

KERNEL = "libopreg_torch.so"
SWITCH = "OPREG_PYTHON_BINDING"


def queue_name() -> str:
    """The library that joins torch_npu's task queue fits only the installed releases. "" without torch_npu."""
    try:
        versions = [importlib.metadata.version(each).partition("+")[0] for each in ("torch", "torch_npu")]
    except importlib.metadata.PackageNotFoundError:
        return ""
    return f"libopreg_npu_queue-{'-'.join(versions)}.so"


def is_wanted() -> bool:
    return os.environ.get(SWITCH, "") in ("", "0")
