"""Reads the text of a formula into a graph. The text is never evaluated as Python.

Besides the operators and functions of `opreg.formula.functions`, the graph has these nodes:

    const   a number, a bool or a str       input   a tensor, by name
    name    an attr or a dimension          cast    to the DType in `value`
    slice   of the last axis; `value` holds two bounds, each an Extent or None

`opreg.formula.forms` lists those that say anything of axes. `opreg.formula.shapes` gives them all their meaning.
"""

from __future__ import annotations

import ast
import math
import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any

from opreg.document import Document
from opreg.errors import Location, Problem, UserError, raise_errors, suggest
from opreg.expressions import Expression
from opreg.files.text import lookalike
from opreg.formula.extents import Extent
from opreg.formula.forms import (
    FORMS,
    RECIPES,
    Along,
    Item,
    Mark,
    Ordering,
    Span,
    as_function,
    functions_near,
    parameters_of,
    plain_name,
    usage,
)
from opreg.formula.functions import OPERATORS, REDUCTIONS, SHORTHANDS
from opreg.formula.graph import Graph, Node
from opreg.formula.rules import follow
from opreg.formula.signature import Signature
from opreg.hardware import find_dtype, suggest_dtype

MAX_LENGTH = 20_000
MAX_TERMS = 2_000
MAX_DEPTH = 150

_MODULES = ("np", "numpy", "torch", "math", "F")
_INSTEAD: dict[type, str] = {
    ast.IfExp: "write where(condition, a, b)",
    ast.Attribute: "call functions by their bare names, as exp(x)",
}
_CONSTANTS = {"inf": math.inf, "nan": math.nan, "pi": math.pi, "true": True, "false": False}
_GRAMMAR = (
    "a formula has numbers, names, operators, comparisons, subscripts such as x[..., :d], and function calls"
)
_ASSIGN = "write one assignment on each line, as `y = x + 1`, and start several lines with `formula: |`"


@dataclass(frozen=True)
class Syntax:
    """The inputs in order, the value of each output, and where each node and each name is first written.

    `variables` has the first name that each assigned value is given, and `assignments` the text that last
    assigns each name.
    """

    inputs: tuple[str, ...]
    outputs: Mapping[str, Node]
    places: Mapping[Node, Location]
    names: Mapping[str, Location]
    variables: Mapping[Node, str]
    assignments: Mapping[str, str]


def read_syntax(text: str, signature: Signature, document: Document) -> Syntax:
    """Raises UserError with every mistake in the text, placed in `document`."""
    return _Reader(text, signature, document).read()


class _Reader:
    def __init__(self, text: str, signature: Signature, document: Document) -> None:
        self.document = document
        self.signature = signature
        self.text = text
        self.lines = re.split(r"\r\n?|\n", self.text)
        self.graph = Graph()
        self.places: dict[Node, Location] = {}
        self.problems: list[Problem] = []
        self.inputs = [tensor.name for tensor in signature.inputs]
        self.targets: set[str] = set()
        self.assigned: dict[str, Node] = {}
        self.variables: dict[Node, str] = {}
        self.assignments: dict[str, str] = {}
        self.unread: dict[str, None] = {}

    def read(self) -> Syntax:
        statements = self.parse()
        names = [tree for each in statements for tree in ast.walk(each) if isinstance(tree, ast.Name)]
        self.targets = {name.id for name in names if isinstance(name.ctx, ast.Store)}
        for statement in statements:
            self.assign(statement)
        outputs = [tensor.name for tensor in self.signature.outputs] or list(self.unread)
        for name in outputs:
            if name not in self.targets and name not in self.assigned:
                place = self.document.locate("outputs", name, key=True)
                remedy = suggest(name, self.targets) if self.targets else _ASSIGN
                self.problems.append(Problem(f'the formula never assigns the output "{name}"', place, remedy))
        if not self.inputs and not self.problems:
            message = "the formula reads no tensor"
            self.problems.append(self.document.problem(("formula",), message, "read one, as in `y = x + 1`"))
        raise_errors(self.problems)
        first = {name.id: self.locate(name) for name in sorted(names, key=self.locate, reverse=True)}
        values = {name: self.assigned[name] for name in outputs}
        return Syntax(tuple(self.inputs), values, self.places, first, self.variables, self.assignments)

    def parse(self) -> list[ast.stmt]:
        whole = self.document.locate("formula")
        shorten = "name repeated parts, or split the operator"
        if len(self.text) > MAX_LENGTH:
            raise UserError(f"the formula has more than {MAX_LENGTH:,} characters", whole, shorten)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                module = ast.parse("\n".join(line.lstrip() for line in self.lines))
        except SyntaxError as error:
            raise self.syntax_error(error) from None
        except (ValueError, RecursionError, MemoryError):
            raise UserError("the formula cannot be read", whole, _GRAMMAR) from None
        if not module.body:
            raise UserError("the formula is empty", whole, _ASSIGN)
        layer: list[ast.AST] = [module]
        terms = 0
        for _ in range(MAX_DEPTH):
            layer = [child for tree in layer for child in ast.iter_child_nodes(tree)]
            terms += sum(isinstance(tree, ast.expr) for tree in layer)
        if layer:
            raise UserError(f"the formula nests more than {MAX_DEPTH} deep", whole, "assign parts to names")
        if terms > MAX_TERMS:
            raise UserError(f"the formula has more than {MAX_TERMS:,} terms", whole, shorten)
        return module.body

    def syntax_error(self, error: SyntaxError) -> UserError:
        number = min(error.lineno or 1, len(self.lines))
        line = self.lines[number - 1].lstrip()
        if problem := lookalike(line.partition("#")[0], self.place(number, 0)):
            return UserError.of([problem])
        place = self.place(number, max((error.offset or 1) - 1, 0))
        remedy = _ASSIGN if len(re.findall(r"(?<![<>=!])=(?!=)", line)) > 1 else _GRAMMAR
        return UserError(f"the formula is not plain arithmetic: {error.msg}", place, remedy)

    def place(self, number: int, offset: int) -> Location:
        line = self.lines[number - 1]
        return self.document.locate_text(
            "formula", line=number, offset=offset + len(line) - len(line.lstrip())
        )

    def locate(self, tree: ast.expr | ast.stmt) -> Location:
        # ast counts UTF-8 bytes.
        before = self.lines[tree.lineno - 1].lstrip().encode()[: tree.col_offset]
        return self.place(tree.lineno, len(before.decode(errors="ignore")))

    def make(self, tree: ast.expr | ast.stmt, op: str, *args: Node, value: Any = None) -> Node:
        node = self.graph.node(op, *args, value=value)
        self.places.setdefault(node, self.locate(tree))
        return node

    def refuse(self, tree: ast.expr | ast.stmt, message: str, remedy: str) -> Node:
        """Note a mistake, and give a node with which reading can go on."""
        self.problems.append(Problem(message, self.locate(tree), remedy))
        return self.make(tree, "const", value=0)

    def assign(self, statement: ast.stmt) -> None:
        lines = self.lines[statement.lineno - 1 : statement.end_lineno]
        self.graph.origin = " ".join(line.partition("#")[0].strip() for line in lines)
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)], value=tree):
                self.bind(statement, name, self.value(tree))
            case ast.AugAssign(target=ast.Name(id=name) as target, op=op, value=tree):
                value = self.value(ast.copy_location(ast.BinOp(target, op, tree), statement))
                self.bind(statement, name, value)
            case ast.Assign(
                targets=[ast.Tuple(elts=[ast.Name(id=first), ast.Name(id=second)])],
                value=ast.Call(func=ast.Name(id="topk" | "sort")) as tree,
            ):
                values = self.value(tree)
                order = self.make(tree, "order", *values.args, value=values.value)
                for name, value in ((first, values), (second, order)):
                    if name != "_":
                        self.bind(statement, name, value)
            case ast.Assign(targets=[ast.Subscript(value=ast.Name(id=name)) as target], value=tree):
                self.store(statement, name, target, self.value(tree), adds=False)
            case ast.AugAssign(
                target=ast.Subscript(value=ast.Name(id=name)) as target, op=op, value=tree
            ) if isinstance(op, ast.Add | ast.Sub):
                value = self.value(tree)
                value = self.make(tree, "neg", value) if isinstance(op, ast.Sub) else value
                self.store(statement, name, target, value, adds=True)
            case ast.AugAssign(target=ast.Subscript(value=ast.Name(id=name)) as target, op=op, value=tree):
                value = self.value(ast.copy_location(ast.BinOp(target, op, tree), statement))
                self.store(statement, name, target, value, adds=False)
            case _:
                self.refuse(statement, f'"{_excerpt(statement)}" does not assign to one name', _ASSIGN)

    def store(
        self, statement: ast.stmt, name: str, target: ast.Subscript, value: Node, *, adds: bool
    ) -> None:
        base = self.value(target.value)
        items, indices = self.items(target)
        self.bind(statement, name, self.make(target, "store", base, value, *indices, value=(items, adds)))

    def bind(self, statement: ast.stmt, name: str, value: Node) -> None:
        if name in self.signature.attrs or name in self.signature.dimensions:
            kind = "an attr" if name in self.signature.attrs else "a dimension"
            self.refuse(statement, f'"{name}" is {kind}, and cannot be assigned', "choose another name")
        self.assigned[name] = value
        self.assignments[name] = self.graph.origin
        self.variables.setdefault(value, name)
        self.unread[name] = None

    def value(self, tree: ast.expr) -> Node:
        match tree:
            case ast.Constant(value=int() as number) if abs(number) > 2**63:
                return self.refuse(tree, "an integer beyond 64 bits", "write it as a float, such as 1e20")
            case ast.Constant(value=int() | float() as constant):
                return self.make(tree, "const", value=constant)
            case ast.Name(id=name):
                return self.name(tree, name)
            case ast.UnaryOp(op=ast.UAdd(), operand=operand):
                return self.value(operand)
            case ast.UnaryOp(op=unary, operand=operand) if type(unary) in OPERATORS:
                return self.make(tree, OPERATORS[type(unary)], self.value(operand))
            case ast.BinOp(left=left, op=op, right=right) if type(op) in OPERATORS:
                return self.make(tree, OPERATORS[type(op)], self.value(left), self.value(right))
            case ast.BinOp(left=left, op=ast.MatMult(), right=right):
                return self.product(tree, left, right)
            case ast.BoolOp(op=logic, values=terms):
                return reduce(
                    lambda a, b: self.make(tree, OPERATORS[type(logic)], a, b), map(self.value, terms)
                )
            case ast.Compare(ops=ops) if all(type(op) in OPERATORS for op in ops):
                return self.comparison(tree)
            case ast.Call(func=ast.Name(id=name)):
                return self.call(tree, plain_name(name))
            case ast.Call(func=ast.Attribute(value=owner, attr=name)) if self.is_operand(owner):
                remedy = as_function(plain_name(name), owner, tree)
                return self.refuse(tree, f'"{_excerpt(tree)}" calls a method', remedy)
            case ast.Subscript():
                return self.subscript(tree)
            case ast.Attribute(value=owner, attr="T" | "mT"):
                return self.make(tree, "permute", self.value(owner), value=(Mark.REST, -1, -2))
        culprit = getattr(tree, "op", None) or getattr(tree, "func", tree)
        remedy = _INSTEAD.get(type(culprit), _GRAMMAR)
        return self.refuse(tree, f'"{_excerpt(tree)}" is not plain arithmetic', remedy)

    def product(self, tree: ast.expr, left: ast.expr, right: ast.expr) -> Node:
        if isinstance(left, ast.Attribute) and left.attr in ("T", "mT"):
            return self.make(tree, "matmul", self.value(left.value), self.value(right), value=True)
        return self.make(tree, "matmul", self.value(left), self.value(right))

    def is_operand(self, tree: ast.expr) -> bool:
        """Whether what stands before a dot is a value, and not a module such as np."""
        while isinstance(tree, ast.Attribute):
            tree = tree.value
        if isinstance(tree, ast.Call) and isinstance(tree.func, ast.Name):
            return parameters_of(plain_name(tree.func.id)) is not None
        if isinstance(tree, ast.Name):
            return tree.id not in _MODULES or tree.id in (*self.inputs, *self.assigned)
        return True

    def name(self, tree: ast.expr, name: str) -> Node:
        signature = self.signature
        if name in self.assigned:
            self.unread.pop(name, None)
            return self.assigned[name]
        if name in self.inputs:
            return self.make(tree, "input", value=name)
        if signature.attrs.get(name) in ("str", "ints", "floats"):
            remedy = 'a formula reads int, float and bool attrs, and compares a str, as in mode == "fast"'
            return self.refuse(tree, f'the attr "{name}" is not a number', remedy)
        if name in signature.attrs or name in signature.dimensions:
            return self.make(tree, "name", value=name)
        if name in self.targets:
            remedy = "move its assignment up; to update a tensor in place, list it in `inputs` and `outputs`"
            return self.refuse(tree, f'"{name}" is read before it is assigned', remedy)
        if name in _CONSTANTS:
            return self.make(tree, "const", value=_CONSTANTS[name])
        if not signature.inputs:
            self.inputs.append(name)
            return self.make(tree, "input", value=name)
        known = [*self.inputs, *self.assigned, *signature.attrs, *signature.dimensions]
        remedy = f"{suggest(name, known)}\nor declare it in `inputs` or `attrs`"
        return self.refuse(tree, f'unknown variable "{name}"', remedy)

    def comparison(self, tree: ast.Compare) -> Node:
        trees = [tree.left, *tree.comparators]
        texts = [self.text_value(each) for each in trees]
        if all(texts) and all(isinstance(op, ast.Eq | ast.NotEq) for op in tree.ops):
            sides = [text for text in texts if text]
        else:
            sides = [self.value(each) for each in trees]
        links = [self.make(tree, OPERATORS[type(op)], *sides[i : i + 2]) for i, op in enumerate(tree.ops)]
        return reduce(lambda a, b: self.make(tree, "and", a, b), links)

    def text_value(self, tree: ast.expr) -> Node | None:
        match tree:
            case ast.Constant(value=str() as text):
                return self.make(tree, "const", value=text)
            case ast.Name(id=name) if self.signature.attrs.get(name) == "str":
                return self.make(tree, "name", value=name)
        return None

    def call(self, tree: ast.Call, name: str) -> Node:
        wanted = parameters_of(name)
        if wanted is None:
            remedy = f"write {RECIPES[name]}" if name in RECIPES else functions_near(name)
            self.refuse(tree, f'unknown function "{name}"', remedy)
            return self.make(tree, "concat", *map(self.value, tree.args))
        if name in FORMS:
            given = FORMS[name].bind(tree)
            if given is None:
                return self.refuse(tree, f"{name} does not take these arguments", f"write {usage(name)}")
            return self.form(tree, name, given)
        arguments = tree.args
        if len(arguments) != len(wanted) or tree.keywords:
            remedy = f"write {usage(name)}"
            if name in ("max", "min") and len(arguments) == 1:
                remedy += f", or a{name}(x) to reduce the last axis"
            count = "1 plain argument" if len(wanted) == 1 else f"{len(wanted)} plain arguments"
            return self.refuse(tree, f"{name} takes {count}", remedy)
        if name == "cast":
            spelling = _excerpt(arguments[1]).strip("'")
            if not (dtype := find_dtype(spelling)):
                return self.refuse(arguments[1], f'unknown dtype "{spelling}"', suggest_dtype(spelling))
            return self.make(tree, "cast", self.value(arguments[0]), value=dtype)
        return self.make(tree, name, *map(self.value, arguments))

    def form(self, tree: ast.Call, name: str, given: Mapping[str, ast.expr]) -> Node:
        """A function that says something of axes, with its arguments by name."""
        if name == "arange":
            return self.make(tree, name, value=self.bound(given["n"]))
        if name == "zeros":
            zero = self.make(tree, "const", value=0)
            return self.make(tree, "broadcast", zero, value=self.dims(given["shape"]))
        axis = self.axis(given["axis"]) if "axis" in given and "keepdims" not in FORMS[name].options else -1
        if name == "concat":
            assert isinstance(given["parts"], ast.List)
            return self.make(tree, name, *map(self.value, given["parts"].elts), value=_unless_last((axis,)))
        x = self.value(given["x"])
        match name:
            case "reshape" | "broadcast_to":
                return self.make(tree, name.removesuffix("_to"), x, value=self.dims(given["shape"]))
            case "permute":
                return self.make(tree, name, x, value=self.axes(given["axes"]))
            case "take_along_axis":
                return self.make(tree, name, x, self.value(given["indices"]), value=axis)
            case "scatter_add":
                return self.make(
                    tree, name, x, *(self.value(given[n]) for n in ("values", "indices")), value=axis
                )
            case "topk":
                ordering = Ordering(
                    axis, self.bound(given["k"]), self.flag(given.get("largest"), default=True)
                )
                return self.make(tree, "sorted", x, value=ordering)
            case "sort":
                return self.make(
                    tree, "sorted", x, value=Ordering(axis, None, self.flag(given.get("descending")))
                )
        if "keepdims" not in FORMS[name].options:
            return self.along(tree, name, x, _unless_last((axis,)))
        axes = self.axes(given["axis"]) if "axis" in given else (-1,)
        if self.flag(given.get("keepdims"), default="axis" not in given):
            return self.along(tree, name, x, _unless_last(axes))
        return self.make(tree, "squeeze", self.along(tree, name, x, axes), x, value=axes)

    def along(self, tree: ast.Call, name: str, x: Node, axes: Along | None) -> Node:
        """A function along some axes, which it keeps."""

        def step(op: str, *operands: Node | float) -> Node:
            args = [
                each if isinstance(each, Node) else self.make(tree, "const", value=each) for each in operands
            ]
            return self.make(tree, op, *args, value=axes if op in REDUCTIONS else None)

        if name in SHORTHANDS:
            node: Node = follow(SHORTHANDS[name].rule, {"x": x}, step)
            return node
        return self.make(tree, name, x, value=axes)

    def flag(self, tree: ast.expr | None, *, default: bool = False) -> bool:
        if tree is None:
            return default
        if ast.unparse(tree).lower() not in ("true", "false"):
            remedy = "write True or False; to choose by an attr, write both calls in a where()"
            self.refuse(tree, f'"{_excerpt(tree)}" is not True or False', remedy)
        return ast.unparse(tree).lower() == "true"

    def axis(self, tree: ast.expr) -> int:
        number = _whole_number(tree)
        if number is None:
            remedy = "write one, such as 0 or -1; to choose by an attr, write both calls in a where()"
            self.refuse(tree, f'the axis "{_excerpt(tree)}" is not a whole number', remedy)
        return number or 0

    def axes(self, tree: ast.expr) -> Along:
        if isinstance(tree, ast.Constant) and tree.value is None:
            return (Mark.ALL,)
        trees = tree.elts if isinstance(tree, ast.List | ast.Tuple) else [tree]
        return tuple(Mark.REST if _is_dots(each) else self.axis(each) for each in trees)

    def dims(self, tree: ast.expr) -> tuple[Extent | Mark | None, ...]:
        trees = tree.elts if isinstance(tree, ast.List | ast.Tuple) else [tree]
        return tuple(Mark.REST if _is_dots(each) else self.bound(each) for each in trees)

    def subscript(self, tree: ast.Subscript) -> Node:
        whole = self.value(tree.value)
        items, indices = self.items(tree)
        match items:
            case [Mark.REST, Span(start, stop, 1)]:
                return self.make(tree, "slice", whole, value=(start, stop))
        return self.make(tree, "index", whole, *indices, value=items)

    def items(self, tree: ast.Subscript) -> tuple[tuple[Item, ...], list[Node]]:
        """What stands between the brackets, and the values of those items that are tensors."""
        items: list[Item] = []
        indices = []
        for each in tree.slice.elts if isinstance(tree.slice, ast.Tuple) else [tree.slice]:
            if isinstance(each, ast.Slice):
                step = _whole_number(each.step) if each.step else 1
                if each.step and not step:
                    message = f'the step "{_excerpt(each.step)}" is not a whole number other than 0'
                    self.refuse(each.step, message, "write one, as in x[::2], or index with arange(n) * step")
                items.append(Span(self.bound(each.lower), self.bound(each.upper), step or 1))
            elif isinstance(each, ast.Constant) and each.value in (None, ...):
                items.append(Mark.REST if _is_dots(each) else Mark.NEW)
            elif self.is_extent(each):
                items.append(self.bound(each) or Extent())
            else:
                items.append(Mark.TENSOR)
                indices.append(self.value(each))
        return tuple(items), indices

    def is_extent(self, tree: ast.expr) -> bool:
        """Whether it names nothing but dimensions and attrs, and so is known before any tensor is read."""
        known = {*self.signature.dimensions, *self.signature.attrs, "min", "max", "ceil_div"}
        return all(each.id in known for each in ast.walk(tree) if isinstance(each, ast.Name))

    def bound(self, tree: ast.expr | None) -> Extent | None:
        if tree is None:
            return None
        try:
            expression = Expression.parse(ast.unparse(tree), self.locate(tree))
        except UserError as error:
            self.problems += error.problems
            return None
        known = [
            *self.signature.dimensions,
            *(a for a, kind in self.signature.attrs.items() if kind == "int"),
        ]
        for name in [*expression.names, *expression.tensors]:
            if name not in known:
                remedy = suggest(name, known) if known else f"name it in a shape, as `shape: [..., 2*{name}]`"
                self.refuse(tree, f'"{name}" is neither a dimension nor an int attr', remedy)
        if any(isinstance(each, ast.Constant) and type(each.value) is not int for each in ast.walk(tree)):
            self.refuse(
                tree,
                f'the bound "{_excerpt(tree)}" is not a whole number',
                "it counts elements: use // to divide",
            )
            return None
        return Extent.of(expression)


def _unless_last(axes: Along) -> Along | None:
    return None if axes == (-1,) else axes


def _is_dots(tree: ast.expr) -> bool:
    return isinstance(tree, ast.Constant) and tree.value is ...


def _whole_number(tree: ast.expr) -> int | None:
    match tree:
        case ast.Constant(value=int() as number) if not isinstance(number, bool) and number < 2**31:
            return number
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant() as operand):
            size = _whole_number(operand)
            return None if size is None else -size
    return None


def _excerpt(tree: ast.AST) -> str:
    text = " ".join(ast.unparse(tree).split())
    return text if len(text) <= 40 else f"{text[:37]}..."
