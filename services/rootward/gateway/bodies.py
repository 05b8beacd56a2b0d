"""Request bodies, within bounded memory: received, decompressed and parsed."""

import gzip
import json
import zlib
from collections.abc import Callable
from io import BytesIO

from anyio import CapacityLimiter, to_thread
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from rootward.errors import BadInput, TooLarge, Unavailable
from rootward.gateway import items
from rootward.settings.model import MEBIBYTE, GatewaySettings
from rootward.web.errors import UnsupportedMedia

_BYTES_PER_VALUE = 8


class Lane:
    """Threads and a bounded backlog for one kind of request, so no kind waits behind another."""

    def __init__(self, threads: int, max_body_bytes: int) -> None:
        self._threads = CapacityLimiter(threads)
        self._max_body_bytes = max_body_bytes
        self._free_bytes = threads * max_body_bytes  # touched only on the event loop

    async def run(self, request: Request, work: Callable[[bytes], Response]) -> Response:
        """Calls `work` in a thread, with the body as it was sent."""
        declared = request.headers.get("content-length", "")
        self._check_size(int(declared) if declared.isdecimal() else 0)
        body = BytesIO()
        try:
            async for chunk in request.stream():
                self._check_size(body.tell() + len(chunk))
                if len(chunk) > self._free_bytes:
                    raise Unavailable("too many requests are waiting; send this one again shortly")
                self._free_bytes -= body.write(chunk)
            return await to_thread.run_sync(work, body.getvalue(), limiter=self._threads)
        except ClientDisconnect as error:
            raise BadInput("the connection closed before the body was complete") from error
        finally:
            self._free_bytes += body.tell()

    def _check_size(self, size: int) -> None:
        if size > self._max_body_bytes:
            raise TooLarge(
                f"the body is larger than {self._max_body_bytes} bytes; "
                "send smaller batches, or raise gateway.max_body_bytes"
            )


def decompressed(request: Request, body: bytes, settings: GatewaySettings) -> bytes:
    encoding = request.headers.get("content-encoding", "").strip().lower()
    if encoding in ("", "identity"):
        return body
    if encoding not in ("gzip", "x-gzip"):
        raise UnsupportedMedia("this Content-Encoding is not read; use gzip or none")
    plain = BytesIO()
    try:
        with gzip.GzipFile(fileobj=BytesIO(body)) as stream:
            while chunk := stream.read(MEBIBYTE):
                plain.write(chunk)
                if plain.tell() > settings.max_decompressed_bytes:
                    raise TooLarge(
                        f"the body decompresses to more than {settings.max_decompressed_bytes} "
                        "bytes; send smaller batches, or raise gateway.max_decompressed_bytes"
                    )
    except (OSError, EOFError, zlib.error) as error:
        raise BadInput(f"Content-Encoding says gzip, but the body is not: {error}") from error
    return plain.getvalue()


def parsed_json(body: bytes, settings: GatewaySettings) -> object:
    # Parsed, "{}," takes 25 times its size. Real telemetry has a dozen bytes for each such mark.
    largest = max(settings.max_body_bytes, settings.max_decompressed_bytes, MEBIBYTE)
    most = largest // _BYTES_PER_VALUE
    if len(body) > most and sum(map(body.count, (b"{", b"[", b","))) > most:
        raise TooLarge(
            f"the body has more than {most:,} JSON values; "
            "send smaller batches, or raise gateway.max_decompressed_bytes"
        )
    try:
        document = json.loads(body)
    except ValueError as error:
        raise BadInput(f"the body is not JSON: {error}") from error
    except RecursionError as error:
        raise BadInput("the body's JSON is nested too deeply; flatten its values") from error
    items.check_json(document)
    return document
