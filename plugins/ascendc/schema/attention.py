"""The keys of the attention kinds."""

KINDS = ("attention", "attention_backward", "paged_attention")

ATTENTION = {
    "causal": {
        "description": "For attention: a query sees no later key. The last query lines up with the last key.",
        "type": "boolean",
    },
    "head_sizes": {
        "description": "For attention: the head sizes to build, each as a profile. Default: 64, 128 and 256.",
        "type": "array",
        "minItems": 1,
        "items": {"enum": list(range(16, 257, 16)), "type": "integer"},
    },
}
