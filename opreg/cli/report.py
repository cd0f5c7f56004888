"""`opreg report`."""

from __future__ import annotations

import argparse

from opreg.settings import Settings


def run(options: argparse.Namespace, settings: Settings) -> int:
    from opreg.execute.inventory import COMMON, Inventory
    from opreg.files import write_atomically
    from opreg.outputs.report import REPORT, read_results, render_report

    page = render_report(settings.root.name, read_results(settings.root))
    Inventory(settings.root).add(COMMON, [REPORT])
    write_atomically(settings.root / REPORT, page.encode(errors="replace"))
    print(f"opreg: wrote {settings.root / REPORT}")
    return 0
