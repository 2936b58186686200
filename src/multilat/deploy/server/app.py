"""A model as an ASGI app."""

from typing import TYPE_CHECKING

from multilat.deploy.server.access import find_key
from multilat.deploy.server.limits import Limits
from multilat.errors import MultilatError, import_extra
from multilat.jobs.given_models import AnyModel, fitted

if TYPE_CHECKING:
    from fastapi import FastAPI


def make_app(
    model: AnyModel,
    *,
    api_key: str | None = None,
    check_callers: bool = True,
    max_rows: int = Limits.max_rows,
    max_bytes: int = Limits.max_bytes,
    max_waiting: int = Limits.max_waiting,
) -> "FastAPI":
    """A FastAPI app for a fitted estimator or a model file, to mount or to run in any ASGI server.

    Args:
        api_key: What callers must send; by default MULTILAT_API_KEY. Without a key, only programs
            on the same machine are answered.
        check_callers: False where the app around this one decides who may call.
        max_rows: The most rows in a request.
        max_bytes: The largest body.
        max_waiting: How many requests may wait for their answers before others get a 503.
    """
    for module in ("fastapi", "prometheus_client", "python_multipart"):
        import_extra(module, "serve")
    from multilat.deploy.server.routes import build_app

    if api_key and not check_callers:
        raise MultilatError("With check_callers=False no key is checked. Leave out one of the two.")
    limits = Limits(max_rows, max_bytes, max_waiting)
    key = find_key(api_key) if check_callers else None
    return build_app(fitted(model), key, check_callers, limits)
