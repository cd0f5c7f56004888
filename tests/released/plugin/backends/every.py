"""A backend with every hook.

| kind     | Computes       | Runs as                                  |
| scale    | y = factor * x | a host unit                              |
| emulated | y = factor * x | a Launcher                               |
| formula  | its formula    | a Launcher, which knows y = x + x alone  |
| matmul   | c = a @ b.T    | a Launcher                               |
"""

import dataclasses
import json
import sys
from pathlib import Path

import every_tools
import every_types

from opreg.errors import Problem, UnsupportedError, UserError
from opreg.formula import formula_defaults
from opreg.hookspecs import hookimpl
from opreg.matmul import HARNESS, signature
from opreg.model import Defaults
from opreg.plan import Flags, Harness, Step, Unit
from opreg.toolchain.fixture import under_fixture

TEMPLATES = Path(__file__).parent.parent / "templates"
COPY = "import shutil, sys; shutil.copy(*sys.argv[1:])"


@hookimpl
def opreg_schema():
    operator = {
        "factor": {"description": "What x is multiplied by.", "type": "number"},
        "label": {"type": "string"},
        "sums": {"type": "array", "items": {"type": "string", "format": "dtype"}},
        "fault": {"enum": ["wrong", "raises", "unavailable", "skip", "unsupported"]},
    }
    return {"operator": operator, "profile": {"chunk": {"type": "integer"}}}


@hookimpl
def opreg_defaults(document):
    kind = document.data.get("kind")
    if kind is None:
        return None
    if kind == "formula":
        return formula_defaults(document)
    if kind == "matmul":
        return signature(document, transpose_a=False, transpose_b=True, bias=False)
    if kind not in ("scale", "emulated"):
        raise UserError(f"every lacks the kind {kind}", document.locate("kind"), "every has scale")
    keys = {
        "inputs": {"x": {"shape": ["n"]}},
        "outputs": {"y": {"shape": ["n"]}},
        "dtypes": ["float32"],
        "factor": 2,
        "label": "",
        "require": ["n <= 4096"],
        "require_reasons": {"n <= 4096": "every holds no more"},
        "dtype_defaults": {"float16": {"y": "float32"}},
        "case_columns": {"size": {"small": {"n": "2"}, "huge": "every has no huge size"}},
    }
    rule = None
    if kind == "emulated":
        keys["outputs"], rule = {"y": {}}, f"{__name__}:shape_rule"
    return Defaults(keys, rule, (2201, 3510), False, {("require",): document.locate("kind")})


def shape_rule(operator, shapes, attrs):
    assert operator.document.data["kind"] == "emulated"
    return {"y": shapes["x"]}


@hookimpl
def opreg_validate(operator, context):
    document = operator.document
    if document.data.get("factor") == 0:
        yield document.problem(("factor",), "every refuses 0", "every takes 1")
    if document.data.get("factor") == 1:
        yield Problem("every finds 1 idle", document.locate("factor"), "", True)
    if operator.name == "scale":
        every_types.exercise(operator, context)


@hookimpl
def opreg_starters():
    return {"scale": TEMPLATES / "starter"}


@hookimpl
def opreg_units(operator, variant, context):
    if operator.document.data.get("fault") == "unsupported":
        raise UnsupportedError("every cannot build this")
    facts = {
        "tile_length": variant.profile.options.get("chunk", 8),
        "cores": 2,
        "tile": [4, 4, 4],
        "limits": ["k <= 64"],
        "own": {"bytes": variant.dtype.size, "arch": context.soc.arch, "seen": seen(context)},
    }
    units = [Unit(f"{variant.name}.txt", TEMPLATES / "note.j2", {"word": "unit"}, None, Flags(), facts)]
    if operator.kind == "scale":
        flags = Flags((f"FACTOR={operator.document.data['factor']}",)) + Flags(libraries=("m",))
        template = TEMPLATES / "scale.cpp.j2"
        units.append(Unit(f"{variant.name}.cpp", template, {}, "host", flags, {}, (TEMPLATES / "parts",)))
    assert units[0].facts == facts
    return units


def seen(context):
    """The settings and the toolchain, in JSON's types."""
    settings, toolchain = context.settings, context.toolchain
    changed = settings._replace(catlass="other", seed=9)
    assert (changed.catlass, changed.seed, changed.apace) == ("other", 9, settings.apace)
    found = {
        "libraries": [settings.catlass, settings.apace, settings.tilelang],
        "target": toolchain.target,
        "release": toolchain.release,
        "fixture": under_fixture(toolchain),
        "marker": context.exists("marker"),
    }
    if found["fixture"]:
        toolkit = toolchain.toolkit
        assert toolkit.root.is_dir() and toolkit.header("acl/acl.h") and toolkit.library("ascendcl")
        assert not toolkit.header("no/such.h")
        found["series"] = toolkit.version.series
    return found


@hookimpl
def opreg_steps(operator, variants, library, context):
    assert (library is None) == (operator.kind != "scale")
    source, output = f"{context.folder}/{variants[0].name}.txt", f"{context.folder}/copied.txt"
    return [Step(f"copy {operator.name}", (sys.executable, "-c", COPY, source, output), (source,), (output,))]


@hookimpl
def opreg_checks(operator, context):
    launcher = "every_checks:Emulator"
    if operator.kind == "matmul":
        return dataclasses.replace(HARNESS, launcher=launcher)
    if operator.kind in (None, "formula"):
        return Harness(launcher)
    if operator.kind == "scale":
        return Harness(reference=f"{__name__}:reference")
    skip = "every skips this" if operator.document.data.get("fault") == "skip" else None
    options = {"data": "every_checks:data", "word": "harness"}
    return Harness(launcher, "every_checks:reference", "every_checks:cases", options, skip)


def reference(operator, dtypes, inputs, attrs):
    assert dtypes["x"].size == 4 and "new" in attrs
    return {"y": operator.document.data["factor"] * inputs["x"]}


@hookimpl
def opreg_design(operator):
    return [Unit(f"{operator.name}.md", TEMPLATES / "design.md.j2", {"word": "design"})]


@hookimpl
def opreg_tilings(operator, context):
    return [{"chunk": 16}, {"chunk": 64}]


@hookimpl
def opreg_toolchain(settings):
    return every_tools.PlainToolchain() if settings.environ.get("EVERY_TOOLS") else None


@hookimpl
def opreg_executor(settings):
    return every_tools.LoggingExecutor(settings) if settings.environ.get("EVERY_TOOLS") else None


@hookimpl
def opreg_add_targets(env, settings):
    def write(target, source, env):
        Path(str(target[0])).write_text(",".join(settings.op))

    env.Alias("smoke", env.Command(str(settings.root / "added.txt"), [], write))


@hookimpl
def opreg_report(results, settings):
    assert all(isinstance(row, dict) for row in results)
    (settings.root / "reported.json").write_text(json.dumps(list(results)))
