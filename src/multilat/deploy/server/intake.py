"""Take in requests to predict, within the limits of size, time and load."""

import asyncio

from starlette.requests import ClientDisconnect, Request

from multilat.deploy.server import limits
from multilat.deploy.server.answering import Answerer, Job
from multilat.deploy.server.batching import Lane
from multilat.deploy.server.limits import Limits, Refusal

_SMALL_BYTES = 65_536
_BATCH_JOBS = 128


class Intake:
    """Large requests have a lane of their own, so that small ones do not wait behind them."""

    def __init__(self, answerer: Answerer, allowed: Limits) -> None:
        self._allowed, self._takes_images = allowed, bool(answerer.schema.images)
        self._small, self._large = Lane(answerer, _BATCH_JOBS), Lane(answerer, 1)
        self._held_bytes = self.waiting = 0

    async def reply_to(self, request: Request) -> bytes:
        form_type = self._form_type(request)
        declared = request.headers.get("content-length", "")
        self._check_room(int(declared) if declared.isdecimal() else 0)
        body = await self._receive(request)
        self._check_room(size := len(body))
        job = Job(body, form_type)
        (self._small if size <= _SMALL_BYTES else self._large).submit(job)
        self.waiting, self._held_bytes = self.waiting + 1, self._held_bytes + size
        try:
            return await asyncio.wrap_future(job.reply)
        finally:
            self.waiting, self._held_bytes = self.waiting - 1, self._held_bytes - size
            del job, body  # a refusal would hold this frame, and the job that refusal

    async def _receive(self, request: Request) -> bytes:
        body = bytearray()
        try:
            async with asyncio.timeout(limits.BODY_SECONDS):
                async for chunk in request.stream():
                    self._check_size(len(body) + len(chunk))
                    if self._held_bytes + len(chunk) > self._room_for(len(body) + len(chunk)):
                        raise limits.overloaded()
                    body += chunk
                    self._held_bytes += len(chunk)
            return bytes(body)
        except TimeoutError:
            raise Refusal(408, f"Send the body within {limits.BODY_SECONDS:g} seconds.") from None
        except ClientDisconnect:
            raise Refusal(400, "The connection closed before the body had come.") from None
        finally:
            self._held_bytes -= len(body)
            body.clear()

    def _room_for(self, size: int) -> int:
        """Large bodies cannot take the room of small ones."""
        reserved = self._allowed.max_waiting * _SMALL_BYTES * (size <= _SMALL_BYTES)
        return limits.BODIES_HELD * self._allowed.max_bytes + reserved

    def _check_room(self, size: int) -> None:
        self._check_size(size)
        if self.waiting >= self._allowed.max_waiting:
            raise limits.overloaded()

    def _check_size(self, size: int) -> None:
        if size > (most := self._allowed.max_bytes):
            raise Refusal(413, f"A request may have {most:,} bytes. Send fewer rows at a time.")

    def _form_type(self, request: Request) -> str | None:
        content_type = request.headers.get("content-type", "")
        media = content_type.partition(";")[0].strip().lower()
        if request.headers.get("content-encoding", "identity") != "identity":
            raise Refusal(415, "Send the body without compression.")
        if media == "multipart/form-data" and self._takes_images:
            return content_type
        if media != "application/json":
            wanted = "multipart/form-data" if self._takes_images else "application/json"
            raise Refusal(415, f"Send the header 'Content-Type: {wanted}'.")
        return None
