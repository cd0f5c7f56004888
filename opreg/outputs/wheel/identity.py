"""What a set of shipped operators is called."""

from __future__ import annotations

import keyword
import re
import sys
from typing import NamedTuple

from packaging.version import InvalidVersion, Version

from opreg.errors import UserError
from opreg.settings import Settings, is_namespace

_DEFAULT_VERSION = "0.1.0"
_NEEDED_PACKAGES = ("opreg", "opreg_plugins", "numpy", "ml_dtypes", "torch", "torch_npu")


class Identity(NamedTuple):
    package: str  # to import, such as my_stack._ops
    name: str  # for pip and CMake, such as my_stack_ops
    version: str
    namespace: str  # in torch.ops

    @property
    def folder(self) -> str:
        return self.package.replace(".", "/")


def read_identity(settings: Settings) -> Identity:
    """Raises UserError."""
    folder = re.sub(r"[^a-z0-9]+", "_", settings.root.name.lower()).lstrip("_0123456789").rstrip("_")
    package = re.sub(r"[-_]+", "_", settings.wheel_name.lower()) or f"{folder or 'ascend'}_ops"
    parts = package.split(".")
    taken = parts[0] in sys.stdlib_module_names or parts[0] in _NEEDED_PACKAGES
    legal = all(re.fullmatch(r"_?[a-z]([a-z0-9_]*[a-z0-9])?", p) and not keyword.iskeyword(p) for p in parts)
    if taken or not legal or package.startswith("_"):
        remedy = "it is the name to import, so choose a free one of letters, digits and _, such as my_ops"
        raise UserError(f'wheel_name cannot be "{settings.wheel_name}"', remedy=remedy)
    try:
        version = str(Version(settings.wheel_version or _DEFAULT_VERSION))
    except InvalidVersion:
        message = f'wheel_version cannot be "{settings.wheel_version}"'
        raise UserError(message, remedy="write a Python package's version, such as 1.2.0") from None
    name = re.sub(r"[._]+", "_", package)
    return Identity(
        package, name, version, settings.namespace or (name if is_namespace(name) else f"{name}_ops")
    )
