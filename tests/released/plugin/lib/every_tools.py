"""A Toolchain and an Executor with the released members, and no others."""

import subprocess

from opreg.execute.executor import Executor, Finished
from opreg.plan import Step
from opreg.toolchain.base import Toolchain


class PlainToolchain(Toolchain):
    """Builds host units with `c++`."""

    target = "host"
    reason = "every chose it"
    release = None
    folder = "plain"
    watched = ()

    @property
    def roots(self):
        return {}

    def choose_soc(self):
        return None, "every has no choice"

    def support(self):
        return ()

    def compile(self, source, output, soc, flags, *, device):
        assert not device
        options = [*(f"-D{each}" for each in flags.defines), *(f"-I{each}" for each in flags.includes)]
        depfile = f"{output}.d"
        argv = ("c++", "-std=c++17", "-fPIC", "-DNO_ACL", *options, "-MD", "-MF", depfile, "-c", source)
        return Step("compile", (*argv, "-o", output), (source,), (output,), flags.includes, depfile)

    def link(self, objects, output, soc, flags):
        argv = ("c++", "-shared", *objects, *(f"-l{each}" for each in flags.libraries), "-o", output)
        return Step("link", argv, tuple(objects), (output,))

    def runtime(self, soc):
        return "", {}


class LoggingExecutor(Executor):
    jobs = 1

    def __init__(self, settings):
        self.settings = settings
        self.programs = []

    def run(self, step, root):
        self.programs.append(step.argv[0])
        environment = {**self.settings.environ, **step.environment}
        done = subprocess.run(step.argv, cwd=root, env=environment, capture_output=True, text=True)
        return Finished(done.returncode, done.stdout + done.stderr)

    def close(self):
        (self.settings.root / "executed.txt").write_text("\n".join(self.programs))
