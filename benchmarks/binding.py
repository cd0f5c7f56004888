"""What a call from torch costs, beside torch's own operators on the same tensors, in one run on the host model.

    python benchmarks/binding.py

Empty tensors launch no kernel, so their time is the binding's alone. Each figure is the least CPU time of several
rounds, and the contenders take turns.
"""

import os
import tempfile
import time
import timeit
from collections.abc import Callable, Mapping
from pathlib import Path

import torch

import opreg

FILES = {
    "add": "backend: ascendc\nformula: z = x + y\ndtypes: float32\n",
    "index_select": "backend: ascendc\nkind: index_select\ndtypes: float32\n",
}
ROUNDS = 15
COLUMNS = 1024


def microseconds(calls: Mapping[str, Callable[[], object]], repeats: int) -> dict[str, float]:
    best = dict.fromkeys(calls, float("inf"))
    for _ in range(ROUNDS):
        for name, call in calls.items():
            call()
            seconds = timeit.timeit(call, timer=time.process_time, number=repeats)
            best[name] = min(best[name], seconds / repeats * 1e6)
    return best


def show(title: str, times: Mapping[str, float]) -> None:
    """The first is the peer."""
    print(title)
    for name, each in times.items():
        print(f"  {name:<28} {each:9.2f} us {each / next(iter(times.values())):7.2f}x")


def main(project: Path) -> None:
    (project / "registry").mkdir()
    for name, text in FILES.items():
        (project / f"registry/{name}.yaml").write_text(text)
    add, lookup = (opreg.load(name, project=project, target="host") for name in FILES)
    os.environ["OPREG_PYTHON_BINDING"] = "1"
    in_python = opreg.load("add", project=project, target="host", namespace="python")
    if add.binding != "native":
        raise SystemExit("the native binding is not in use")
    x, y, op = torch.empty(0), torch.empty(0), torch.ops.opreg.add.default
    calls = {"torch.add": lambda: torch.add(x, y), "add": lambda: add(x, y), "torch.ops": lambda: op(x, y)}
    show("Empty tensors", microseconds(calls, 2000))
    with torch.inference_mode():
        show("The same, in inference mode", microseconds(calls, 2000))
    calls = {"torch.add": lambda: torch.add(x, y), "add": lambda: in_python(x, y)}
    show("The same, through the Python binding", microseconds(calls, 100))
    index = torch.tensor([7])
    tables = {f"{rows:,} rows": torch.ones(rows, COLUMNS) for rows in (16, 4096, 151_936)}
    calls = {name: lambda table=table: lookup(table, 0, index) for name, table in tables.items()}
    show(f"One row of {COLUMNS} floats, from a table of", microseconds(calls, 10))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
