"""`multilat serve`"""

import signal
import sys
from contextlib import suppress
from typing import Annotated, Any

from typer import Option

from multilat.cli.console import say, show_json
from multilat.cli.opening import open_model
from multilat.cli.options import Deciding, Device, EncoderAt, Json, ModelFile
from multilat.deploy.server.limits import Limits

_MEGABYTE = 1_000_000
_STOPS = signal.SIGINT, signal.SIGTERM


def serve(
    model_file: ModelFile,
    *,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Any but loopback needs a key in MULTILAT_API_KEY.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", help="0 takes a free one.")] = 8000,
    max_rows: Annotated[
        int, Option(metavar="N", min=1, help="The most rows in a request.")
    ] = Limits.max_rows,
    max_megabytes: Annotated[
        int, Option(metavar="N", min=1, help="The largest body of a request.")
    ] = Limits.max_bytes // _MEGABYTE,
    max_waiting: Annotated[
        int, Option(metavar="N", min=1, help="Requests that may wait before others get a 503.")
    ] = Limits.max_waiting,
    device: Device = None,
    encoder: EncoderAt = None,
    as_json: Json = False,
    deciding: Deciding,
) -> None:
    """Answer POST /predict over HTTP, with a page for trying a row."""
    from multilat.deploy.server import serving

    def announce(server: dict[str, Any]) -> None:
        callers = "callers with the API key" if server["needs_key"] else "this machine only"
        say(f"Serving {model_file} (model {server['model'][:12]}) to {callers}.")
        say(f"Try a row at {server['url']} or POST to {server['url']}/predict. Ctrl-C stops it.")
        if as_json:
            show_json(server)
            sys.stdout.flush()

    model = open_model(model_file, deciding, device, encoder)
    # Uvicorn finishes its requests and then raises the signal again. For a server that is success.
    previous = {number: signal.signal(number, signal.default_int_handler) for number in _STOPS}
    try:
        with suppress(KeyboardInterrupt):
            serving.serve(
                model,
                host,
                port,
                max_rows=max_rows,
                max_bytes=max_megabytes * _MEGABYTE,
                max_waiting=max_waiting,
                on_ready=announce,
            )
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
    say("Stopped.")
