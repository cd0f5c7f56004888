import sys

import pytest

from opreg.checks.ranks.commands import commands


@pytest.mark.parametrize(
    ("launcher", "expected"),
    [
        ("torchrun", ["torchrun --standalone --nproc-per-node=2 --no-python W"]),
        ("/opt/mpirun --oversubscribe", ["/opt/mpirun --oversubscribe -n 2 W"]),
        ("srun -c 4", ["srun -c 4 --nodes=1 --ntasks=2 W"]),
        ("mine --copies={ranks}", ["mine --copies=2 W"]),
        ("nice", ["nice W 0", "nice W 1"]),
    ],
)
def test_each_launcher_is_told_the_count_in_its_own_words(launcher, expected):
    worker = f"{sys.executable} -m opreg.checks.ranks.worker job"
    assert [" ".join(argv).replace(worker, "W") for argv in commands(launcher.split(), 2, "job")] == expected
