"""`opreg list`."""

from __future__ import annotations

import argparse

from opreg.errors import Problem, UserError, raise_errors
from opreg.planning.project import Project
from opreg.planning.selection import matches, operator_offers, select_variants, unmatched
from opreg.registry.index import select_names
from opreg.results import align
from opreg.settings import Settings


def run(options: argparse.Namespace, settings: Settings) -> int:
    registry = Project(settings).registry
    table, offers = [], []
    errors: list[Problem] = []
    names = select_names(settings.root, options.names or settings.op)
    for index, name in enumerate(names):
        try:
            operator, _ = registry.read(name)
        except UserError as error:
            errors += error.problems
            continue
        if operator.backward and operator.backward not in names:
            names.insert(index + 1, operator.backward)
        offers.append(operator_offers(operator))
        variants = select_variants(operator, settings)
        if variants and matches("backend", settings.backend, [operator.backend]):
            form = operator.kind or ("formula" if operator.formula is not None else "kernel")
            dtypes = ", ".join(dict.fromkeys(variant.dtype.name for variant in variants))
            profiles = ", ".join(dict.fromkeys(variant.profile.name for variant in variants))
            table.append([name, operator.backend, form, str(len(variants)), dtypes, profiles])
    if table:
        print("\n".join(align([["operator", "backend", "kind", "variants", "dtypes", "profiles"], *table])))
    raise_errors(errors or unmatched(settings, offers, len(table)))
    return 0
