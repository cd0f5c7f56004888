"""A backend whose facts are the settings that it receives."""

from pathlib import Path

from opreg.hookspecs import hookimpl
from opreg.plan import Unit

NAMES = (
    *("op", "backend", "dtype", "profile", "ranks", "case", "seed", "timeout", "target", "soc", "cann"),
    *(
        "catlass",
        "apace",
        "tilelang",
        "cxx",
        "cxxflags",
        "linkflags",
        "debug",
        "sanitize",
        "cache",
        "cache_size",
    ),
    *("executor", "launcher", "wheel_name", "wheel_version"),
)


@hookimpl
def opreg_units(variant, context):
    facts = {"settings": {name: getattr(context.settings, name) for name in NAMES}, "chip": context.soc.name}
    return [Unit(f"{variant.name}.txt", Path(__file__).with_name("probe.j2"), facts=facts)]
