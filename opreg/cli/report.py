"""`opreg report`."""

from __future__ import annotations

import argparse

from opreg.settings import Settings


def run(options: argparse.Namespace, settings: Settings) -> int:
    from opreg.execute.inventory import COMMON, Inventory
    from opreg.files import write_atomically
    from opreg.outputs.report import REPORT, read_results, render_report
    from opreg.outputs.report.estimates import read_traces

    rows = read_results(settings.root, settings.build_dir)
    page = render_report(settings.root.name, rows, read_traces(settings.root, settings.build_dir, rows))
    path = f"{settings.build_dir}/{REPORT}"
    Inventory(settings).add(COMMON, [path])
    write_atomically(settings.root / path, page.encode(errors="replace"))
    print(f"opreg: wrote {settings.root / path}")
    return 0
