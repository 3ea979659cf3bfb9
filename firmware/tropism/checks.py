"""Names the mistakes in a program before the robot moves."""

from tropism.errors import ProgramError
from tropism.native import const
from tropism.state import HOST, State, Total

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from tropism.bot import Bot
    from tropism.interfaces import Behaviour, Manoeuvre

_MAX_NAME = const(64)
_MAX_STATES = const(16)
_MAX_ARMS = const(64)
_MAX_BEHAVIOURS = const(128)
_MAX_MS = const(3_600_000)
_MAX_REWARD = const(32767)

_Generator = type(step for step in "")


def _require(holds: object, state: object, cure: str) -> None:
    if not holds:
        raise ProgramError("state %r: %s" % (state, cure))


def _is_name(name: object) -> bool:
    return isinstance(name, str) and 0 < len(name) <= _MAX_NAME


def _is_within(value: "Any", low: int, high: int) -> bool:
    return type(value) is int and low <= value <= high


def named_behaviours(state: str, behaviours: "Any") -> "list[tuple[str, Behaviour]]":
    _require(_is_name(state), state, "its name must be a string of 1 to 64 characters")
    _require(isinstance(behaviours, (list, tuple)), state, "give its behaviours as a list")
    _require(behaviours, state, "it has no behaviours; give it at least one")
    _require(len(behaviours) <= _MAX_ARMS, state, "it has more than 64 behaviours")
    pairs: list[tuple[Any, Any]] = []
    for entry in behaviours:
        is_pair = isinstance(entry, (list, tuple)) and len(entry) == 2
        name, function = entry if is_pair else (getattr(entry, "__name__", None), entry)
        _require(callable(function), state, "%r is not a function; list behaviours uncalled" % (function,))
        _require(
            _is_name(name) and name != "<lambda>",
            state,
            'a behaviour needs a name of 1 to 64 characters; write ("name", function)',
        )
        _require(
            all(name != other for other, _ in pairs),
            state,
            'two behaviours are named %r; write one as ("other name", function)' % name,
        )
        pairs.append((name, function))
    return pairs


def check_state(state: State) -> None:
    name, reward, rewards = state.name, state.reward, state.rewards
    _require(state.when is None or callable(state.when), name, "when= takes a function of bot")
    _require(
        state.policy is None or callable(state.policy), name, "policy= takes a class, as UCB1 or UCB1.using()"
    )
    _require(_is_within(state.trial_ms, 1, _MAX_MS), name, "trial_ms must be an integer from 1 to 3600000")
    _require(
        isinstance(rewards, (list, tuple))
        and len(rewards) == 2
        and _is_within(rewards[0], -_MAX_REWARD, _MAX_REWARD)
        and _is_within(rewards[1], rewards[0] + 1, _MAX_REWARD),
        name,
        "rewards= takes (low, high): integers within +-32767, low below high",
    )
    _require(
        reward is not None or len(state.behaviours) == 1,
        name,
        "it needs reward= to choose between its behaviours",
    )
    _require(
        reward in (None, HOST) or callable(reward.function if isinstance(reward, Total) else reward),
        name,
        "reward= takes a function of bot, Total(function) or HOST",
    )
    if state.missing is not None or state.wait_ms is not None:
        _require(reward == HOST, name, "missing= and wait_ms= go with reward=HOST")
    _require(
        state.missing is None or _is_within(state.missing, rewards[0], rewards[1]),
        name,
        "missing= must be an integer within rewards=",
    )
    _require(
        state.wait_ms is None or _is_within(state.wait_ms, 1, _MAX_MS),
        name,
        "wait_ms must be an integer from 1 to 3600000",
    )


def check_program(states: "Any", bot: "Bot") -> "list[State]":
    """The states, ready to run."""
    if not (isinstance(states, (list, tuple)) and states and all(isinstance(s, State) for s in states)):
        raise ProgramError("STATES must be a list of State(...), highest priority first")
    if len(states) > _MAX_STATES or sum(len(state.behaviours) for state in states) > _MAX_BEHAVIOURS:
        raise ProgramError("a program may have 16 states and 128 behaviours at most")
    for index, state in enumerate(states):
        for higher in states[:index]:
            _require(higher.name != state.name, state.name, "two states have this name; rename one")
            _require(
                higher.when is not None and higher.when is not state.when,
                state.name,
                "it can never run, because %r above it always wins; reorder them or change when="
                % higher.name,
            )
    return [_ready(state, bot) for state in states]


class _Probe:
    """Stands in for the bot while a behaviour is called, which runs none of a generator's body."""

    def __init__(self, bot: "Bot", refuse: "Callable[..., None]") -> None:
        self._bot = bot
        self.drive = refuse  # a plain function may loop on it for ever
        self.was_read = False

    def __getattr__(self, name: str) -> object:
        self.was_read = True
        return getattr(self._bot, name)


def _ready(state: State, bot: "Bot") -> State:
    behaviours = [_checked(state.name, name, behaviour, bot) for name, behaviour in state.behaviours]
    return state if behaviours == state.behaviours else state.replace(behaviours=behaviours)


def _checked(state: str, name: str, behaviour: "Any", bot: "Bot") -> "tuple[str, Behaviour]":
    cure = "behaviour %r is a plain function, not a generator; write `yield bot.drive(...)` in it" % name
    probe = _Probe(bot, lambda *_, **__: _require(False, state, cure))
    try:
        manoeuvre = behaviour(probe)
    except TypeError as error:
        raise ProgramError("state %r: behaviour %r must take bot alone (%s)" % (state, name, error))
    _require(isinstance(manoeuvre, _Generator), state, cure)
    return name, _called_late(behaviour) if probe.was_read else behaviour


def _called_late(behaviour: "Behaviour") -> "Behaviour":
    """Behaviours are called ahead of time, when a lambda that reads a sensor would get an old value."""

    def late(bot: "Bot") -> "Manoeuvre":
        yield from behaviour(bot)

    return late
