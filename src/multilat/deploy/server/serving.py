"""Run a model's app on Uvicorn."""

import errno
import os
import socket
from collections.abc import Callable
from typing import Any

from multilat.deploy.server.access import KEY_VARIABLE, find_key, is_loopback
from multilat.deploy.server.app import make_app
from multilat.deploy.server.limits import Limits
from multilat.errors import MultilatError, import_extra
from multilat.jobs.given_models import AnyModel


def serve(
    model: AnyModel,
    host: str = "127.0.0.1",
    port: int = 8000,
    *,
    api_key: str | None = None,
    max_rows: int = Limits.max_rows,
    max_bytes: int = Limits.max_bytes,
    max_waiting: int = Limits.max_waiting,
    on_ready: Callable[[dict[str, Any]], None] | None = None,
) -> None:
    """Answer requests until Ctrl-C or SIGTERM, which let those in flight finish.

    Any `host` but loopback needs an API key. Port 0 takes a free one. `on_ready` is given the
    "url", the "model" hash and whether it "needs_key". The other arguments are those of `make_app`.
    """
    for module in ("uvicorn", "httptools"):
        import_extra(module, "serve")
    from multilat.deploy.server.connection import make_server

    key = find_key(api_key)
    if key is None and not is_loopback(host):
        raise MultilatError(
            f"Other machines could reach the model at {host!r}, so it needs an API key. "
            f"Set {KEY_VARIABLE} to a long random string, or serve on 127.0.0.1."
        )
    with _listen(host, port) as listener:
        app = make_app(
            model,
            api_key=key or "",
            max_rows=max_rows,
            max_bytes=max_bytes,
            max_waiting=max_waiting,
        )
        server = make_server(app)
        with server.capture_signals():  # from before anyone knows that it is ready
            if on_ready:
                url = _url(*listener.getsockname()[:2])
                on_ready({"url": url, "model": app.state.model_hash, "needs_key": bool(key)})
            server.run([listener])


def _listen(host: str, port: int) -> socket.socket:
    if port not in range(65_536):
        raise MultilatError(f"There is no port {port!r}. Choose one from 1 to 65535.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    address = "127.0.0.1" if host == "localhost" else host
    try:
        listener = socket.create_server((address, port), family=family)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise MultilatError(
                f"Port {port} is taken. Stop the program that uses it, or choose another with "
                "--port (port=)."
            ) from error
        code = error.errno or 0  # negative where a name could not be resolved
        reason = os.strerror(code) if code > 0 else "there is no such address"
        raise MultilatError(
            f"Cannot listen on {host!r}, port {port}: {reason}. Choose another --host or --port."
        ) from error
    # A reply's headers and body are written apart, and must not wait for each other.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url(address: str, port: int) -> str:
    return f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
