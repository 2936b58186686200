"""Ask a language model, through the OpenAI SDK.

This uses Chat Completions, the one API whose structured output local servers also have.
"""

import os
from dataclasses import dataclass, field
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from multilat.errors import MultilatError, import_extra
from multilat.insight.advice.replies import inert

DEFAULT_LLM = "gpt-5.4"

_OPENAI_KEY, _OTHER_KEY = "OPENAI_API_KEY", "MULTILAT_LLM_KEY"
_OPENAI_HOST = "api.openai.com"
_SECONDS, _SECONDS_TO_CONNECT, _RETRIES = 180.0, 10.0, 2
_PLAIN_HEADERS = ("host", "accept", "accept-encoding", "content-length", "content-type")
_NO_KEY = "no key"  # the SDK insists on one


@dataclass(frozen=True)
class Service:
    url: str
    key_name: str  # of the environment variable
    key: str = field(repr=False)

    @classmethod
    def at(cls, base_url: str | None) -> "Service":
        """OpenAI's key goes to OpenAI, or where OPENAI_BASE_URL sends it, and nowhere else."""
        home = os.environ.get("OPENAI_BASE_URL") or f"https://{_OPENAI_HOST}/v1"
        url = base_url or home
        try:
            parts = urlsplit(url)
            is_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_address = False
        if not (is_address and url.isprintable()) or "@" in parts.netloc:
            raise MultilatError(
                "The base URL must look like http://localhost:8080/v1, with no password in it. "
                f"A key goes in {_OTHER_KEY}."
            )
        is_openai = f".{parts.hostname}".endswith(f".{_OPENAI_HOST}")
        key_name = _OPENAI_KEY if is_openai or url.rstrip("/") == home.rstrip("/") else _OTHER_KEY
        service = cls(url, key_name, os.environ.get(key_name, "").strip())
        if is_openai and not service.key:
            raise MultilatError(
                f"Set {key_name} to ask OpenAI. Or give a local server with --base-url, or paste "
                "what --show-prompt prints into a chat."
            )
        if not (service.key.isascii() and service.key.isprintable()):
            raise MultilatError(f"{key_name} holds characters that no key has. Set it again.")
        if service.key and parts.scheme == "http" and not service._is_local:
            raise MultilatError(
                f"{key_name} would travel unencrypted to {service}. Use https, or unset it."
            )
        return service

    def __str__(self) -> str:
        return urlsplit(self.url).netloc

    def ask(self, llm: str, prompt: str, schema: dict[str, Any]) -> str:
        """The reply's text. The SDK retries rate limits, server errors and time-outs."""
        openai = import_extra("openai", "advisor")
        form = {"name": "advice", "strict": True, "schema": schema}
        try:
            with self._client(openai) as client:
                # No temperature or the like: reasoning models reject them.
                completion = client.chat.completions.create(
                    model=llm,
                    messages=[{"role": "user", "content": prompt}],
                    response_format={"type": "json_schema", "json_schema": form},
                    store=False,
                )
        # Without their causes, as a server may quote the key.
        except openai.APIStatusError as error:
            raise MultilatError(self._refused(error, llm)) from None
        except openai.APITimeoutError:
            raise MultilatError(
                f"{self} did not answer in time, in {_RETRIES + 1} tries. Try again later, or use "
                "a smaller model."
            ) from None
        except openai.APIConnectionError:
            raise MultilatError(
                f"Cannot reach {self}. Check the connection and --base-url, or leave out --llm."
            ) from None
        except (openai.APIError, ValueError, RecursionError):
            raise self._not_compatible() from None
        return self._text_of(completion)

    @property
    def _is_local(self) -> bool:
        host = urlsplit(self.url).hostname or ""
        try:
            return host == "localhost" or ip_address(host).is_loopback
        except ValueError:
            return False

    def _client(self, openai: Any) -> Any:
        def without_openai_headers(request: Any) -> None:
            """The SDK adds the organisation, the project and headers from OpenAI's variables."""
            for name in set(request.headers) - {*_PLAIN_HEADERS, "user-agent"}:
                del request.headers[name]
            if self.key:
                request.headers["authorization"] = f"Bearer {self.key}"

        hooks = [without_openai_headers] if self.key_name == _OTHER_KEY else []
        transport = openai.DefaultHttpxClient(
            follow_redirects=False,
            trust_env=not self._is_local,  # what is meant for this machine goes by no proxy
            event_hooks={"request": hooks},
        )
        return openai.OpenAI(
            api_key=self.key or _NO_KEY,
            base_url=self.url,
            timeout=openai.Timeout(_SECONDS, connect=_SECONDS_TO_CONNECT),
            max_retries=_RETRIES,
            http_client=transport,
        )

    def _text_of(self, completion: Any) -> str:
        try:
            choice = completion.choices[0]
            ending, text, refusal = (
                choice.finish_reason,
                choice.message.content,
                choice.message.refusal,
            )
        except (AttributeError, LookupError, TypeError):
            raise self._not_compatible() from None
        if refusal or ending == "content_filter":
            said = f": {self._quoted(refusal)}" if refusal else "; the service's filter stopped it."
            raise MultilatError(f"The language model declined{said} Try another model.")
        if ending == "length":
            raise MultilatError(
                "The language model's reply was cut off. Give it a larger context, or use another."
            )
        if not isinstance(text, str):
            raise self._not_compatible()
        return self._without_key(text)

    def _refused(self, error: Any, llm: str) -> str:
        status = error.status_code
        if status in (401, 403):  # its message may hold part of the key
            problem = "refused the key" if self.key else "wants a key"
            return f"{self} {problem} ({status}). Set {self.key_name} to one that may use {llm!r}."
        if status == 429:
            is_spent = error.code == "insufficient_quota"
            remedy = "The quota is spent; check the plan." if is_spent else "Wait, and try again."
        elif status >= 500:
            remedy = "Try again later."
        elif status < 400:
            remedy = "Redirects are not followed; give the final address with --base-url."
        else:
            remedy = f"Check --base-url, which usually ends in /v1, and that it serves {llm!r}."
        body = error.body.get("message") if isinstance(error.body, dict) else None
        said = f": {self._quoted(body)}" if body else "."
        return f"{self} answered {status}{said} {remedy}"

    def _not_compatible(self) -> MultilatError:
        return MultilatError(
            f"{self} did not answer with a chat completion. Check --base-url, which usually ends "
            "in /v1."
        )

    def _quoted(self, text: Any) -> str:
        return f'"{inert(self._without_key(str(text)), 200)}"'

    def _without_key(self, text: str) -> str:
        # Local servers are given stand-ins such as "x", which are no secret and occur in any text.
        return text.replace(self.key, "[key]") if len(self.key) >= 8 else text
