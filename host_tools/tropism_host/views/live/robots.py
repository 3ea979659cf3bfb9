"""The live page as the monitor's screen, for one real robot or a class."""

import math
from collections.abc import Callable, Sequence

from tropism_host.link.session import Session
from tropism_host.link.waiting import wait_until
from tropism_host.views.live.feed import Feed
from tropism_host.views.live.server import serve
from tropism_host.views.live.viewer import Show
from tropism_host.views.terminal import err

_LAST_WORD_S = 1


class LivePage:
    """Make it before the sessions open. `release` stops the robots that were started from here."""

    def __init__(self, sessions: Sequence[Session], release: Callable[[], None]) -> None:
        self._feeds = {session: Feed(session.port, session) for session in sessions}
        self._release = release
        for session, feed in self._feeds.items():
            session.listeners.append(feed.observe)

    def say(self, text: str) -> None:
        err.print(text)
        for feed in self._feeds.values():
            feed.say(text, quietly=len(self._feeds) > 1)

    def show(self, goes_on: Callable[[], bool]) -> None:
        with serve(Show(list(self._feeds.values()))):
            try:
                wait_until(lambda: not goes_on(), math.inf)
            finally:
                self._release()
                for feed in self._feeds.values():
                    feed.close()
                # The page's last picture is to show which robots have stopped.
                wait_until(lambda: not any(map(self._lags, self._feeds)), _LAST_WORD_S)

    def finish(self) -> None:
        for feed in self._feeds.values():
            if feed.history.running:
                err.print(f"The robot on {feed.name} was running when last seen.")

    def _lags(self, session: Session) -> bool:
        return self._feeds[session].history.running != session.running
