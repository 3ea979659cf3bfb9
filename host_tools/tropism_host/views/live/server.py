"""The live page's server: on loopback, and only for whoever has the printed address."""

import asyncio
import os
import secrets
import socket
import sys
import threading
import traceback
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import msgspec
from aiohttp import WSMsgType, web
from aiohttp.typedefs import Handler

from tropism_host.views.live.orders import Order
from tropism_host.views.live.viewer import Show, Viewer
from tropism_host.views.page.document import asset, document
from tropism_host.views.terminal import err

_FRAME_S = 0.05
_FAREWELL_S = 1
_LONGEST_ORDER = 4096
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


@contextmanager
def serve(show: Show) -> Iterator[str]:
    """Serve `show` from a thread, say where, and open a browser there. Gives the address."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = _Server(show, listener)
        thread = threading.Thread(target=server.run, name="tropism page", daemon=True)
        thread.start()
        try:
            err.print(f"Watch at {server.address}\nCtrl-C ends it.")
            threading.Thread(target=_open_browser, args=[server.address], daemon=True).start()
            yield server.address
        finally:
            server.closing.set()
            thread.join(3 * _FAREWELL_S)


def _open_browser(address: str) -> None:
    # Without a display, Linux would let a text browser take over the terminal.
    if sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"} & set(os.environ):
        webbrowser.open(address)


class _Server:
    def __init__(self, show: Show, listener: socket.socket) -> None:
        self._show, self._listener = show, listener
        self._host = "{}:{}".format(*listener.getsockname())
        self._secret = secrets.token_urlsafe(24)
        self.address = f"http://{self._host}/{self._secret}/"
        self.closing = threading.Event()
        self._feeding: set[asyncio.Task[None]] = set()

    def run(self) -> None:
        asyncio.run(self._serve())

    async def _serve(self) -> None:
        app = web.Application(middlewares=[self._guard])
        app.add_routes([web.get("/{secret}/", self._page), web.get("/{secret}/socket", self._socket)])
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=_FAREWELL_S)
        await runner.setup()
        await web.SockSite(runner, self._listener).start()
        while not self.closing.is_set():
            await asyncio.sleep(_FRAME_S)
        if self._feeding:
            await asyncio.wait(self._feeding, timeout=_FAREWELL_S)
        await runner.cleanup()

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        headers, origin = request.headers, f"http://{self._host}"
        offered = request.match_info.get("secret", "").encode(errors="replace")
        if not (
            secrets.compare_digest(offered, self._secret.encode())
            and headers.get("Host") == self._host
            and headers.get("Origin", origin) == origin
            and headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin")
        ):
            raise web.HTTPForbidden(text="Paste the whole address that Tropism printed into the address bar.")
        return await handler(request)

    async def _page(self, _: web.Request) -> web.Response:
        body, may_connect = asset("live/body.html"), f"ws://{self._host}"
        page = document("Tropism", body, "live/live.css", ["live/live.js"], may_connect)
        return web.Response(text=f"<!DOCTYPE html>{page}", content_type="text/html", headers=_HEADERS)

    async def _socket(self, request: web.Request) -> web.WebSocketResponse:
        page = web.WebSocketResponse(max_msg_size=_LONGEST_ORDER, compress=False, timeout=_FAREWELL_S)
        await page.prepare(request)
        viewer = Viewer(self._show)
        self._feeding.add(feeding := asyncio.create_task(self._feed(page, viewer)))
        try:
            async for message in page:
                if message.type is WSMsgType.TEXT:
                    with suppress(msgspec.DecodeError):
                        viewer.obey(msgspec.json.decode(message.data, type=Order))
        finally:
            self._feeding.discard(feeding)
            feeding.cancel()
        return page

    async def _feed(self, page: web.WebSocketResponse, viewer: Viewer) -> None:
        """A frame goes even if it is empty, so that a page can tell a server that hangs."""
        try:
            while True:
                is_last = self.closing.is_set()
                # On another thread, so that a stop never waits for a frame.
                frame = await asyncio.to_thread(viewer.changes) | ({"ended": True} if is_last else {})
                await page.send_str(msgspec.json.encode(frame).decode())
                if is_last:
                    break
                await asyncio.sleep(_FRAME_S)
        except ConnectionError:
            pass
        except Exception:
            err.print(f"The page could not be updated.\n{traceback.format_exc()}")
        await page.close()
