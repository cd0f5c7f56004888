"""`opreg init`."""

from __future__ import annotations

import argparse
import os
import shlex
from pathlib import Path

from opreg.authoring import scaffold
from opreg.authoring.scaffold.files import adding, schema_file
from opreg.authoring.scaffold.starters import FORMULA, find_starter
from opreg.planning.plugins import Plugins
from opreg.registry.index import all_names
from opreg.settings import Settings

_SAMPLE = "sample"
# Each file, its template, and a word that shows that a file of the user's own already does its job.
_FILES = (
    ("SConstruct", "SConstruct", "opreg"),
    (".gitignore", "gitignore", "build"),
    ("tox.ini", "tox.ini", "opreg"),
)


def run(options: argparse.Namespace, settings: Settings) -> int:
    root: Path = options.folder
    plugins = Plugins(root)
    files, kept = {}, []
    for path, template, word in _FILES:
        source = Path(scaffold.__file__).with_name("project") / template
        if not os.path.lexists(root / path):
            files[path] = source.read_text(encoding="utf-8")
        elif (root / path).is_file() and word.encode() in (root / path).read_bytes():
            kept.append(f"kept {path}")
        else:
            kept.append(f"kept {path}; add to it what {source} holds")
    files |= schema_file(root, plugins)
    if not (root / "registry").is_dir() or not all_names(root):
        files |= find_starter(plugins, None, FORMULA).render(_SAMPLE, {"formula": None, "dtypes": None})
    with adding(root, files):
        pass
    print("\n".join([*(f"wrote {path}" for path in files), *kept]))
    first = "" if root.resolve() == Path.cwd() else f"cd {shlex.quote(str(root))} && "
    print(f"next: `{first}scons` builds and checks, and `opreg new NAME` adds an operator")
    return 0
