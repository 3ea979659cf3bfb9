"""The fields of each frame that a robot sends, in their order on the wire."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, convert
from msgspec.structs import asdict

from tropism_host.events import BehaviourInfo, Fault, Hello, How, Outcome, RewardKind, StateInfo

MAX_PARTS = 256

Whole = Annotated[int, Meta(ge=0, le=2**53)]
Fine = Annotated[int, Meta(ge=-(2**53), le=2**53)]
"""Thousandths of a reward unit."""

_ENTRY = {"number": Whole, "robot_ms": Whole}
_TRIAL = _ENTRY | {"id": Whole, "state": str, "behaviour": str, "how": How}

FIELDS: dict[str, dict[str, Any]] = {
    "start": _ENTRY | {"reason": str},
    "stop": _ENTRY | {"reason": str, "detail": str | None},
    "choose": _TRIAL | {"chance": Whole | None},
    "trial": _TRIAL | {"span_ms": Whole, "outcome": Outcome, "reward": Fine | None},
    "score": _TRIAL | {"source": Literal["host", "unanswered"], "reward": Fine | None},
    "change": _ENTRY | {"state": str},
    "freeze": _ENTRY | {"frozen": bool},
    "force": _ENTRY | {"state": str, "behaviour": str | None},
    "saved": _ENTRY,
    "note": _ENTRY | {"text": str},
    "control": {"robot_ms": Whole, "state": str | None, "behaviour": str | None},
    "sense": {"robot_ms": Whole, "left": int, "right": int, "sensors": list[Any]},
    "stats": {"robot_ms": Whole, "number": Whole, "state": str, "behaviour": str}
    | {"tries": Whole, "trials": Whole, "mean": Fine | None, "estimate": Fine | None, "bonus": Fine | None},
    "health": {"robot_ms": Whole, "number": Whole, "running": bool, "state": str | None}
    | {"behaviour": str | None, "reaction_us": Whole, "missed_ticks": Whole}
    | {"damaged_to_robot": Whole, "dropped_by_robot": Whole, "unanswered": Whole},
    "gone": {"oldest": Whole},
    "ok": {"command": int, "number": Whole, "repeated": bool},
    "no": {"command": int, "code": str, "reason": str},
}

_SHAPES = {kind: tuple[tuple(fields.values())] for kind, fields in FIELDS.items()}  # type: ignore[misc]


def named_fields(kind: str, fields: list[Any]) -> dict[str, Any]:
    """Raises ValueError unless `fields` are those of a frame of this kind."""
    if kind not in FIELDS:
        raise ValueError(f"no frame is called {kind}")
    return dict(zip(FIELDS[kind], convert(fields, _SHAPES[kind]), strict=True))


class _Robot(Struct, array_like=True, tag="robot"):
    number: Whole
    robot_ms: Whole
    version: str
    board: str
    seed: int
    tick_ms: Whole
    sensors: list[str]
    running: bool
    newest_command: Whole


class _State(Struct, array_like=True, tag="state"):
    name: str
    trial_ms: Whole
    rewards: tuple[int, int]
    reward_kind: RewardKind
    missing: int | None
    policy: str
    settings: dict[str, Any]
    shared: list[int]
    forced: str | None
    frozen: bool
    changes: int


class _Behaviour(Struct, array_like=True, tag="behaviour"):
    name: str
    row: Annotated[list[int], Meta(min_length=3)]


class _Note(Struct, array_like=True, tag="note"):
    text: str


class _Fault(Struct, array_like=True, tag="fault"):
    reason: str
    detail: str


class Description:
    """The `about` frames that answer one request, which may come in any order and more than once."""

    def __init__(self, boot: str, request: int) -> None:
        self.boot = boot
        self.request = request
        self._count = 1
        self._parts: dict[int, Any] = {}

    def add(self, fields: list[Any]) -> None:
        index, count = convert(fields[1:3], tuple[Whole, Whole])
        if not index < count <= MAX_PARTS:
            raise ValueError("no such part")
        self._parts[index] = convert(fields[3:], _State | _Behaviour | _Note | _Fault if index else _Robot)
        self._count = count

    def first_missing(self) -> int | None:
        return next((index for index in range(self._count) if index not in self._parts), None)

    @property
    def newest_command(self) -> int:
        return int(self._parts[0].newest_command)

    def hello(self, host_time: float) -> Hello:
        states: list[StateInfo] = []
        notes, fault = [], None
        for index in range(1, self._count):
            match part := self._parts[index]:
                case _State():
                    states.append(StateInfo(**asdict(part), behaviours=[]))
                case _Behaviour() if states:
                    states[-1].behaviours.append(BehaviourInfo(part.name, part.row))
                case _Note():
                    notes.append(part.text)
                case _Fault():
                    fault = Fault(part.reason, part.detail)
        robot = asdict(self._parts[0])
        del robot["newest_command"]
        return Hello(**robot, host_time=host_time, boot=self.boot, states=states, notes=notes, fault=fault)
