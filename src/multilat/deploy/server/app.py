"""A model as an ASGI app."""

import os
from typing import TYPE_CHECKING, TypeAlias

from multilat.deploy.server.access import find_key
from multilat.deploy.server.limits import Limits
from multilat.errors import MultilatError, import_extra
from multilat.models.file import read_model
from multilat.models.model import Model

if TYPE_CHECKING:
    from fastapi import FastAPI

    from multilat.estimators.base import Classifier

Servable: TypeAlias = "Classifier | Model | str | os.PathLike[str]"


def make_app(
    model: Servable,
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
    return build_app(_opened(model), key, check_callers, limits)


def _opened(model: Servable) -> Model:
    if isinstance(model, str | os.PathLike):
        return read_model(model)
    if isinstance(model, Model):
        return model
    if not hasattr(type(model), "model_"):
        raise MultilatError(
            f"A {type(model).__name__} cannot be served. Give a multilat estimator or a model file."
        )
    return model.model_
