"""The FastAPI app: its routes, and what all their replies have in common."""

import logging
import re
import time
import traceback
from base64 import b64encode
from collections.abc import Awaitable, Callable
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import Any

from fastapi import FastAPI, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic_core import to_json
from starlette.exceptions import HTTPException

from multilat.deploy.server.access import Access
from multilat.deploy.server.answering import Answerer
from multilat.deploy.server.description import describe, model_hash
from multilat.deploy.server.intake import Intake
from multilat.deploy.server.limits import Limits, Refusal
from multilat.deploy.server.metrics import Metrics
from multilat.deploy.server.openapi import openapi
from multilat.models.model import Model

_Content = Callable[[Request], Awaitable[bytes]]
_JSON = "application/json"
_HINTS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}
_log = logging.getLogger("multilat.server")


def build_app(model: Model, key: str | None, check_callers: bool, limits: Limits) -> FastAPI:
    digest = model_hash(model)
    metrics = Metrics(digest)
    answerer = Answerer(model, digest, limits.max_rows, metrics.batch_rows.observe)
    answerer.warm_up()
    intake = Intake(answerer, limits)
    metrics.waiting.set_function(lambda: intake.waiting)
    facts = describe(model, digest, answerer.schema, limits)
    document = cache(lambda: openapi(answerer.schema, facts, key is not None))
    page = files(__package__).joinpath("page.html").read_bytes()

    # FastAPI's own documentation pages load their scripts from other sites.
    app = FastAPI(title="multilat", openapi_url=None)
    app.openapi = document  # type: ignore[method-assign]
    app.state.model_hash = digest
    routes = _Routes(app, digest, metrics, Access(key) if check_callers else None)
    routes.add("/predict", intake.reply_to, method="POST")
    routes.add("/model", _from(cache(lambda: to_json(facts))))
    routes.add("/openapi.json", _from(cache(lambda: to_json(document()))))
    routes.add("/metrics", _from(metrics.text), CONTENT_TYPE_PLAIN_0_0_4)
    routes.add("/health", _from(lambda: to_json({"status": "ok", "model": digest})), is_open=True)
    for path in ("/", "/docs"):
        routes.add(path, _from(lambda: page), "text/html", is_open=True, headers=_policy(page))
    app.add_exception_handler(HTTPException, routes.no_route)
    return app


class _Routes:
    """Plain routes, which skip FastAPI's validation: it is slow, and its errors echo the input."""

    def __init__(self, app: FastAPI, digest: str, metrics: Metrics, access: Access | None) -> None:
        self._app, self._digest, self._metrics, self._access = app, digest, metrics, access
        self._headers = {"X-Model-Hash": digest, "X-Content-Type-Options": "nosniff"}

    def add(
        self,
        path: str,
        content: _Content,
        media_type: str = _JSON,
        method: str = "GET",
        is_open: bool = False,
        headers: dict[str, str] | None = None,
    ) -> None:
        access = None if is_open else self._access
        seconds, headers = self._metrics.seconds.labels(path), self._headers | (headers or {})

        async def endpoint(request: Request) -> Response:
            start = time.perf_counter()
            try:
                if access:
                    access.check(request)
                response = Response(await content(request), 200, headers, media_type)
            except Refusal as refusal:
                response = self._refuse(refusal)
            except Exception as error:  # its message may quote the request
                frames = "".join(traceback.format_tb(error.__traceback__))
                _log.error("%s in %s, at\n%s", type(error).__name__, path, frames)
                response = self._refuse(Refusal(500, "The server failed. Its log says where."))
            seconds.observe(time.perf_counter() - start)
            self._metrics.requests.labels(path, response.status_code).inc()
            return response

        self._app.add_route(path, endpoint, [method])

    async def no_route(self, request: Request, error: Any) -> Response:
        self._metrics.requests.labels("other", error.status_code).inc()
        message = "Use POST /predict, or GET /, /model, /health, /metrics or /openapi.json."
        return self._refuse(Refusal(error.status_code, message), error.headers)

    def _refuse(self, refusal: Refusal, headers: dict[str, str] | None = None) -> Response:
        body = {"detail": str(refusal), "row": refusal.row, "field": refusal.field}
        headers = self._headers | (headers or _HINTS.get(refusal.status, {}))
        return Response(to_json(body | {"model": self._digest}), refusal.status, headers, _JSON)


def _from(make: Callable[[], bytes]) -> _Content:
    async def content(_: Request) -> bytes:
        return make()

    return content


def _policy(page: bytes) -> dict[str, str]:
    """The page may run only its own script and style, and call only this server."""
    own = [
        f"{tag.decode()}-src 'sha256-{b64encode(sha256(text).digest()).decode()}'"
        for tag, text in re.findall(rb"(?s)<(script|style)>(.*?)</\1>", page.replace(b"\r", b""))
    ]
    rest = "connect-src 'self'; img-src data:; form-action 'none'; frame-ancestors 'none'"
    return {"Content-Security-Policy": "; ".join(["default-src 'none'", *own, rest])}
