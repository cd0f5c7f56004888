"""Adds the rest of the language to the random formulas with axes: every function, integers, and the rarer forms."""

import math

import ml_dtypes
import numpy as np
from formula.formulas import NUMPY
from formula.tensor_formulas import INDICES, ORACLE, TensorGenerator, inside, padded, softmax


def whole(x, dtype):
    """A float that is within range, or NaN, as a store to that integer type leaves it."""
    return np.nan_to_num(np.rint(x)).astype(dtype)


def cast(x, dtype):
    x = np.asarray(x)
    if np.dtype(dtype).kind == "i":
        return whole(x, dtype) if x.dtype.kind == "f" else x.astype(dtype)
    return x.astype(np.float32).astype(dtype).astype(float)


def scatter_add(x, indices, values, axis):
    result, place = padded(x, axis), list(np.indices(indices.shape))
    place[axis] = inside(indices, x, axis)
    np.add.at(result, tuple(place), values)
    return np.delete(result, -1, axis)


def gelu_tanh(x):
    return x / (1 + np.exp(-math.sqrt(8 / math.pi) * (x + 0.044715 * x**3)))


FUNCTIONS = {
    **{name: NUMPY[name] for name in NUMPY if name not in ("concat", "int8")},
    **{name: getattr(np, name) for name in ("exp2", "expm1", "log2", "log1p", "sign", "isnan", "isinf")},
    **{name: np.dtype(name) for name in ("float16", "float32", "int32", "int64")},
    "bfloat16": ml_dtypes.bfloat16,
    "cast": cast,
    "pow": np.power,
    "softplus": lambda x: np.logaddexp(x, 0),
    "silu": lambda x: x / (1 + np.exp(-x)),
    "gelu": lambda x: x * np.vectorize(math.erfc, otypes=[float])(-x * math.sqrt(0.5)) / 2,
    "gelu_tanh": gelu_tanh,
    "amax": lambda x: np.max(x, -1, keepdims=True, initial=-np.inf),
    "amin": lambda x: np.min(x, -1, keepdims=True, initial=np.inf),
    "all": lambda x, axis, keepdims: np.all(x, axis, keepdims=keepdims),
    "log_softmax": lambda x, axis: np.log(softmax(x, axis)),
    "scatter_add": scatter_add,
    "zeros": np.zeros,
    "broadcast_to": np.broadcast_to,
}


class WholeGenerator(TensorGenerator):
    """With `products`, it also draws `@`, which takes long to compile."""

    SCOPE = ORACLE | FUNCTIONS
    PAIRS = (
        *TensorGenerator.PAIRS,
        *("{0} - {1}", "{0} / (abs({1}) + 1)", "max({0}, {1})", "min({0}, {1})", "clamp({0}, -1, abs({1}))"),
        *("(({0} <= {1}) | ({0} == 1)) * 0.5", "where(({0} < 0) & ({1} != 0), {1}, -{0})"),
        "pow(abs(tanh({0})) + 0.5, tanh({1}))",
    )
    SINGLES = (
        *(f"{name}({{0}})" for name in ("sign", "relu", "round", "floor", "ceil", "sin", "cos", "erf")),
        *(f"{name}({{0}})" for name in ("sigmoid", "softplus")),
        *(f"{name}(clamp({{0}}, -9, 9))" for name in ("exp2", "expm1", "silu", "gelu", "gelu_tanh")),
        *(f"{name}(abs({{0}}) + 0.25)" for name in ("sqrt", "rsqrt", "ln", "log2", "log1p")),
        *("exp(-abs({0}))", "tanh({0}) ** 3", "where(isnan({0}) | isinf({0}), 0, {0})"),
        *("cast(tanh({0}), float16)", "cast({0}, bfloat16)"),
        *("{0} - amax({0})", "{0} * tanh(sum({0}))", "mean({0}) - {0}"),
    )
    # Of two integers within 400 of 0.
    INTEGERS = (
        *("{0} // {1}", "{0} % {1}", "{0} // 8 + {1} % 3", "{0} << ({1} & 7)", "{0} >> ({1} & 7)"),
        *("{0} & {1}", "{0} | {1}", "{0} ^ ~{1}", "max({0} * {1}, abs({1}))", "where({0} >= {1}, {0}, -{1})"),
    )

    def __init__(self, random, *, batch=False, products=False):
        super().__init__(random, batch=batch)
        self.products = products

    def forms(self):
        rare = [self.logic, self.everything, self.spread, self.scatter, self.pair, self.accumulate]
        common = [self.function, self.function, self.function, self.integers, self.along, self.top_p]
        return [*super().forms(), *common, *rare, *[self.product] * (3 * self.products)]

    def function(self, name, shape):
        return self.new(shape, self.random.choice(self.SINGLES).format(name)) if shape else None

    def integers(self, name, shape):
        other = self.random.choice([each for each, own in self.shapes.items() if own == shape])
        dtype = self.random.choice(["int32", "int32", "int64"])
        first = f"cast(clamp({name}, -99, 99) * 4, {dtype})"
        second = f"cast(clamp({other}, -99, 99) - 2, {dtype})"
        return self.new(shape, f"cast({self.random.choice(self.INTEGERS).format(first, second)}, float32)")

    def along(self, name, shape):
        if not (axis := self.axis(shape)):
            return None
        if self.random.random() < 0.5:
            return self.new(shape, f"log_softmax(tanh({name}), axis={axis})")
        return self.new(self.replaced(shape, axis, "1"), f"all({name}, axis={axis}, keepdims=True) * 1.0")

    def top_p(self, name, shape):
        """The use of a sort that needs none."""
        if not shape or shape[-1] not in ("b", "c"):
            return None
        least = "amin(where(cumsum({0}) - {0} <= 0.6 * sum(abs({1})), {0}, 9))"
        oracle = least.replace("cumsum({0})", "np.cumsum({0}, -1)").format(
            f"np.sort({name})[..., ::-1]", name
        )
        return self.new((*shape[:-1], "1"), least.format(f"sort({name}, descending=True)", name), oracle)

    def logic(self, name, shape):
        formula = f"where(not {name} > 1 and {name} >= -1 or {name} == 2, {name}, 0.5)"
        return self.new(shape, formula, f"np.where((abs({name}) <= 1) | ({name} == 2), {name}, 0.5)")

    def everything(self, name, shape):
        if not shape:
            return None
        return self.new(shape, f"{name} - mean({name}, axis=None)", f"{name} - np.mean({name})")

    def spread(self, name, shape):
        """A new last axis, of equal values."""
        wider = (*shape, self.random.choice(["k", "2"]))
        form = self.random.choice(["broadcast_to({}[..., None], [{}])", "{}[..., None] + zeros([{}])"])
        return self.new(wider, form.format(name, self.spelt(wider)), form.format(name, ", ".join(wider)))

    def scatter(self, name, shape):
        if shape != INDICES["n"]:
            return None
        axis = self.axis(shape)
        oracle = f"scatter_add(x, n, {name}, {axis})"
        return self.new(shape, f"scatter_add(x, n, {name}, axis={axis})", oracle)

    def pair(self, name, shape):
        """Two index tensors, which broadcast against each other."""
        if len(shape) < 2 + self.has_dots(shape):
            return None
        indices = f"inside(i[:, None], {name}, -2), inside(j, {name}, -1)"
        oracle = f"padded(padded({name}, -1), -2)[..., {indices}]"
        return self.new((*shape[:-2], "k", "2"), f"{name}[..., i[:, None], j]", oracle)

    def accumulate(self, name, shape):
        return self.new(shape, f"{name} * 0.5", f"{name} * 0.5 + tanh({name})", f"\n{{}} += tanh({name})")

    def product(self, name, shape):
        if len(shape) < 2 + self.has_dots(shape):
            return None
        oracle = f"tanh({name}) @ np.swapaxes(tanh({name}), -1, -2)"
        return self.new((*shape[:-1], shape[-2]), f"tanh({name}) @ tanh({name}).T", oracle)

    def draw(self, outputs, steps):
        """Half of the operators end by updating `x` in place, which the other outputs must read before."""
        for _ in range(outputs):
            self.chain(steps)
        if self.random.random() < 0.5:
            index, sign = self.random.choice([("u", "="), ("i", "+=")])
            axis = self.axis(INDICES["n"])
            place, own = self.at(INDICES["n"], axis, index), f"inside({index}, x, {axis})"
            self.lines.append(f"x[{place}] {sign} n[{place}] * 0.5")
            value = f"np.take(padded(n, {axis}), {own}, {axis}) * 0.5"
            self.oracle.append(f"x = stored(x, {axis}, {own}, {value}, {sign == '+='})")
            self.outputs.append("x")
        return self.keys()
