"""Captures an operator's call in a graph on the host model, and replays it on other data."""

import contextlib
import ctypes
import dataclasses

import numpy as np

from opreg.checks.case_selection import Refused, Selection
from opreg.checks.subject import Subject
from opreg.checks.trial import Trial, make_call
from opreg.runtime.launcher import AclLauncher

GLOBAL_MODE = 0


class Replayer(AclLauncher):
    """The tensors hold zeros while the call is captured. The case's data arrives only for the replay."""

    def run(self, call, inputs, outputs):
        arrays = {name: array for name, array in {**inputs, **outputs}.items() if array is not None}
        blank = {name: np.zeros_like(array) for name, array in arrays.items() if name not in outputs}
        graph = ctypes.c_void_p()
        with self.staged(dataclasses.replace(call, checked=False), blank, outputs) as launch:
            addresses = {name: address for address, name in self._names.items()}
            for name, array in outputs.items():
                self.acl.upload(addresses[name], np.zeros_like(array))
            self.acl.call("aclmdlRICaptureBegin", self.stream, GLOBAL_MODE)
            try:
                launch()
            finally:
                self.acl.call("aclmdlRICaptureEnd", self.stream, ctypes.byref(graph))
            for name, array in arrays.items():
                self.acl.upload(addresses[name], array)
            self.acl.call("aclmdlRIExecuteAsync", graph, self.stream)
            self.acl.call("aclmdlRIDestroy", graph)


def replay(manifest, variant):
    """The finding for each smoke case of a built variant. Raises if the call cannot be captured."""
    subject = Subject(manifest, variant)
    with contextlib.closing(Replayer(manifest)) as launcher:
        selection = Selection(subject, lambda case, each: launcher.refusal(make_call(case, each)), (), ())
        cases = [case for case in selection.cases("smoke") if not isinstance(case, Refused)]
        return [Trial(subject, case).run(launcher) for case in cases]
