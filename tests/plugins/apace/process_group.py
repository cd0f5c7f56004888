"""Three ranks call a wheel's operators with gloo groups. The first argument is the folder that the wheel is in."""

import multiprocessing
import sys
from pathlib import Path

import pytest
import torch
import torch.distributed as dist

RANKS, ROWS, COLUMNS, K = 3, 6, 8, 128


def check(fused, group):
    rank, ranks = group.rank(), group.size()
    random = torch.Generator().manual_seed(0)
    a, b = (torch.randint(-1, 2, (ranks, rows, K), generator=random).float() for rows in (ROWS, COLUMNS))
    own_a = a[rank].to(torch.float8_e4m3fn)
    own_b = b[rank].T.contiguous().to(torch.float8_e4m3fn).T
    gathered = fused.gather(own_a, own_b, group=group)
    scattered = fused.scatter(own_a, own_b, head_m_size=1, group=group)
    assert (gathered.dtype, fused.scatter.evidence) == (torch.bfloat16, "host-standin")
    assert torch.equal(gathered.float(), a.flatten(0, 1) @ b[rank].T)
    assert torch.equal(scattered.float(), (a @ b.mT).sum(0).chunk(ranks)[rank])
    print(f"rank {rank} of {ranks} is right", flush=True)
    return own_a, own_b


def run_rank(rank):
    import fused

    dist.init_process_group("gloo", Path("store").absolute().as_uri(), world_size=RANKS, rank=rank)
    world, pair = dist.group.WORLD, dist.new_group([1, 2])
    a, b = check(fused, world)
    if rank != 0:
        check(fused, pair)
    with pytest.raises(ValueError, match="each rank gets an equal block of rows"):
        fused.scatter(a[:4], b, group=world)
    with pytest.raises(TypeError, match="does not take a: float32"):
        fused.gather(a.float(), b, group=world)
    with pytest.raises(TypeError, match="group must be a ProcessGroup, not str"):
        fused.gather(a, b, group="world")
    with pytest.raises(TypeError, match="takes neither out nor dtype"):
        fused.gather(a, b, group=world, dtype=torch.bfloat16)
    with pytest.raises(TypeError, match="pass this rank's torch tensors and group="):
        fused.gather(a, b)
    check(fused, world)
    dist.destroy_process_group()


if __name__ == "__main__":
    sys.path.insert(0, sys.argv[1])
    forked = [multiprocessing.get_context("fork").Process(target=run_rank, args=(n,)) for n in range(RANKS)]
    for each in forked:
        each.start()
    for each in forked:
        each.join()
    sys.exit(any(each.exitcode for each in forked))
