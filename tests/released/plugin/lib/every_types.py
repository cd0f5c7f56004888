"""The public types, made by position and by name, and read as the hooks of registry/scale.yaml receive them."""

import dataclasses
from pathlib import Path

from opreg.document import Document, Place
from opreg.errors import Location, Problem, UnsupportedError, UserError
from opreg.expressions import Expression
from opreg.hardware import DType, Soc
from opreg.hookspecs import Context
from opreg.model import Attr, Defaults, Operator, Profile, Shape, Tensor, Variant
from opreg.plan import Check, Flags, Harness, Plan, Step, Unit
from opreg.settings import Settings


def expect(found, /, **fields):
    for name, value in fields.items():
        assert getattr(found, name) == value, f"{type(found).__name__}.{name} is {getattr(found, name)!r}"


def make(cls, /, **fields):
    """`fields` are in the released order."""
    made = cls(*fields.values())
    for each in (made, cls(**fields)):
        expect(each, **fields)
    if dataclasses.is_dataclass(made):
        expect(dataclasses.replace(made), **fields)
    return made


def exercise(operator, context):
    read_operator(operator, context)
    read_document(operator.document)
    read_context(context)
    make_errors()
    make_plan(make_operator(operator), context)


def read_operator(operator, context):
    expect(operator, name="scale", backend="every", kind="scale", folder="operators/scale", dimensions=("n",))
    expect(operator, in_place=frozenset(), shape_rule=None, archs=(2201, 3510), cube=False)
    assert [tensor.name for tensor in operator.tensors] == ["x", "y"]
    x = operator.inputs[0]
    expect(x, broadcast=False, optional=False, default=None)
    assert [end.evaluate({}) for end in x.domain] == [-2, 2]
    assert (str(x.shape), x.shape.batch, x.shape.dims[0].is_name) == ("[n]", False, True)
    expect(operator.attrs[0], name="new", type="int", default=3, values=(3, 4))
    assert operator.reason_for(operator.require[0]) == "every holds no more"
    assert operator.cores(context.soc) == operator.built_in_values(context.soc)["cores"] == 40

    short = operator.variants[0]
    expect(short, name="scale_float32_short", dtype=short.dtypes["y"])
    assert short.allows(context.soc) and short.order < operator.variants[1].order
    expect(short.profile, name="short", socs=("Ascend910B",), options={"chunk": 4})
    assert isinstance(short.dtype, DType)
    expect(short.dtype, name="float32", size=4, kind="float", cpp="float", numpy="float32")
    assert "fp32" in short.dtype.aliases

    when = short.profile.when
    assert isinstance(when, Expression) and str(when) == when.text == "numel(x) + n <= 8"
    expect(when, names=("n",), tensors=("x",), is_name=False)
    assert when.evaluate({"n": 4, "numel(x)": 4}) and not when.evaluate({"n": 5, "numel(x)": 5})
    assert "my_n" in when.to_cpp(lambda name: f"my_{name}")


def read_document(document):
    assert document.file == "registry/scale.yaml"
    data = document.data
    assert (data["backend"], data["factor"], list(data["sums"])) == ("every", 3, ["float16"])
    assert (list(data["inputs"]["x"]["shape"]), data["profiles"]["short"]["chunk"]) == (["n"], 4)
    assert document.has("factor") and document.has("inputs", "x") and not document.has("outputs")
    assert document.locate("factor") == (document.file, 3, 9)
    assert document.locate("factor", key=True) == (document.file, 3, 1)
    assert document.locate_text("kind", line=1, offset=2) == (document.file, 2, 9)
    assert document.locate("require") == document.locate("kind")
    problem = document.problem(("factor",), "what", "how", warning=True)
    expect(problem, message="what", location=document.locate("factor"), remedy="how", warning=True)


def read_context(context):
    assert (
        isinstance(context, Context)
        and isinstance(context.soc, Soc)
        and isinstance(context.settings, Settings)
    )
    expect(context.soc, name="Ascend910B3", arch=2201, cube_cores=20, vector_cores=40, bfloat16=True)
    expect(context.soc, ub_bytes=192 << 10, l1_bytes=512 << 10, l0a_bytes=64 << 10, l0b_bytes=64 << 10)
    expect(context.soc, l0c_bytes=128 << 10, bias_bytes=1 << 10, l2_bytes=192 << 20)
    assert context.soc.matches("Ascend910B") and not context.soc.matches("Ascend950")
    assert context.root == context.settings.root and (context.root / "SConstruct").is_file()
    assert context.exists("SConstruct") and not context.exists("absent") and "absent" in context.probed
    toolchain = context.toolchain
    assert toolchain.reason and context.folder.startswith(f"build/{toolchain.folder}/")
    parts = {"settings": context.settings, "soc": context.soc, "toolchain": toolchain}
    make(Context, root=context.root, folder="build/f", **parts, probed={"p"})
    assert Context(context.root, "build/f", *parts.values()).exists("SConstruct")


def make_errors():
    location = make(Location, file="f", line=2, column=3)
    file, line, column = location
    assert (file, line, column, str(location), Location("f")) == ("f", 2, 3, "f:2:3", ("f", 1, 1))
    problem = make(Problem, message="what", location=location, remedy="how", warning=False)
    assert problem._replace(warning=True).warning and str(problem).startswith("f:2:3")
    expect(Problem("what"), location=None, remedy="", warning=False)
    assert UserError("what", location, "how").problems == UserError.of([problem]).problems == (problem,)
    assert "what" in str(UserError("what")) and str(UnsupportedError("why")) == "why"
    place = make(Place, key=Location("f", 2), value=location, text=Location("f", 2, 4))
    document = make(Document, file="f", data={"k": 1}, places={("k",): place}, implied={("j",): location})
    assert document.locate("k") == document.locate("j") == location and not Document("f", {}).has("k")


def make_operator(given):
    when, dtypes, domain = given.profiles[0].when, given.variants[0].dtypes, given.inputs[0].domain
    shape = make(Shape, batch=True, dims=given.inputs[0].shape.dims)
    rest = {"broadcast": False, "optional": True, "default": 1.5, "tolerance": {"ulp": 2}}
    x = make(Tensor, name="x", shape=shape, dtype="float32", domain=domain, **rest)
    attr = make(Attr, name="k", type="int", default=1, values=(1, 2))
    profile = make(Profile, name="p", when=when, socs=("Ascend910B",), options={"chunk": 1})
    variant = make(Variant, name="v", dtypes=dtypes, profile=profile, order=3, socs=("Ascend9",))
    make(
        Defaults,
        keys={"factor": 1},
        shape_rule="m:f",
        archs=(2201,),
        cube=True,
        places={("k",): Location("f")},
    )
    expect(Tensor("y"), shape=None, dtype=None, optional=False)
    expect(Attr("k", "int"), default=None, values=())
    expect(Variant("v", dtypes, Profile("p")), order=0, socs=())
    expect(Defaults(), keys={}, shape_rule=None, archs=(), cube=False)
    parts = {"inputs": (x,), "outputs": (Tensor("y"),), "attrs": (attr,), "profiles": (profile,)}
    parts |= {"variants": (variant,)}
    expect(Operator("o", given.document, *parts.values()), backend="every", kind="scale", require=())
    rest = {"require": (when,), "shape_rule": "m:f", "archs": (2201,), "cube": True}
    return make(Operator, name="o", document=given.document, **parts, **rest)


def make_plan(operator, context):
    lists = ("defines", "includes", "options", "libraries", "library_dirs", "link_last")
    flags = make(Flags, **{name: (name,) for name in lists}, cores=("cube",), clang=True)
    expect(flags + Flags(("B",)), defines=("defines", "B"), cores=("cube",), clang=True)
    rest = {"flags": flags, "facts": {"cores": 1, "own": [2]}, "template_dirs": (Path("d"),)}
    make(Unit, name="u", template=Path("t"), context={"k": 1}, language="device", **rest)
    expect(Unit("u", Path("t")), context={}, language=None, flags=Flags(), facts={}, template_dirs=())
    rest = {"search": ("s",), "depfile": "d", "environment": {"K": "v"}, "identity": "i", "shared": True}
    step = make(Step, title="t", argv=("a",), inputs=("i",), outputs=("o",), **rest, cost=2.0, resident=0)
    make(Harness, launcher="m:l", reference="m:r", cases="m:c", options={"k": 1}, skip="why")
    expect(Harness(), launcher=None, reference=None, cases=None, options={}, skip=None)
    rest = {"result": "r", "environment": {"K": "v"}, "identity": "i"}
    check = make(Check, kind="smoke", variant="v", argv=("a",), inputs=("i",), **rest)
    parts = {"operator": operator, "soc": context.soc, "variants": operator.variants, "skipped": {"w": "why"}}
    parts |= {"facts": {"v": {"cores": 1}}, "files": {"f": "text"}, "steps": (step,), "support": ()}
    parts |= {"checks": (check,), "folder": "f", "manifest": "f/m", "probed": frozenset("p")}
    make(Plan, **parts, warnings=(Problem("what"),), baseline=None)
