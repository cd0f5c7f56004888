"""Barriers and flags."""

# Parameters keep TileLang's names, as kernels may pass them by keyword.
# ruff: noqa: N803

from __future__ import annotations

from typing import Any

from opreg.errors import suggest

from .cores import CUBE, SURVEY, VECTOR, Core, current
from .faults import KernelError, here
from .launch import Message
from .ordering import PIPES

_OWNERS = {"v": VECTOR, "mte3": VECTOR, "m": CUBE, "mte1": CUBE, "fix": CUBE}
_EVENTS, _CROSS_FLAGS = 8, 16


def _pipe(name: str) -> str:
    if name.lower() not in (*PIPES, "all"):
        raise KernelError(f'unknown pipe "{name}"', suggest(name, PIPES))
    return name.lower()


def _number(flag: Any, limit: int) -> int:
    if not 0 <= int(flag) < limit:
        raise KernelError(f"there is no flag {int(flag)}", f"they are numbered from 0 to {limit - 1}")
    return int(flag)


def _is_mine(core: Core, *pipes: str) -> bool:
    """Outside a scope, a flag goes to the side that has its pipes, else to that of the statement before."""
    if core.side == SURVEY or core.scope:
        return bool(core.side)
    otherwise = core.last_side if core.launch.options.auto_combine else core.side
    return next((_OWNERS[pipe] for pipe in pipes if pipe in _OWNERS), otherwise) == core.side


def barrier_all() -> None:
    core = current()
    for (src, dst, number), queue in core.flags.items():
        if len(queue) > 1:
            message = f'deadlock: ("{src}", "{dst}", {number}) is set again while it is still set'
            remedy = f"that holds up its pipe, and the barrier at {here()} comes before the wait that would free it"
            raise KernelError(message, remedy, queue[-1][1])
    core.pipes.drain()


def pipe_barrier(pipe: str) -> None:
    if (name := _pipe(pipe)) == "all":
        barrier_all()
    else:
        current().pipes.order(name, name)


def set_flag(src: str, dst: str, eventId: Any) -> None:
    core, key = current(), (_pipe(src), _pipe(dst), _number(eventId, _EVENTS))
    if _is_mine(core, *key[:2]):
        if len(core.flags[key]) == 2:
            message = f'deadlock: ("{src}", "{dst}", {key[2]}) is set a third time with no wait between'
            raise KernelError(message, "wait for it before it is set again, or use another number")
        core.flags[key].append(
            ({} if core.pipes.automatic else core.pipes.signal(key[0], local=True), here())
        )


def wait_flag(src: str, dst: str, eventId: Any) -> None:
    core, key = current(), (_pipe(src), _pipe(dst), _number(eventId, _EVENTS))
    if _is_mine(core, *key[:2]):
        if not core.flags[key]:
            remedy = f'put T.set_flag("{src}", "{dst}", {key[2]}) before it, or the core hangs'
            raise KernelError(f'unpaired flag: nothing has set ("{src}", "{dst}", {key[2]})', remedy)
        core.pipes.receive(core.flags[key].popleft()[0], key[1])


def set_cross_flag(pipe: str, flag: Any, mode: int = 2) -> None:
    core, number = current(), _number(flag, _CROSS_FLAGS)
    if not _is_mine(core, _pipe(pipe)):
        return
    if mode == 2:
        core.launch.send(core, number, _pipe(pipe), here())
    else:
        group = core.launch.members(core.side, core.block if mode == 1 else None)
        core.launch.post(core.number, group, group, number, Message(core.pipes.signal(_pipe(pipe)), here()))


def wait_cross_flag(flag: Any, pipe: str = "") -> None:
    core, number = current(), _number(flag, _CROSS_FLAGS)
    if _is_mine(core):
        remedy = "each wait needs a T.set_cross_flag from the cube core, or one from both vector cores"
        core.launch.collect(core, number, f"cross flag {number}", remedy)


def sync_all() -> None:
    core = current()
    if core.side != SURVEY:
        everyone = sorted(core.launch.members(CUBE) + core.launch.members(VECTOR))
        core.pipes.drain()
        core.launch.post(core.number, everyone, everyone, "all", Message(core.pipes.signal("all"), here()))
        core.launch.collect(core, "all", "T.sync_all()", "every core of every block must reach it")
