"""Turns the source of a `prim_func` or a `macro` into Python that one core can run.

TileLang parses these bodies instead of running them, so they differ from Python: `with T.Kernel` runs once
per core, `with T.Scope` is a condition, a name bound in a block ends with that block, and assigning to the
result of `alloc_var` stores to it. Lines and columns are kept, for messages.
"""

from __future__ import annotations

import ast
import copy
import functools
import linecache
from collections.abc import Iterable
from types import CodeType
from typing import Any

from opreg.errors import Location

from .faults import KernelError, shown

_CUBE_WORDS = {"alloc_L1", "alloc_L0A", "alloc_L0B", "alloc_L0C", "alloc_fragment", "gemm_v0", "mma"}
# In an argument of any other `T.name(...)`, the parser gives a step of 1 to a slice that has both bounds, which makes
# it a vector load (`_visit` in TVM's script/parser/core/evaluator.py).
_TAKE_REGIONS = {"copy", "reads", "writes", "match_buffer", "realize"}


def _called(node: ast.AST | None) -> str:
    """The last name of the function that the node calls."""
    function = node.func if isinstance(node, ast.Call) else None
    return function.attr if isinstance(function, ast.Attribute) else getattr(function, "id", "")


def _refuse_vector_loads(function: ast.FunctionDef, file: str) -> None:
    for call in ast.walk(function):
        if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Attribute):
            continue
        for argument in () if call.func.attr in _TAKE_REGIONS else call.args:
            indices = (
                getattr(argument.slice, "elts", [argument.slice])
                if isinstance(argument, ast.Subscript)
                else []
            )
            if any(isinstance(each, ast.Slice) and each.lower and each.upper for each in indices):
                raise KernelError(
                    f"TileLang reads {ast.unparse(argument)} here as a vector load, not as a part of the buffer",
                    "outside T.copy a slice has one bound, as in `u[:n]`; T.copy any other part to a buffer of its own",
                    Location(shown(file), argument.lineno, argument.col_offset + 1),
                )


def _load(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def _helper(name: str, at: ast.AST, *arguments: ast.expr) -> ast.Call:
    return ast.copy_location(ast.Call(_load(f"_tl_{name}"), list(arguments), []), at)


def _function(name: str, parameters: Iterable[str], body: list[ast.stmt], at: ast.AST) -> ast.FunctionDef:
    (node,) = ast.parse(f"def {name}({', '.join(parameters)}): pass").body
    assert isinstance(node, ast.FunctionDef)
    for each in ast.walk(node):
        ast.copy_location(each, at)
    node.body = body
    return node


def _is_independent(loop: ast.For) -> bool:
    """Whether each pass of a scalar loop only sets an element of its own, so that all can run at once."""
    match loop:
        case ast.For(
            iter=ast.Call(args=extents, keywords=[]),
            body=[ast.Assign(targets=[ast.Subscript(value=ast.Name(id=name), slice=index)], value=value)],
        ) if _called(loop.iter) == "grid" or (_called(loop.iter) == "serial" and len(extents) == 1):
            indices = {ast.unparse(each) for each in getattr(index, "elts", [index])}
            same = f"{name}[{ast.unparse(index).strip('()')}]"
            parts = list(ast.walk(value))
            return (
                all(ast.unparse(each) in indices for each in getattr(loop.target, "elts", [loop.target]))
                and not any(isinstance(each, ast.IfExp | ast.BoolOp | ast.Compare) for each in parts)
                and not any(_called(each) in ("if_then_else", "Select") for each in parts)
                and all(
                    ast.unparse(each) == same
                    for each in parts
                    if isinstance(each, ast.Subscript) and ast.unparse(each.value) == name
                )
            )
    return False


class _Rewriter(ast.NodeTransformer):
    def __init__(self, parameters: Iterable[str]) -> None:
        self._names = {name: name for name in parameters}  # each visible name, and what it became
        self._variables: set[str] = set()
        self._bindings = 0
        self.cube = False

    def block(self, statements: list[ast.stmt], target: ast.expr | None = None) -> list[ast.stmt]:
        outer = dict(self._names)
        if target:
            self.visit(target)
        result: list[ast.stmt] = []
        for statement in statements:
            new = self.visit(statement)
            result += new if isinstance(new, list) else [new]
        self._names = outer
        return result

    def visit_Name(self, node: ast.Name) -> ast.expr:
        name = self._names.get(node.id, node.id)
        if name in self._variables:
            element = ast.Subscript(ast.copy_location(_load(name), node), ast.Constant(0), node.ctx)
            return ast.copy_location(element, node)
        if isinstance(node.ctx, ast.Store):
            self._bindings += 1
            name = self._names[node.id] = f"{node.id}_tl_{self._bindings}"
        node.id = name
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        if isinstance(node.value, ast.Name) and self._names.get(node.value.id) in self._variables:
            node.value.id = self._names[node.value.id]
            return node
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        scope = node.args[0] if _called(node) == "Scope" and node.args else ast.Constant("V")
        self.cube |= _called(node) in _CUBE_WORDS or getattr(scope, "value", "C") != "V"
        self.generic_visit(node)
        if _called(node) != "if_then_else" or len(node.args) != 3:
            return node
        # Only the side that is chosen is evaluated, so a condition can guard a load.
        sides = [
            ast.copy_location(ast.Lambda(ast.arguments([], [], None, [], [], None, []), each), each)
            for each in node.args[1:]
        ]
        return _helper("choose", node, node.args[0], *sides)

    def _comprehension(self, node: Any) -> Any:
        outer = dict(self._names)
        for clause in node.generators:
            clause.iter, clause.target = self.visit(clause.iter), self.visit(clause.target)
            clause.ifs = [self.visit(each) for each in clause.ifs]
        for part in {"elt", "key", "value"} & set(node._fields):
            setattr(node, part, self.visit(getattr(node, part)))
        self._names = outer
        return node

    visit_ListComp = visit_DictComp = visit_GeneratorExp = _comprehension  # noqa: N815

    def visit_Assign(self, node: ast.Assign) -> ast.Assign:
        target, declares = node.targets[0], _called(node.value) == "alloc_var"
        node.value = self.visit(node.value)
        if isinstance(target, ast.Name) and isinstance(node.value, ast.Call | ast.Subscript):
            node.value = _helper("let", node.value, node.value, ast.Constant(target.id))
        if declares and isinstance(target, ast.Name):
            self._names.pop(target.id, None)
        node.targets = [self.visit(each) for each in node.targets]
        if declares and isinstance(target, ast.Name):
            self._variables.add(target.id)
        return node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.stmt:
        return (
            self.visit_Assign(ast.copy_location(ast.Assign([node.target], node.value), node))
            if node.value
            else node
        )

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.stmt:
        before: Any = copy.deepcopy(node.target)
        before.ctx = ast.Load()
        total = ast.copy_location(ast.BinOp(before, node.op, node.value), node)
        return self.visit_Assign(ast.copy_location(ast.Assign([node.target], total), node))

    def visit_If(self, node: ast.If | ast.While) -> ast.stmt:
        node.test = self.visit(node.test)
        node.body, node.orelse = self.block(node.body), self.block(node.orelse)
        return node

    visit_While = visit_If  # noqa: N815

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        return (
            ast.copy_location(ast.Break(), node)
            if _called(node.value) == "loop_break"
            else self.generic_visit(node)
        )

    def visit_For(self, node: ast.For) -> ast.For:
        if _called(node.iter) == "Parallel":
            # A body that branches or loops runs element by element; any other runs on the whole tile at once.
            whole = not any(
                isinstance(each, ast.If | ast.IfExp | ast.BoolOp | ast.While | ast.Slice)
                or (isinstance(each, ast.For) and _called(each.iter) != "Parallel")
                for each in ast.walk(node)
            )
            node.iter = _helper("parallel", node.iter, self.visit(node.iter), ast.Constant(whole))
        elif _is_independent(node):
            node.iter = _helper("together", node.iter, *map(self.visit, getattr(node.iter, "args", ())))
        else:
            node.iter = _helper("loop", node.iter, self.visit(node.iter))
        node.body = self.block(node.body, node.target)
        return node

    def visit_With(self, node: ast.With) -> list[ast.stmt]:
        first, *rest = node.items
        body: list[ast.stmt] = [ast.copy_location(ast.With(rest, node.body), node)] if rest else node.body
        kind, opened = _called(first.context_expr), self.visit(first.context_expr)
        if kind == "Kernel":
            body = self.block(body, first.optional_vars)
            if first.optional_vars:
                body.insert(0, ast.copy_location(ast.Assign([first.optional_vars], _load("_tl_index")), node))
            launch = _helper("launch", opened, opened, _load("_tl_core"))
            return [
                _function("_tl_core", ["_tl_index"], body, node),
                ast.copy_location(ast.Expr(launch), node),
            ]
        entered = ast.withitem(opened, ast.Name("_tl_inside", ast.Store()))
        guarded = ast.copy_location(ast.If(_load("_tl_inside"), self.block(body), []), node)
        return [ast.copy_location(ast.With([entered], [guarded]), node)]


@functools.lru_cache(maxsize=8)
def _tree(source: str) -> ast.Module:
    return ast.parse(source)


@functools.lru_cache(maxsize=256)
def _translate(source: str, file: str, name: str, line: int) -> tuple[CodeType, bool]:
    original = next(
        node
        for node in ast.walk(_tree(source))
        if isinstance(node, ast.FunctionDef)
        and node.name == name
        and (node.decorator_list[0].lineno if node.decorator_list else node.lineno) == line
    )
    _refuse_vector_loads(original, file)
    node = copy.deepcopy(original)
    parameters = [each for each in ast.walk(node.args) if isinstance(each, ast.arg)]
    for parameter in parameters:
        parameter.annotation = None
    node.args.defaults, node.args.kw_defaults = [], [None] * len(node.args.kwonlyargs)
    rewriter = _Rewriter(each.arg for each in parameters)
    node.name, node.decorator_list, node.returns = "_tl_function", [], None
    node.body = rewriter.block(node.body)
    module = ast.fix_missing_locations(ast.Module([node], []))
    return compile(module, file, "exec", dont_inherit=True), rewriter.cube


def translate(function: Any, helpers: dict[str, Any]) -> tuple[Any, bool]:
    """The runnable function, and whether it has work for the cube core."""
    code = function.__code__
    # A script keeps the text that it was loaded from, since a later build replaces its file.
    source = function.__globals__.get("__source__")
    if source is None:
        linecache.checkcache(code.co_filename)
        source = "".join(linecache.getlines(code.co_filename, function.__globals__))
    if not source:
        raise KernelError(f"the source of {code.co_name} cannot be read", "keep the kernel in a file")
    module, cube = _translate(source, code.co_filename, code.co_name, code.co_firstlineno)
    namespace = {**function.__globals__, **{f"_tl_{name}": helper for name, helper in helpers.items()}}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        try:
            namespace[name] = cell.cell_contents
        except ValueError:  # the enclosing function took a branch that does not bind it
            namespace.pop(name, None)
    exec(module, namespace)
    result = namespace["_tl_function"]
    result.__defaults__, result.__kwdefaults__ = function.__defaults__, function.__kwdefaults__
    return result, cube
