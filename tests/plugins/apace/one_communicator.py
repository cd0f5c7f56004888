"""Two ranks call `gather` and then `scatter`, twice, on a communicator that they made themselves, as C callers do."""

import ctypes
import multiprocessing
import sys
import time
from pathlib import Path

import ml_dtypes
import numpy as np

from opreg.runtime.calling import plan_call
from opreg.runtime.launcher import AclLauncher
from opreg.runtime.manifest import Manifest

RANKS, ROWS, COLUMNS, K = 2, 4, 8, 128


def run_rank(rank, roots):
    manifests = {
        each.parent.name: Manifest.load(each, Path.cwd()) for each in Path().glob("build/**/manifest.json")
    }
    launchers = {name: AclLauncher(manifests[name]) for name in ("gather", "scatter")}
    hccl = launchers["gather"].acl.library
    root, communicator = ctypes.create_string_buffer(4108), ctypes.c_void_p()
    if rank == 0:
        assert hccl.HcclGetRootInfo(root) == 0
        roots.put(root.raw)
    config = (ctypes.c_uint32 * 2)(1, rank)
    root = root if rank == 0 else roots.get()
    assert hccl.HcclCommInitRootInfoConfig(RANKS, root, rank, config, ctypes.byref(communicator)) == 0
    # Rank 0 must wait for this one to open its channels.
    time.sleep(0.5 * rank)

    random = np.random.default_rng(0)
    for name in ("gather", "scatter") * 2:
        a, b = (random.integers(-1, 2, (RANKS, rows, K)) for rows in (ROWS, COLUMNS))
        if name == "gather":
            wanted = np.concatenate(a) @ b[rank].T
        else:
            wanted = np.split(sum(a[each] @ b[each].T for each in range(RANKS)), RANKS)[rank]
        launcher = launchers[name]
        launcher.communicator = communicator.value
        shapes = {"a": a.shape, "b": b.shape}
        call = plan_call(launcher.manifest, launcher.manifest.variants, shapes, {}, launcher.refusal)
        inputs = {"a": a[rank].astype(ml_dtypes.float8_e4m3fn), "b": b[rank].astype(ml_dtypes.float8_e4m3fn)}
        c = np.zeros(wanted.shape, ml_dtypes.bfloat16)
        launcher.run(call, inputs, {"c": c})
        np.testing.assert_array_equal(c.astype(np.int64), wanted)
        print(f"rank {rank}: {name} is right", flush=True)


if __name__ == "__main__":
    forking = multiprocessing.get_context("fork")
    queue = forking.SimpleQueue()
    ranks = [forking.Process(target=run_rank, args=(rank, queue)) for rank in range(RANKS)]
    for each in ranks:
        each.start()
    for each in ranks:
        each.join()
    sys.exit(any(each.exitcode for each in ranks))
