"""Random formulas, and their meaning by Python's own evaluation with NumPy: an oracle that shares no code."""

import math
import textwrap
from functools import partial
from pathlib import Path

import numpy as np

from opreg.hardware import DTYPES
from opreg.planning.plugins import Plugins
from opreg.registry.reader import Registry

UNIT = 2.0**-24

NUMPY = {
    **{
        name: getattr(np, name)
        for name in ["abs", "exp", "sqrt", "tanh", "sin", "cos", "floor", "ceil", "where"]
    },
    "ln": np.log,
    "round": np.rint,
    "max": np.maximum,
    "min": np.minimum,
    "erf": np.vectorize(math.erf, otypes=[float]),
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "relu": lambda x: np.maximum(x, 0),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "clamp": lambda x, low, high: np.minimum(np.maximum(x, low), high),
    "cast": lambda x, dtype: dtype(x),
    "float16": lambda x: np.asarray(x).astype(np.float16).astype(float),
    "int8": lambda x: np.clip(np.rint(x), -128, 127).astype(np.asarray(x).dtype),
    **{name: partial(getattr(np, name), axis=-1, keepdims=True) for name in ("sum", "mean", "amax", "amin")},
    "concat": lambda *parts: np.concatenate(
        [
            np.broadcast_to(p, (*np.broadcast_shapes(*(q.shape[:-1] for q in parts)), p.shape[-1]))
            for p in parts
        ],
        -1,
    ),
}


def by_numpy(text, values):
    """Every name that the text assigns. Floats are widened to float64, and integers to int64."""
    wide = {
        name: value.astype(np.int64 if value.dtype.kind in "iub" else float)
        if hasattr(value, "dtype")
        else value
        for name, value in values.items()
    }
    scope = {**NUMPY, **wide}
    with np.errstate(all="ignore"):
        exec(text, scope)
    return scope


_REGISTRIES = {}


def read(folder: Path, text: str, name="op"):
    """The operator of a registry file. `backend: ascendc` is added as its last line."""
    (folder / "registry").mkdir(exist_ok=True)
    (folder / f"registry/{name}.yaml").write_text(textwrap.dedent(text).strip("\n") + "\nbackend: ascendc\n")
    if folder not in _REGISTRIES:
        _REGISTRIES[folder] = Registry(folder, Plugins(folder))
    return _REGISTRIES[folder].read(name)[0]


def block(text):
    return "formula: |\n" + textwrap.indent(text, "  ") + "\n"


def dtypes_of(operator, **names):
    return {tensor.name: DTYPES[names.get(tensor.name, "float32")] for tensor in operator.tensors}


class Generator:
    """Draws expressions that stay finite, over `tensors`: a map from names to widths.

    A width (m, c) stands for m * d + c columns, where d is at least 3. With `rows` false, every tensor has
    one width and nothing works along the last axis. The scalars are the attrs alpha, k and flag.
    """

    FLOAT = (
        *(
            "({} + {})",
            "({} - {})",
            "({} * tanh({}))",
            "({} / (abs({}) + 0.5))",
            "max({}, {})",
            "min({}, {})",
        ),
        *("where({} < {}, {}, {})", "where({} >= {s}, {}, {s})", "where({} != {}, {s}, {})"),
        *("where(flag, {}, {})", "where(flag, {s}, {})", "(({} > {}) * {})", "clamp({}, -2, abs({s}))"),
        *("({} + {s})", "({s} - {})", "({s} * {})", "({} / 3)", "({s} / (1 + {} ** 2))", "(-{})", "abs({})"),
        *(
            "exp(-abs({}))",
            "ln(abs({}) + 0.25)",
            "sqrt(abs({}))",
            "rsqrt(abs({}) + 1)",
            "tanh({})",
            "relu({})",
        ),
        *("sigmoid({})", "erf({})", "sin({})", "cos({})", "round({})", "floor({})", "ceil({})"),
        *("(tanh({}) ** 3)", "((abs({}) + 1) ** -2)", "((abs({}) + 0.5) ** sin({}))"),
        *("cast({}, float16)", "cast({} * 40, int8)"),
    )
    INTEGER = (
        *("({} + {})", "({} - {})", "({} * {})", "max({}, {})", "min({}, {})", "({} * {s})", "({s} - {})"),
        *(
            "where({} < {}, {}, {})",
            "where({} >= {s}, {}, {s})",
            "where({} == {}, {s}, {})",
            "(({} <= {}) * {})",
        ),
        *("where(flag, {}, {})", "(-{})", "abs({})", "relu({})", "clamp({}, -9, abs({s}))", "cast({}, int8)"),
    )

    def __init__(self, random, tensors, *, rows=True, integer=False):
        self.random, self.tensors, self.rows = random, tensors, rows
        self.forms = self.INTEGER if integer else self.FLOAT
        self.scalars = (
            ("3", "-2", "k", "(k * k - 1)") if integer else ("2", "-0.3", "alpha", "k", "exp(alpha)")
        )
        self.reductions = ("sum", "amax", "amin") if integer else ("sum", "mean", "amax", "amin")

    def expression(self, width, depth):
        choice = self.random.random()
        if depth <= 0:
            return self.tensor(width)
        if self.rows and self.reductions and width == (0, 1) and choice < 0.6:
            inner = self.expression(self.random.choice([(2, 0), (2, 0), (1, 0), (1, -1)]), depth - 1)
            return f"{self.random.choice(self.reductions)}({inner})"
        if self.rows and choice < 0.15 and (parts := self.splits(width)):
            return (
                f"concat({', '.join(self.expression(part, depth - 1) for part in self.random.choice(parts))})"
            )
        if self.rows and choice < 0.25 and width != (2, 0):
            return self.sliced(f"({self.expression((2, 0), depth - 1)})", width)
        form = self.random.choice(self.forms)
        widths = [width, *(self.operand_width(width) for _ in range(form.count("{}") - 1))]
        self.random.shuffle(widths)
        operands = [self.expression(each, depth - self.random.randint(1, 2)) for each in widths]
        return form.format(*operands, s=self.random.choice(self.scalars))

    def operand_width(self, width):
        return (0, 1) if self.rows and self.random.random() < 0.3 else width

    def splits(self, width):
        firsts = [(1, 0), (0, 1), (0, 2), (1, -1), (1, 1)]
        pairs = [(first, (width[0] - first[0], width[1] - first[1])) for first in firsts]
        return [(a, b) for a, b in pairs if b[0] >= 0 and 3 * b[0] + b[1] > 0]

    def tensor(self, width):
        name = self.random.choice([name for name, own in self.tensors.items() if own in (width, (2, 0))])
        return name if self.tensors[name] == width else self.sliced(name, width)

    def sliced(self, whole, width):
        starts = [(0, 0), (0, 1), (1, 0), (1, -1), (2 - width[0], -width[1])]
        fit = [(m, c) for m, c in starts if m + width[0] <= 2 and 3 * (m + width[0] - 2) + c + width[1] <= 0]
        m, c = self.random.choice([(m, c) for m, c in fit if 3 * m + c >= 0])
        return f"{whole}[..., {m} * d + {c}:{m + width[0]} * d + {c + width[1]}]"
