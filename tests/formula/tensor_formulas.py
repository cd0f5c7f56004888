"""Random formulas with axes, each with Python source that computes it in NumPy and shares no code."""

import numpy as np
from formula.formulas import block

# No input is a column of another. With `batch`, the axis `a` is `...`.
FLOATS = {"x": ("a", "b", "c"), "w": ("b", "c"), "q": ("a", "c", "2", "b"), "r": ("c",)}
INDICES = {"i": ("k",), "j": ("k", "2"), "u": ("k",), "n": ("a", "b", "c")}
DTYPES = {"x": "float32", "w": "float16", "q": "float32", "r": "int8", "i": "int32", "j": "int64"}
DTYPES |= {"u": "int32", "n": "int32"}


def padded(x, axis):
    """With one more element along an axis, which stands for every index out of range."""
    return np.pad(x, [(0, each == axis % x.ndim) for each in range(x.ndim)])


def inside(index, x, axis):
    return np.where((index >= 0) & (index < x.shape[axis]), index, x.shape[axis]).astype(int)


def stored(x, axis, index, value, adds):
    result, place = padded(x, axis), (*[slice(None)] * (axis % x.ndim), index)
    if adds:
        np.add.at(result, place, value)
    else:
        result[place] = value
    return np.delete(result, -1, axis)


def softmax(x, axis):
    grown = np.exp(x - x.max(axis, keepdims=True, initial=-np.inf))
    return grown / grown.sum(axis, keepdims=True)


ORACLE = {"np": np, "padded": padded, "inside": inside, "stored": stored, "softmax": softmax}
REDUCTIONS = {
    "sum": "np.sum({}, {}, keepdims={})",
    "amax": "np.max({}, {}, keepdims={}, initial=-np.inf)",
    "amin": "np.min({}, {}, keepdims={}, initial=np.inf)",
    "mean": "np.mean({}, {}, keepdims={})",
    "var": "np.var({}, {}, keepdims={})",
    "any": "np.any({}, {}, keepdims={}) * 1.0",
    "logsumexp": "np.log(np.sum(np.exp({}), {}, keepdims={}))",
    "prod": "np.prod({}, {}, keepdims={})",
}
# What keeps an operand of some reductions within range.
TAMED = {"logsumexp": "tanh({})", "prod": "(1 + tanh({}) / 64)"}


class TensorGenerator:
    """Each step gives a new name to one form of earlier values. A shape is a tuple of expressions."""

    SCOPE = ORACLE
    STARTS = (*FLOATS, "n")
    PAIRS = ("{0} * 0.5 + {1}", "{0} * tanh({1})", "where({0} > {1}, {0}, 0.25)")

    def __init__(self, random, *, batch=False):
        self.random, self.batch = random, batch
        self.shapes = {**FLOATS, "n": INDICES["n"]}
        self.lines, self.oracle, self.outputs = [], [], []

    def forms(self):
        forms = [self.reduce, self.reduce, self.combine, self.combine, self.scan, self.order, self.slice]
        forms += [self.permute, self.reshape, self.concat, self.take, self.take_along, self.count]
        return [*forms, self.store, self.search, self.shift]

    def draw(self, outputs, steps):
        """The keys of an operator whose outputs each come from a chain of that many forms."""
        for _ in range(outputs):
            self.chain(steps)
        return self.keys()

    def chain(self, steps):
        forms = self.forms()
        name = self.random.choice([*self.STARTS, *self.outputs[-1:]])
        for _ in range(steps):
            made = None
            while made is None:
                made = self.random.choice(forms)(name, self.shapes[name])
            name = made
        self.outputs.append(name)

    def keys(self):
        inputs = [
            f"  {name}: {{shape: [{self.spelt(shape)}], dtype: {DTYPES[name]}{', unique: true' * (name == 'u')}}}\n"
            for name, shape in {**FLOATS, **INDICES}.items()
        ]
        declared = ", ".join(f"{name}: {{dtype: float32}}" for name in self.outputs)
        return f"inputs:\n{''.join(inputs)}outputs: {{{declared}}}\n{block(chr(10).join(self.lines))}"

    def inputs(self, rng, **sizes):
        """Quarters, so that there are ties, and indices that pass both ends of their axes."""
        leading = sizes["a"] if isinstance(sizes["a"], tuple) else (sizes["a"],)
        arrays = {}
        for name, dims in {**FLOATS, **INDICES}.items():
            shape = [
                n
                for dim in dims
                for n in (leading if dim == "a" else [sizes.get(dim) if dim in sizes else 2])
            ]
            longest = max(sizes["b"], sizes["c"]) if name in "ij" else 6
            numbers = rng.integers(-2 if name in INDICES else -8, longest + 2, shape)
            arrays[name] = (numbers / 4 if DTYPES[name].startswith("float") else numbers).astype(DTYPES[name])
        arrays["u"] = (rng.permutation(sizes["k"] + 2)[: sizes["k"]] - 1).astype(np.int32)
        return arrays

    def expected(self, arrays, **sizes):
        """The outputs by name, with the axes of `...` as one."""
        sizes["a"] = int(np.prod(sizes["a"]))
        scope = {**self.SCOPE, **sizes, "tanh": np.tanh}
        for name, dims in {**FLOATS, **INDICES}.items():
            array = arrays[name].reshape([sizes.get(dim, 2) for dim in dims])
            scope[name] = array.astype(int if name in "iju" else float)
        with np.errstate(all="ignore"):
            exec("\n".join(self.oracle), scope)
        return {name: scope[name] for name in self.outputs}

    def spelt(self, shape):
        return ", ".join("..." if self.batch and dim == "a" else dim for dim in shape)

    def has_dots(self, shape):
        return self.batch and "a" in shape

    def axis(self, shape, among=None):
        """An axis that a formula can name, as a negative number; None if there is none."""
        axes = [
            n - len(shape) for n in range(self.has_dots(shape), len(shape)) if not among or shape[n] in among
        ]
        return self.random.choice(axes) if axes else None

    def written(self, axis, shape):
        return axis if self.has_dots(shape) or self.random.random() < 0.5 else axis + len(shape)

    def at(self, shape, axis, item):
        """A subscript with this item on one axis."""
        if self.has_dots(shape) or self.random.random() < 0.5:
            return ", ".join(["...", item, *":" * (-axis - 1)])
        return ", ".join([*":" * (axis + len(shape)), item])

    def new(self, shape, formula, oracle=None, before=""):
        if len(shape) > 5 or sum(len([c for c in dim if c in "abck"]) for dim in shape) > 4:
            return None
        name = f"t{len(self.shapes)}"
        self.shapes[name] = tuple(shape)
        self.lines.append(f"{name} = {formula}" + before.format(name))
        self.oracle.append(f"{name} = np.asarray({oracle or formula}, float)")
        return name

    def replaced(self, shape, axis, *dims):
        return (*shape[:axis], *dims, *shape[axis:][1:])

    def combine(self, name, shape):
        def fits(other):
            pairs = zip(shape[::-1], other[::-1], strict=False)
            alike = all(p == q or "1" in (p, q) for p, q in pairs)
            longest = max(len(shape), len(other))
            return alike and not any(self.has_dots(each) and len(each) < longest for each in (shape, other))

        other = self.random.choice([each for each, own in self.shapes.items() if fits(own)])
        both = [("1",) * (5 - len(each)) + each for each in (shape, self.shapes[other])]
        result = [q if p == "1" else p for p, q in zip(*both, strict=True)][
            5 - max(len(shape), len(self.shapes[other])) :
        ]
        form = self.random.choice(self.PAIRS)
        return self.new(
            result, form.format(name, other), form.format(name, other).replace("where", "np.where")
        )

    def reduce(self, name, shape):
        if not shape:
            return None
        axes = sorted(self.random.sample(range(len(shape)), self.random.randint(1, min(len(shape), 3))))
        op, keep = self.random.choice(["sum", "sum", *REDUCTIONS]), self.random.random() < 0.5
        words = [
            "..." if self.has_dots(shape) and not n else str(self.written(n - len(shape), shape))
            for n in axes
        ]
        result = ["1" if n in axes else dim for n, dim in enumerate(shape) if keep or n not in axes]
        operand = TAMED.get(op, "{}").format(name)
        formula = f"{op}({operand}, axis=({', '.join(words)},), keepdims={keep}) * 1.0"
        return self.new(result, formula, REDUCTIONS[op].format(operand, tuple(axes), keep))

    def scan(self, name, shape):
        if axis := self.axis(shape):
            op = self.random.choice(["cumsum", "softmax"])
            oracle = f"{'np.' * (op == 'cumsum')}{op}({name}, {axis})"
            return self.new(shape, f"{op}({name}, axis={self.written(axis, shape)})", oracle)
        return None

    def search(self, name, shape):
        if axis := self.axis(shape):
            call = f"{self.random.choice(['argmax', 'argmin'])}({name}, axis={axis})"
            return self.new(self.replaced(shape, axis), call, f"np.{call}")
        return None

    def order(self, name, shape):
        if not (axis := self.axis(shape, "abc")):
            return None
        largest, wants_indices = self.random.random() < 0.5, self.random.random() < 0.5
        # NaN is the greatest value.
        keys = f"-{name}, ~np.isnan({name})" if largest else name
        order = f"np.lexsort([{keys}], {axis})"
        call = f"sort({name}, axis={axis}, descending={largest})"
        if self.random.random() < 0.5:
            call, order = (
                f"topk({name}, 2, axis={axis}, largest={largest})",
                f"np.take({order}, [0, 1], {axis})",
            )
            shape = self.replaced(shape, axis, "2")
        made = self.new(
            shape, call, order if wants_indices else f"np.take_along_axis({name}, {order}, {axis})"
        )
        if made:
            self.lines[-1] = f"_, {made} = {call}" if wants_indices else f"{made}, _ = {call}"
        return made

    def slice(self, name, shape):
        if not (axis := self.axis(shape, "abc")):
            return None
        n = shape[axis]
        choices = {"::-1": [n], "::2": [f"({n} + 1) // 2"], "1:": [f"{n} - 1"], "-1": [], "None, :": ["1", n]}
        choices |= {"1:2": ["1"], "::-3": [f"({n} + 2) // 3"], "::19": [f"({n} + 18) // 19"]}
        item, dims = self.random.choice(list(choices.items()))
        return self.new(self.replaced(shape, axis, *dims), f"{name}[{self.at(shape, axis, item)}]")

    def permute(self, name, shape):
        first = int(self.has_dots(shape))
        if len(shape) < first + 2:
            return None
        if self.random.random() < 0.3:
            return self.new((*shape[:-2], shape[-1], shape[-2]), f"{name}.T", f"np.swapaxes({name}, -1, -2)")
        order = [*range(first), *self.random.sample(range(first, len(shape)), len(shape) - first)]
        words = ", ".join("..." if n < first else str(n - len(shape)) for n in order)
        return self.new(
            [shape[n] for n in order], f"permute({name}, [{words}])", f"np.transpose({name}, {order})"
        )

    def reshape(self, name, shape):
        axis = self.axis(shape[:-1])
        if not axis:
            return None
        pair = shape[axis - 1 :][:2]
        merged = [f"({pair[0]}) * ({pair[1]})"]
        dims = self.random.choice([merged, pair[::-1]])
        result = (*shape[: axis - 1], *dims, *shape[axis:][1:])
        words = self.spelt(
            ["-1" if dims is merged and n == len(shape) + axis - 1 else d for n, d in enumerate(result)]
        )
        return self.new(result, f"reshape({name}, [{words}])", f"np.reshape({name}, [{', '.join(result)}])")

    def concat(self, name, shape):
        if not (axis := self.axis(shape)):
            return None
        others = [
            each
            for each, own in self.shapes.items()
            if len(own) == len(shape) and self.replaced(own, axis) == self.replaced(shape, axis)
            if not (self.batch and own[axis] == "a")
        ]
        other = self.random.choice(others)
        result = self.replaced(shape, axis, f"{shape[axis]} + {self.shapes[other][axis]}")
        parts = f"[{name}, {other} * 0.5], axis={axis}"
        return self.new(result, f"concat({parts})", f"np.concatenate({parts})")

    def take(self, name, shape):
        if not (axis := self.axis(shape)):
            return None
        n = shape[axis]
        choices = {"i": ["k"], "j": ["k", "2"], "i[j]": ["k", "2"], "(i + 1)": ["k"], "arange(b)": ["b"]}
        choices |= {f"arange(2 * ({n})) // 2": [f"2 * ({n})"], "arange(c) % 2": ["c"]}
        choices |= {f"arange({n}) - 2": [n], "3 + arange(c) - k": ["c"]}
        index, dims = self.random.choice(list(choices.items()))
        own = "padded(i, 0)[inside(j, i, 0)]" if index == "i[j]" else index.replace("arange", "np.arange")
        oracle = f"np.take(padded({name}, {axis}), inside({own}, {name}, {axis}), {axis})"
        return self.new(self.replaced(shape, axis, *dims), f"{name}[{self.at(shape, axis, index)}]", oracle)

    def shift(self, name, shape):
        """Neighbours along one axis, which can share a copy."""
        if not (axis := self.axis(shape)):
            return None
        indices = [f"arange({shape[axis]}) + {each}" for each in (-1, 9)]
        parts = [f"{name}[{self.at(shape, axis, each)}]" for each in indices]
        oracle = [
            f"np.take(padded({name}, {axis}), inside(np.{each}, {name}, {axis}), {axis})" for each in indices
        ]
        return self.new(shape, *(f"{each[0]} * 0.5 + {name} - {each[1]}" for each in (parts, oracle)))

    def take_along(self, name, shape):
        if shape != INDICES["n"]:
            return None
        axis = self.axis(shape)
        oracle = f"np.take_along_axis(padded({name}, {axis}), inside(n, {name}, {axis}), {axis})"
        return self.new(shape, f"take_along_axis({name}, n, axis={axis})", oracle)

    def count(self, name, shape):
        if not (axis := self.axis(shape)):
            return None
        numbers = f"arange({shape[axis]})[{', '.join([':', *['None'] * (-axis - 1)])}]"
        return self.new(shape, f"{name} + {numbers} % 5 * 0.25", f"{name} + np.{numbers} % 5 * 0.25")

    def store(self, name, shape):
        if not (axis := self.axis(shape, "abc")):
            return None
        index, sign = self.random.choice([("u", "="), ("i", "+="), ("j", "+="), ("::2", "="), ("1:", "+=")])
        place = self.at(shape, axis, index)
        if index in INDICES:
            own = f"inside({index}, {name}, {axis})"
            value = f"np.take(padded({name}, {axis}), {own}, {axis}) + 1"
        else:
            own = f"np.arange({shape[axis]})[{index}]"
            value = f"{name}[{place}] + 1"
        oracle = f"stored({name} * 0.5, {axis}, {own}, {value}, {sign == '+='})"
        return self.new(shape, f"{name} * 0.5", oracle, f"\n{{}}[{place}] {sign} {name}[{place}] + 1")
