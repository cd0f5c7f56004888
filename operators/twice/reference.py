from typing import Any


def twice(x: Any) -> Any:
    return 2 * x
