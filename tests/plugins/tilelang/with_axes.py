"""Formulas with axes that are one TileLang kernel, each with the sizes of a case that has partial tiles."""

from plugins.tilelang.operators import registry_text


def shipped(name):
    lines = registry_text(name).splitlines(keepends=True)
    return "".join(line for line in lines if not line.startswith(("backward:", "dtypes:")))


PRODUCTS = {
    "linear_gelu": (shipped("linear_gelu"), "shapes: {x: [2, 67, 70], weight: [300, 70], bias: [300]}"),
    "batched": (
        """
inputs:
  a: {shape: [..., m, k], broadcast: true}
  b: {shape: [..., k, n], broadcast: true}
  shift: {shape: [..., 1, n], broadcast: true}
formula: c = a @ b * 0.5 + shift
mode: expert
""",
        "shapes: {a: [3, 1, 7, 19], b: [2, 19, 35], shift: [3, 1, 1, 35]}",
    ),
    "scores": (
        """
inputs: {q: {shape: [batch, s, heads, d]}, key: {shape: [batch, t, heads, d]}}
formula: y = permute(q, [0, 2, 1, 3]) @ permute(key, [0, 2, 3, 1])
""",
        "batch: 2, s: 19, t: 21, heads: 3, d: 150",
    ),
    "mixed_heads": (
        """
inputs:
  p: {shape: [heads, s, t]}
  v: {shape: [t, heads, d]}
  scale: {shape: [heads, s, 1]}
  gate: {shape: [s, heads, d], optional: true, default: 2}
formula: y = p @ permute(v, [1, 0, 2]) * scale * permute(gate, [1, 0, 2])
""",
        "s: 70, t: 21, heads: 3, d: 5",
    ),
    "weight_gradient": (
        """
inputs: {g: {shape: [..., n]}, x: {shape: [..., k]}, total: {shape: [n, k]}}
outputs: {total: {}}
formula: total = total + reshape(g, [-1, n]).T @ reshape(x, [-1, k])
""",
        "shapes: {g: [3, 50, 21], x: [3, 50, 35], total: [21, 35]}",
    ),
    "gram": ("inputs: {x: {shape: [m, k]}}\nformula: y = x @ x.T\n", "m: 130, k: 9"),
    "by_a_vector": ("inputs: {x: {shape: [m, k]}, w: {shape: [k]}}\nformula: y = x @ w\n", "m: 130, k: 9"),
    "from_a_vector": (
        "inputs: {x: {shape: [k]}, w: {shape: [k, 48]}, b: {shape: [48]}}\nformula: y = relu(x @ w + b)\n",
        "k: 200",
    ),
}
NESTS = {
    "embedding": (
        shipped("embedding").replace("[0, vocab - 1]", "[-2, vocab + 1]"),
        "vocab: 7, d: 70, batch: 3, seq: 50",
    ),
    "kv_cache_write": (shipped("kv_cache_write"), "tokens: 9, slots: 12, heads: 3, d: 70"),
    "rope_lookup": (shipped("rope_lookup"), "tokens: 9, length: 4, heads: 3, d: 35"),
    "swap_seq_heads": (shipped("swap_seq_heads"), "batch: 2, seq: 30, heads: 3, d: 70"),
    "norm_of_each_head": (
        """
inputs: {x: {shape: [..., heads * 8]}, weight: {shape: [heads, 8]}, gain: {shape: [heads]}}
formula: |
  h = reshape(x, [..., heads, 8])
  y = h * rsqrt(mean(h * h) + 1e-6) * weight * gain[:, None]
mode: expert
""",
        "shapes: {x: [2, 30, 24], weight: [3, 8], gain: [3]}",
    ),
    "earlier_row": (
        "inputs: {x: {shape: [t, d]}}\nformula: y = x - x[arange(t) - 1]\n",
        "t: 150, d: 5",
    ),
}
TEXTS = {name: f"{text}cases: [{{{case}}}]\n" for name, (text, case) in {**PRODUCTS, **NESTS}.items()}
