"""Gradients by torch's autograd in float64, and random formulas to ask it about."""

import math
from functools import partial
from types import SimpleNamespace

import numpy as np
import torch
from formula.tensor_formulas import DTYPES, FLOATS, INDICES, TensorGenerator
from formula.whole_language import WholeGenerator


class Array(torch.Tensor):
    """A tensor that takes negative steps, as NumPy's arrays do."""

    def __getitem__(self, items):
        items = list(items) if isinstance(items, tuple) else [items]
        x = self
        for number, item in enumerate(items):
            if isinstance(item, slice) and (item.step or 1) < 0:
                x = x.flip(number - len(items) if any(each is ... for each in items) else number)
                items[number] = slice(None, None, -item.step)
        return torch.Tensor.__getitem__(x, tuple(items))


def array(values, _=None):
    return torch.as_tensor(values).to(torch.float64).as_subclass(Array)


def padded(x, axis):
    shape = [1 if each == axis % x.ndim else n for each, n in enumerate(x.shape)]
    return torch.cat([x, x.new_zeros(shape)], axis)


def inside(index, x, axis):
    return torch.where((index >= 0) & (index < x.shape[axis]), index, x.shape[axis]).long()


def stored(x, axis, index, value, adds):
    axis %= x.ndim
    value = value.reshape(*x.shape[:axis], index.numel(), *x.shape[axis + 1 :])
    result = (torch.index_add if adds else torch.index_copy)(padded(x, axis), axis, index.reshape(-1), value)
    return result.narrow(axis, 0, x.shape[axis])


def take(x, index, axis):
    return x[(*[slice(None)] * (axis % x.ndim), torch.as_tensor(index))]


def extreme(function):
    def reduce(x, axes, keepdims, initial):
        is_empty = any(x.shape[axis] == 0 for axis in axes)
        return x.sum(axes, keepdims) + initial if is_empty else function(x, axes, keepdims)

    return reduce


def prod(x, axes, keepdims):
    for axis in sorted(axes, reverse=True):
        x = x.prod(axis, keepdims)
    return x


def cast(x, dtype):
    """A rounding to a float passes the gradient on as it is."""
    if not dtype.is_floating_point:
        return x.detach().round().nan_to_num().to(dtype)
    return array(x) + (array(x.float().to(dtype)) - array(x)).detach()


def scatter_add(x, indices, values, axis):
    """Into an input, and so rounded to its type."""
    result = padded(x, axis).scatter_add(axis, inside(indices, x, axis), values)
    return cast(result.narrow(axis, 0, x.shape[axis]), torch.float32)


def number(value):
    return value if isinstance(value, torch.Tensor) else array(value)


NUMPY = SimpleNamespace(
    **{
        name: getattr(torch, name) for name in ("exp", "log", "cumsum", "argmax", "argmin", "arange", "where")
    },
    **{name: getattr(torch, name) for name in ("sum", "mean", "any", "swapaxes", "reshape", "concatenate")},
    inf=math.inf,
    asarray=array,
    max=extreme(torch.amax),
    min=extreme(torch.amin),
    var=lambda x, axes, keepdims: torch.var(x, axes, correction=0, keepdim=keepdims),
    prod=prod,
    take=take,
    take_along_axis=torch.take_along_dim,
    transpose=torch.permute,
    isnan=torch.isnan,
    sort=lambda x: x.flip(-1).sort(stable=True).values,
    lexsort=lambda keys, axis: torch.from_numpy(np.lexsort([each.detach().numpy() for each in keys], axis)),
)
SCOPE = {
    **{
        name: getattr(torch, name)
        for name in (
            *("tanh", "softmax", "rsqrt", "abs", "relu", "sigmoid", "sign", "round", "floor", "ceil", "sin"),
            *(
                "cos",
                "erf",
                "exp",
                "exp2",
                "expm1",
                "sqrt",
                "log2",
                "log1p",
                "pow",
                "where",
                "isnan",
                "isinf",
            ),
            *("broadcast_to", "zeros", "float16", "bfloat16", "float32", "int32", "int64"),
        )
    },
    **{name: getattr(torch.nn.functional, name) for name in ("silu", "gelu")},
    **{name: partial(getattr(NUMPY, name), axis=-1, keepdims=True) for name in ("sum", "mean")},
    "amax": lambda x: NUMPY.max(x, [-1], keepdims=True, initial=-math.inf),
    "amin": lambda x: NUMPY.min(x, [-1], keepdims=True, initial=math.inf),
    "all": lambda x, axis, keepdims: torch.all(x, axis, keepdims),
    "log_softmax": lambda x, axis: torch.log_softmax(x, axis),
    "softplus": partial(torch.nn.functional.softplus, threshold=50),
    "gelu_tanh": partial(torch.nn.functional.gelu, approximate="tanh"),
    "clamp": lambda x, low, high: torch.clamp(*torch.broadcast_tensors(x, number(low), number(high))),
    "ln": torch.log,
    "cast": cast,
    "scatter_add": scatter_add,
    "np": NUMPY,
    "padded": padded,
    "inside": inside,
    "stored": stored,
    "torch": torch,
    "max": torch.maximum,
    "min": torch.minimum,
}


def by_autograd(outputs, seeds, inputs):
    """The gradients of the inputs, as arrays. One that no output depends on has zeros."""
    pairs = [
        (y, array(np.float64(g)).reshape(y.shape))
        for y, g in zip(outputs, seeds, strict=True)
        if y.requires_grad
    ]
    if not pairs:
        return None
    found = torch.autograd.grad([y for y, _ in pairs], inputs, [g for _, g in pairs], materialize_grads=True)
    return [each.numpy() for each in found]


class GradientGenerator(WholeGenerator):
    """Adds the forms whose gradients are closed, and products."""

    STARTS = ("x", "x", "w", "q")
    PAIRS = (*WholeGenerator.PAIRS, "{0} * {1}", "relu({0}) - sigmoid({1})")
    INTEGERS = WholeGenerator.INTEGERS[2:]  # torch refuses to divide by 0
    NORMS = (
        "{0} * rsqrt(mean({0} * {0}, {1}) + 0.25)",
        "({0} - mean({0}, {1})) * rsqrt(var({0}, {1}) + 0.25)",
        "{0} - mean({0}, {1})",
    )

    def forms(self):
        return [*super().forms(), self.norm, self.product, self.halves, self.pick]

    def draw(self, outputs, steps):
        """An operator that updates an input has no derived gradient."""
        return TensorGenerator.draw(self, outputs, steps)

    def norm(self, name, shape):
        if not (axis := self.axis(shape)):
            return None
        if self.random.random() < 0.25:
            return self.new(shape, f"log_softmax({name}, axis={axis})", f"log_softmax({name}, {axis})")
        form = self.random.choice(self.NORMS)
        oracle = (
            form.format(name, f"({axis},), keepdims=True").replace("mean", "np.mean").replace("var", "np.var")
        )
        return self.new(shape, form.format(name, f"axis={axis}, keepdims=True"), oracle)

    def product(self, name, shape):
        """By `w`, or by the value's own transpose."""
        if len(shape) > 1 + self.has_dots(shape) and self.random.random() < 0.3:
            return self.new((*shape[:-1], shape[-2]), f"{name} @ {name}.T", f"{name} @ {name}.mT")
        if shape[-1:] == ("b",):
            return self.new((*shape[:-1], "c"), f"{name} @ w")
        return self.new((*shape[:-1], "b"), f"{name} @ w.T") if shape[-1:] == ("c",) else None

    def halves(self, name, shape):
        """Two or three slices of one value, which may overlap."""
        if not (axis := self.axis(shape, "abc")):
            return None
        n = shape[axis]
        items, length = self.random.choice(
            [((":1", "1:"), f"{n} - 1"), ((":-1", "1:"), f"{n} - 1"), ((":-2", "1:-1", "2:"), f"{n} - 2")]
        )
        parts = [f"{name}[{self.at(shape, axis, item)}]" for item in items]
        return self.new(self.replaced(shape, axis, length), " * ".join(parts))

    def pick(self, name, shape):
        """One element of each row."""
        if shape != INDICES["n"]:
            return None
        oracle = f"np.take_along_axis(padded({name}, -1), inside(n[..., :1], {name}, -1), -1)"
        return self.new((*shape[:-1], "1"), f"take_along_axis({name}, n[..., :1], axis=-1)", oracle)

    def gradients(self, arrays, seeds, **sizes):
        """Those of the float inputs, or None if no output has one."""
        sizes["a"] = int(np.prod(sizes["a"]))
        scope, floats = {**SCOPE, **sizes}, []
        for name, dims in {**FLOATS, **INDICES}.items():
            values = torch.from_numpy(arrays[name].reshape([sizes.get(dim, 2) for dim in dims]))
            scope[name] = values.long() if name in "iju" else array(values)
            if DTYPES[name].startswith("float"):
                floats.append(scope[name].requires_grad_())
        exec("\n".join(self.oracle), scope)
        return by_autograd([scope[name] for name in self.outputs], seeds, floats)
