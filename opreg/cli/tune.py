"""`opreg tune`."""

from __future__ import annotations

import argparse
import re
from functools import partial
from typing import TYPE_CHECKING

from opreg.errors import UserError
from opreg.settings import Settings

if TYPE_CHECKING:
    from opreg.authoring.tune.search import Allowance

_SHOWN = 5


def _budget(text: str) -> Allowance:
    from opreg.authoring.tune.search import Allowance

    if not (parts := re.fullmatch(r"([0-9]{1,9})([smh]?)", text)):
        raise UserError(
            f'--budget cannot be "{text}"', remedy="write a number of tilings, or a time such as 10m"
        )
    amount, unit = int(parts[1]), parts[2]
    return (
        Allowance(seconds=amount * {"s": 1, "m": 60, "h": 3600}[unit]) if unit else Allowance(tilings=amount)
    )


def run(options: argparse.Namespace, settings: Settings) -> int:
    from opreg.authoring.tune.ranking import basis, rank
    from opreg.authoring.tune.search import Search
    from opreg.planning.project import Project, one_operator
    from opreg.results import align
    from opreg.scons.child import run_scons

    budget = _budget(options.budget)
    project = Project(one_operator(settings, options.name))
    search = Search(project, run_scons)
    print(
        f"opreg: tuning {options.name}, target {project.toolchain.target}, SoC {search.soc.name}", flush=True
    )
    measured = search.run(budget, partial(print, flush=True))
    ranking = rank(measured)
    if not ranking:
        raise UserError(
            "no tiling passed its checks", remedy=f"`scons precision op={options.name}` shows why"
        )
    rows = [row for _, own in measured for row in own if row["status"] == "passed"]
    print(f"\nranked by {basis(rows)}; evidence: {', '.join(sorted({row['evidence'] for row in rows}))}")
    winners = {}
    for case, entries in ranking.items():
        current = search.current(case, entries)
        unit = (current or entries[0]).cost or 1
        table = [
            [
                str(place),
                f"{each.cost:,.1f}",
                f"{each.cost / unit:.3f}",
                f"{each.tiling}{' (in use)' * (each is current)}",
            ]
            for place, each in enumerate(entries, 1)
            if place <= _SHOWN or each is current
        ]
        print(f"\ncase {case}", *align([["rank", "cost", "ratio", "tiling"], *table]), sep="\n")
        if current is None or entries[0].cost < current.cost:
            winners[case] = entries[0].tiling
    if not winners:
        print("\nno tiling beats the profiles in use")
    elif options.write:
        print(f"\nadded {', '.join(search.write(winners))} to {search.operator.document.file}")
    else:
        print("\n--write adds the winners as profiles")
    return 0
