"""Projects on the toy backend, and ways to look at what a build did."""

import re
from pathlib import Path

TOY = "backend: toy\ndtypes: [float32, int32]\n"
_HERE = Path(__file__).parent / "scons"


def toy_files(*names):
    files = {f"backends/{file}": (_HERE / file).read_text() for file in ("toy.py", "toy.cpp.j2")}
    for name in names:
        files |= {
            f"registry/{name}.yaml": TOY,
            f"operators/{name}/scale.h": '#include "nested/value.h"\n',
            f"operators/{name}/nested/value.h": "#define SCALE 2\n",
            f"operators/{name}/only_int32.h": "// nothing yet\n",
            f"operators/{name}/reference.py": "def expected(x):\n    return 2 * x\n",
        }
    return files


def ran(run):
    """The titles of the steps and checks that really ran, the host model's aside."""
    titles = re.findall(r"^\[\d+/\d+\] ([^:\n]+)", run.stdout, re.MULTILINE)
    return sorted(title for title in titles if "from the cache" not in title and "host model" not in title)


def products(project):
    """The content of every object, library and generated source of the operators."""
    files = (project.root / "build").glob("*/Ascend*/**/*")
    return {
        str(file.relative_to(project.root)): file.read_bytes()
        for file in files
        if file.is_file() and file.parent.name != "checks" and not file.parent.name.startswith("part-")
    }


def compiler(project, before="", after=""):
    """A compiler that runs shell commands around the real one. Returns its setting."""
    script = project.write("tools/cxx", f'#!/bin/sh\n{before}\nc++ "$@" || exit\n{after}\n')
    script.chmod(0o755)
    return f"cxx={script}"
