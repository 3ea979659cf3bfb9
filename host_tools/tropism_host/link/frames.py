"""The fields of each frame that a robot sends, in their order on the wire."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, convert, defstruct
from msgspec.structs import asdict

from tropism_host import events
from tropism_host.events import BehaviourInfo, Fault, Hello, How, Outcome, RewardKind, StateInfo

MAX_PARTS = 1024

Whole = Annotated[int, Meta(ge=0, le=2**53)]
Fine = Annotated[int, Meta(ge=-(2**53), le=2**53)] | None
"""Thousandths of a reward unit."""


class Frame:
    """A kind of frame, and the event that it becomes. Any fields after those named here are passed over.

    A field given as `(type, default)` need not be there, and another may stand in its place.
    """

    def __init__(self, event: Any, **fields: Any) -> None:
        self.event = event
        self._fine = [name for name, kind in fields.items() if kind is Fine]
        self._optional = {name: kind for name, kind in fields.items() if type(kind) is tuple}
        layout = [(name, Any, None) if name in self._optional else (name, fields[name]) for name in fields]
        self._shape = defstruct("Fields", layout, array_like=True)

    def read(self, fields: list[Any]) -> dict[str, Any]:
        """The fields by name, with rewards in reward units. Raises ValueError if they do not fit."""
        named = asdict(convert(fields, self._shape))
        for name in self._fine:
            if named[name] is not None:
                named[name] /= 1000
        for name, (kind, default) in self._optional.items():
            named[name] = default if named[name] is None else _if_it_fits(named[name], kind, default)
        return named


def _if_it_fits(value: object, kind: Any, default: Any) -> Any:
    try:
        return convert(value, kind)
    except ValueError:
        return default


_ENTRY = {"number": Whole, "robot_ms": Whole}
_REPORT = {"robot_ms": Whole, "number": Whole}
_TRIAL = _ENTRY | {"id": Whole, "state": str, "behaviour": str, "how": How}
_LEADER = {"state": str | None, "behaviour": str | None}
_TALLY = {"state": str, "behaviour": str, "tries": Whole, "trials": Whole}
_TROUBLES = dict.fromkeys(["missed_ticks", "damaged_to_robot", "dropped_by_robot", "unanswered"], Whole)

FRAMES = {
    "start": Frame(events.Started, **_ENTRY, reason=str),
    "stop": Frame(events.Stopped, **_ENTRY, reason=str, detail=str | None),
    "choose": Frame(events.Choice, **_TRIAL, chance=Whole | None, clues=(list[int], ())),
    "trial": Frame(events.Trial, **_TRIAL, span_ms=Whole, outcome=Outcome, reward=Fine),
    "score": Frame(events.Score, **_TRIAL, source=Literal["host", "unanswered"], reward=Fine),
    "change": Frame(events.Change, **_ENTRY, state=str),
    "freeze": Frame(events.Freeze, **_ENTRY, frozen=bool),
    "force": Frame(events.Force, **_ENTRY, state=str, behaviour=str | None),
    "saved": Frame(events.Saved, **_ENTRY),
    "note": Frame(events.Note, **_ENTRY, text=str),
    "control": Frame(events.Control, robot_ms=Whole, **_LEADER),
    "sense": Frame(events.Sense, robot_ms=Whole, left=int, right=int, sensors=list[Any]),
    "stats": Frame(events.Stats, **_REPORT, **_TALLY, mean=Fine, estimate=Fine, bonus=Fine),
    "health": Frame(events.Health, **_REPORT, running=bool, **_LEADER, reaction_us=Whole, **_TROUBLES),
    "gone": Frame(None, oldest=Whole),
    "ok": Frame(None, command=int, number=Whole, repeated=bool),
    "no": Frame(None, command=int, code=str, reason=str, newest_command=(Whole, None)),
}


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
    clues: Any = None


class _Shared(Struct, array_like=True, tag="shared"):
    more: list[int]


class _Behaviour(Struct, array_like=True, tag="behaviour"):
    name: str
    row: Annotated[list[int], Meta(min_length=3)]


class _Note(Struct, array_like=True, tag="note"):
    text: str


class _Fault(Struct, array_like=True, tag="fault"):
    reason: str
    detail: str


_PARTS = {part.__struct_config__.tag: part for part in (_State, _Shared, _Behaviour, _Note, _Fault)}


class Description:
    """The `about` frames that answer one request, which may come in any order and more than once."""

    def __init__(self, boot: str) -> None:
        self.boot = boot
        self._count = 1
        self._parts: dict[int, Any] = {}

    def add(self, fields: list[Any]) -> None:
        index, count, name = convert(fields[1:4], tuple[Whole, Whole, str])
        if not index < count <= MAX_PARTS:
            raise ValueError("no such part")
        shape = _PARTS.get(name) if index else _Robot
        self._parts[index] = shape and convert(fields[3:], shape)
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
                    part.clues = _if_it_fits(part.clues, list[str], [])
                    states.append(StateInfo(**asdict(part), behaviours=[]))
                case _Shared() if states:
                    states[-1].shared.extend(part.more)
                case _Behaviour() if states:
                    states[-1].behaviours.append(BehaviourInfo(part.name, part.row))
                case _Note():
                    notes.append(part.text)
                case _Fault():
                    fault = Fault(part.reason, part.detail)
        robot = asdict(self._parts[0])
        del robot["newest_command"]
        return Hello(**robot, host_time=host_time, boot=self.boot, states=states, notes=notes, fault=fault)
