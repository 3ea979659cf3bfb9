"""Events in words."""

from tropism_host import events
from tropism_host.events import AnyEvent, How
from tropism_host.views.wording import counted


def figure(value: float | None) -> str:
    """Three digits or more, whatever the range of the rewards."""
    if value is None:
        return "-"
    size = abs(value)
    return f"{value:.{0 if size >= 100 or value % 1 == 0 else 1 if size >= 10 else 2 if size >= 1 else 3}f}"


def mark(how: How) -> str:
    return "" if how == "policy" else f" ({how})"


def reading(value: float | None) -> str:
    return "dead" if value is None else figure(value)


def result(event: events.Trial | events.Score) -> str:
    if isinstance(event, events.Score):
        if event.source == "host":
            return f"rewarded {figure(event.reward)}"
        return "unanswered" if event.reward is None else f"unanswered, scored {figure(event.reward)}"
    if event.reward is None:
        return "awaits its reward" if event.waiting else event.outcome
    return f"{'clamped to' if event.outcome == 'clamped' else 'scored'} {figure(event.reward)}"


def news(event: AnyEvent) -> str | None:
    """The events that happen now and then. The text may have several lines."""
    match event:
        case events.Hello():
            lines = [f"robot {event.boot} on {event.board}, {'running' if event.running else 'standing'}"]
            lines += [f"note: {note}" for note in event.notes]
            if event.fault:
                lines.append(f"last fault ({event.fault.reason}): {event.fault.detail.rstrip()}")
            return "\n".join(lines)
        case events.Started():
            return f"started ({event.reason})"
        case events.Stopped(detail=str(detail)):
            return f"stopped on a fault ({event.reason}): {detail.rstrip()}"
        case events.Stopped():
            return f"stopped ({event.reason})"
        case events.Change():
            return f"{event.state} has noticed that the world changed"
        case events.Force(behaviour=None):
            return f"{event.state} chooses for itself again"
        case events.Force():
            return f"{event.state} is forced to {event.behaviour} from its next trial"
        case events.Freeze():
            return f"learning is {'frozen' if event.frozen else 'on again'} from the next trials"
        case events.Note():
            return f"note: {event.text}"
        case events.Lost():
            return f"lost {counted(event.last - event.first + 1, 'journal entry', 'journal entries')}"
    return None
