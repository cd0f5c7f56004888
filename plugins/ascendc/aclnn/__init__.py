"""`kind: aclnn`: one of CANN's own operators, called through its two phases."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from opreg.backend import CppCode, CppReader, check_expression, cpp_expression, cpp_name, operator_flags
from opreg.document import Document, KeyPath
from opreg.errors import Problem, UnsupportedError, UserError, raise_errors, suggest
from opreg.expressions import Expression
from opreg.hookspecs import Context
from opreg.model import Operator, Variant
from opreg.plan import Flags, Harness, Unit

_HERE = Path(__file__).parent
_PROJECT_LIBRARIES = ("opapi_transformer", "opapi_cv", "opapi_nn", "opapi_math")
_NO_CANN = "CANN's built-in operators are not part of the host model; it runs with target=npu"


def defaults(document: Document) -> None:
    """The file states its own tensors, or its formula implies them."""


def validate(operator: Operator, context: Context) -> Iterator[Problem]:
    try:
        _header(operator, _name(operator), len(_arguments(operator)), context)
    except UserError as error:
        yield from error.problems
    except UnsupportedError:
        pass


def units(operator: Operator, variant: Variant, context: Context) -> list[Unit]:
    name, arguments = _name(operator), _arguments(operator)
    header = _header(operator, name, len(arguments), context)
    flags = Flags(includes=(str(_HERE / "include"),))
    flags += (
        Flags(libraries=_libraries(context)) if header else Flags(includes=(str(_HERE / "host_include"),))
    )
    values = {"name": name, "arguments": arguments, "header": header}
    facts = {"calls": [f"{name}GetWorkspaceSize", name], "workspace_bytes": f"as {name}GetWorkspaceSize says"}
    return [
        Unit(f"{operator.name}_aclnn.h", _HERE / "templates/declarations.h.j2", values),
        Unit(f"{variant.name}_call.cpp", _HERE / "templates/call.cpp.j2", values, "host", flags, facts),
    ]


def _libraries(context: Context) -> tuple[str, ...]:
    """libopapi is to give way to a library for each operator project, and the two forms may not be mixed.

    ops-math's docs/zh/op_api_list.md says so.
    """
    folder = f"{context.toolchain.roots['cann']}/lib64"
    if context.exists(f"{folder}/libopapi.so"):
        return ("opapi", "nnopbase")
    split = [name for name in _PROJECT_LIBRARIES if context.exists(f"{folder}/lib{name}.so")]
    return (*(split or ["opapi"]), "nnopbase")


def checks(operator: Operator, context: Context) -> Harness | None:
    target = context.toolchain.target
    if target == "cann-cpu":
        return Harness(skip="CANN's CPU mode does not run its built-in operators")
    return Harness(skip=_NO_CANN) if target == "host" else None


def _name(operator: Operator) -> str:
    document = operator.document
    name = document.data.get("aclnn", {}).get("name")
    if name is None:
        raise UserError(
            "the operator names no CANN function", document.locate("kind"), "add `aclnn: {name: aclnnAdd}`"
        )
    if not re.fullmatch(r"aclnn\w+", name, re.A) or name.endswith("GetWorkspaceSize"):
        words = re.findall(r"[A-Za-z0-9]+", name.removeprefix("aclnn").removesuffix("GetWorkspaceSize"))
        meant = "aclnn" + "".join(word[0].upper() + word[1:] for word in words)
        raise UserError(
            f'"{name}" is not an ACLNN operator', document.locate("aclnn", "name"), f'did you mean "{meant}"?'
        )
    return str(name)


def _arguments(operator: Operator) -> list[str]:
    """Each as C++. By default they are the inputs, the attrs and the outputs, which is ACLNN's usual order."""
    outputs = operator.tensors[len(operator.inputs) :]
    default = [each.name for group in (operator.inputs, operator.attrs, outputs) for each in group]
    items = operator.document.data.get("aclnn", {}).get("args", default)
    spelt: list[str] = []
    problems: list[Problem] = []
    for index, item in enumerate(items):
        try:
            spelt.append(_argument(operator, item, ("aclnn", "args", index)))
        except UserError as error:
            problems += error.problems
    passed = [each for item in items for each in (item if isinstance(item, list) else [item])]
    remedy = "add it to `args`, at its place in the function's parameters"
    problems += [
        operator.document.problem(("aclnn", "args"), f'the output "{tensor.name}" is not passed', remedy)
        for tensor in operator.outputs
        if tensor.name not in passed
    ]
    raise_errors(problems)
    return spelt


def _argument(operator: Operator, item: Any, path: KeyPath) -> str:
    tensors = [tensor.name for tensor in operator.tensors]
    if isinstance(item, Mapping):
        if item["dtype"] not in tensors:
            location = operator.document.locate(*path, "dtype")
            raise UserError(f'unknown tensor "{item["dtype"]}"', location, suggest(item["dtype"], tensors))
        return f"opreg::AclType(args.{cpp_name(item['dtype'])}.dtype)"
    if isinstance(item, list):
        if item and all(each in tensors for each in item):
            return f"call.Tensors({{{', '.join(f'args.{cpp_name(each)}' for each in item)}}})"
        numbers = (_expression(operator, each, (*path, index)) for index, each in enumerate(item))
        return f"call.Numbers({', '.join(numbers)})"
    if item in tensors:
        return f"call.Tensor(args.{cpp_name(item)})"
    return "nullptr" if item == "nullptr" else f"call.Value({_expression(operator, item, path)})"


def _expression(operator: Operator, source: Any, path: KeyPath) -> str:
    expression = Expression.parse(source, operator.document.locate(*path))
    raise_errors(check_expression(operator, expression, path))
    return cpp_expression(expression)


def _header(operator: Operator, name: str, count: int, context: Context) -> str | None:
    """The header that declares the function, or None on the host. Headers are not named after their functions."""
    toolkit = context.toolchain.roots.get("cann")
    if toolkit is None:
        return None
    built_in = Path(toolkit, "include/aclnnop")
    folders = [*(context.root / each for each in operator_flags(operator, context).includes), built_in]
    guess = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower()
    headers = [path for folder in folders for path in sorted(folder.glob("aclnn_*.h"))]
    known: list[str] = []
    for path in sorted(headers, key=lambda each: not guess.startswith(each.stem)):
        source = CppReader(context.root).source(str(path))
        code = CppCode.of(source.text if source else "")
        for call in code.calls(*(word for word in code.words if word.endswith("GetWorkspaceSize"))):
            known.append(call.name.removesuffix("GetWorkspaceSize"))
            if known[-1] != name:
                continue
            parameters = [str(each) for each in call.arguments[:-2]]
            if len(parameters) != count:
                message = f"{name} takes {len(parameters)} arguments, but is given {count}"
                remedy = f"list in `args` one for each of: {', '.join(parameters)}"
                raise UserError(message, operator.document.locate("aclnn", "args"), remedy)
            return f"aclnnop/{path.name}" if path.parent == built_in else path.name
    if not built_in.is_dir():
        raise UnsupportedError(f"{built_in} is missing: it comes with CANN's operator package for this SoC")
    raise UserError(f"CANN has no {name}", operator.document.locate("aclnn", "name"), suggest(name, known))
