"""Checks with a Python function in the place of the kernel, so that each slip is one line and needs no build."""

from pathlib import Path

import numpy as np
import yaml

from opreg.checks.case_selection import Selection
from opreg.checks.runner import Runner
from opreg.checks.subject import Subject
from opreg.document import Document
from opreg.formula import formula_defaults
from opreg.hardware import DEFAULT_SOCS
from opreg.model import Defaults
from opreg.plan import Harness
from opreg.registry.parse import parse_operator, with_defaults
from opreg.runtime.launcher import Launcher
from opreg.runtime.manifest import Manifest
from opreg.values.arrays import store

SOC = DEFAULT_SOCS[0]
FACTS = {"tile_length": 256, "cores": 4}


class FunctionLauncher(Launcher):
    """The kernel gets floats as float32, and returns its outputs or writes them into `out`."""

    def evidence(self):
        return "interpreted"

    def refusal(self, call):
        return self.manifest.harness.options.get("refusal", lambda call: None)(call)

    def counts(self):
        return self.manifest.harness.options.get("counts", lambda call: None)(self.call)

    def take_warnings(self):
        return self.manifest.harness.options.get("warnings", lambda call: ())(getattr(self, "call", None))

    def loops(self):
        return self.manifest.harness.options.get("loops", lambda call: None)(self.call)

    def run(self, call, inputs, outputs):
        self.call = call
        kernel = self.manifest.harness.options["kernel"]
        arrays = [a if a is None or a.dtype.kind in "iub" else a.astype(np.float32) for a in inputs.values()]
        extras = {k: v for k, v in {"out": outputs, "call": call}.items() if k in kernel.__code__.co_varnames}
        with np.errstate(all="ignore"):
            results = kernel(*arrays, **call.attrs, **extras)
        if results is not None:
            for name, values in zip(
                outputs, results if isinstance(results, tuple) else [results], strict=True
            ):
                outputs[name][...] = store(values, call.variant.dtypes[name])


def operator(text, cube=False):
    document = Document("registry/op.yaml", {"backend": "test", **yaml.safe_load(text)})
    defaults = formula_defaults(document) if "formula" in document.data else Defaults(cube=cube)
    return parse_operator("op", with_defaults(document, defaults), defaults)


def subject(text, variant=0, root=Path(), facts=FACTS, cube=False, seed=0, harness=None, **options):
    parsed = operator(text, cube)
    harness = Harness(launcher=f"{__name__}:FunctionLauncher", options=options, **(harness or {}))
    all_facts = {each.name: facts for each in parsed.variants}
    manifest = Manifest(parsed, "host", None, SOC, "build", None, "", {}, all_facts, harness, root=root)
    return Subject(manifest, parsed.variants[variant], seed)


def cases(text, check="precision", wanted="", ranks=(), refusal=lambda case, variant: None, **keys):
    return Selection(subject(text, **keys), refusal, ranks).cases(check, wanted)


def run(text, kernel, check="precision", case="", timeout=60, **keys):
    return Runner(subject(text, kernel=kernel, **keys), check, timeout, case, repeat="target=host").run()


def statuses(rows):
    return {row["status"] for row in rows}


def failures(rows):
    return {row["case"]: row["message"] for row in rows if row["status"] == "failed"}


def write(root, name, content):
    path = root / "operators/op" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
