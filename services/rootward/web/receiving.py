"""Receives a short body, and stops as soon as it is too long."""

from starlette.requests import ClientDisconnect, Request

from rootward.errors import BadInput


async def bounded_body(request: Request, most_bytes: int, too_long: Exception) -> bytes:
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > most_bytes:
                raise too_long
    except ClientDisconnect as error:
        raise BadInput("the connection closed before the body was complete") from error
    return bytes(body)
