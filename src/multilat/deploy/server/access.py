"""Who may call: whoever has the key, or without one, programs on this machine."""

import hashlib
import hmac
import os
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import TYPE_CHECKING

from multilat.deploy.server.limits import Refusal
from multilat.errors import MultilatError

if TYPE_CHECKING:
    from starlette.requests import Request

KEY_VARIABLE = "MULTILAT_API_KEY"
_LOCAL_ONLY = (
    "Without an API key this server answers only programs on its own machine, at localhost. "
    f"Start it with {KEY_VARIABLE} set."
)


def find_key(api_key: str | None) -> str | None:
    key = (os.environ.get(KEY_VARIABLE, "") if api_key is None else api_key).strip()
    if not (key.isascii() and key.isprintable()):
        raise MultilatError("The API key travels in a header, so write it in plain ASCII.")
    return key or None


def is_loopback(host: str) -> bool:
    """No name is looked up: what it stands for could change."""
    address = _address(host)
    return address.is_loopback if address else host == "localhost"


class Access:
    def __init__(self, key: str | None) -> None:
        self._digest = key and _digest(key)

    def check(self, request: "Request") -> None:
        if not self._digest:
            return _check_local(request)
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        offered = request.headers.get("x-api-key") or (token if scheme.lower() == "bearer" else "")
        # Digests have one length, so the time shows nothing of the key's length either.
        if not hmac.compare_digest(_digest(offered.strip()), self._digest):
            raise Refusal(401, "Send the API key, as 'Authorization: Bearer KEY' or in X-API-Key.")
        return None


def _check_local(request: "Request") -> None:
    """A web page can reach loopback through its visitor's browser, which then gives it away.

    Under a name of the page's own that resolves to loopback, the Host is that name. In a form
    that it posts from elsewhere, the Origin is the page's.
    """
    reached = (request.scope.get("server") or ("",))[0]
    host = request.headers.get("host", "localhost").lower()
    name = (host if host.endswith("]") else host.rsplit(":", 1)[0]).strip("[]")
    is_outside = bool(_address(reached)) and not is_loopback(reached)
    is_relayed = "x-forwarded-for" in request.headers or "forwarded" in request.headers
    if is_outside or is_relayed or not (is_loopback(name) or name == reached):
        raise Refusal(403, _LOCAL_ONLY)
    if (origin := request.headers.get("origin")) and origin.partition("://")[2] != host:
        raise Refusal(403, "Pages of other sites may not call this server.")


@lru_cache(maxsize=16)
def _address(host: str) -> IPv4Address | IPv6Address | None:
    try:
        address = ip_address(host)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()
