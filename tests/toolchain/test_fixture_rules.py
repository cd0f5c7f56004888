import pytest

from opreg.hardware import SOCS
from opreg.plan import Flags
from opreg.toolchain.fixture.layout import VERSIONS
from opreg.toolchain.fixture.rules import Command, RefusedError
from opreg.toolchain.select import select_toolchain


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("k.cpp", "k.o", "libascendcl.so"):
        (tmp_path / name).touch()


@pytest.mark.parametrize("series", VERSIONS)
def test_every_mode_of_a_release_gives_lines_that_its_compiler_takes(machine, series):
    machine.install(VERSIONS[series])
    modes = [{}, {"debug": True}, {"sanitize": True, "debug": True}, {"target": "cann-sim"}]
    socs = [SOCS["Ascend310P3"], SOCS["Ascend910_9391"]]
    if series >= (9, 0):
        modes.append({"target": "cann-cpu"})
        socs.append(SOCS["Ascend950DT_9582"])
    for mode in modes:
        toolchain = select_toolchain(machine.settings(**mode))
        for soc in socs:
            for device in (True, False):
                command = Command(
                    toolchain.compile("k.cpp", "k.o", soc, Flags(), device=device).argv[1:], series
                )
                assert (command.device, command.arch) == (device, str(soc.arch) if device else None)
            assert Command(toolchain.link(["k.o"], "k.so", soc, Flags()).argv[1:], series).values("") == [
                "k.o"
            ]


@pytest.mark.parametrize(
    ("series", "line", "message"),
    [
        ((8, 2), "-xasc -c k.cpp", "unknown argument: '-x asc'"),
        ((8, 2), "-x cce --cce-aicore-arch=dav-c220 -c k.cpp", "'kernel_operator.h' file not found"),
        ((8, 2), "--shared k.o", "need --cce-fatobj-link"),
        ((8, 5), "-xasc --npu-arch=dav-3510 -c k.cpp", "unknown argument: '--npu-arch=dav-3510'"),
        ((8, 5), "--run-mode=cpu -c k.cpp", "unknown argument"),
        ((9, 0), "-dc k.cpp", "unknown argument"),
        ((9, 2), "-mllvm -made-up -c k.cpp", "unknown argument"),
        ((9, 2), "-xasc -c k.cpp", "needs an architecture"),
        ((9, 2), "-Igone -c k.cpp", "no such include folder: 'gone'"),
        ((9, 2), "-c gone.cpp", "no such file"),
        ((9, 2), "-c k.cpp -o", "argument to '-o' is missing"),
        ((9, 2), "--sanitizer -g -O0 -c k.cpp", "does not work at -O0"),
        ((9, 2), "--shared k.o -L. -lascendcl -lgone", "unable to find library -lgone"),
        ((9, 2), "--shared k.o -L. -lascendcl --run-mode=cpu", "cannot link ascendcl"),
        ((9, 2), "-xasc --npu-arch=dav-2201 --shared k.o", "objects read as source"),
    ],
)
def test_refusals(series, line, message):
    with pytest.raises(RefusedError, match=message):
        Command(line.split(), series)
