"""`opreg schema`."""

from __future__ import annotations

import argparse
import json
import sys

from opreg.planning.plugins import Plugins
from opreg.registry.published import published_schema
from opreg.settings import Settings


def run(options: argparse.Namespace, settings: Settings) -> int:
    plugins = Plugins(settings.root)
    print(json.dumps(published_schema(plugins.schemas()), indent=1))
    for problem in plugins.broken.values():
        print(problem._replace(warning=True), file=sys.stderr)
    return 0
