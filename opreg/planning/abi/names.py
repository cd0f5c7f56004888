"""Users' names, as C++ identifiers."""

from __future__ import annotations

from collections.abc import Mapping

from opreg.expressions import Expression

# Keywords, the lower-case macros of the C library and of GNU compilers, and the names that Args itself uses.
_RESERVED = frozenset(
    """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class
    co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue decltype
    default delete do double dynamic_cast else enum explicit export extern false float for friend goto if inline
    int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public register
    reinterpret_cast requires restrict return short signed sizeof static static_assert static_cast struct switch
    template this thread_local throw true try typedef typeid typename typeof union unsigned using virtual void
    volatile wchar_t while xor xor_eq
    assert errno linux math_errhandling stderr stdin stdout unix block_idx block_num half
    context opreg
    """.split()  # noqa: SIM905
)


def cpp_name(name: str) -> str:
    """An identifier for a tensor, attr or dimension that C++ can take. Different names stay different."""
    could_be_macro = len(name) > 1 and name[0].isupper()
    return f"{name}_" if name in _RESERVED or could_be_macro or name.endswith(("_", "_t")) else name


def cpp_expression(expression: Expression, instead: Mapping[str, str] | None = None) -> str:
    """An expression in C++, reading from `args`, but for the names that `instead` spells."""
    return expression.to_cpp(lambda name: (instead or {}).get(name) or f"args.{cpp_name(name)}")
