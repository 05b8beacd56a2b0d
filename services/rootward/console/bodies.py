"""Reads what a person posts, and refuses what another site's page makes their browser post."""

from typing import TypeVar

from pydantic import BaseModel, ValidationError
from starlette.requests import Request

from rootward.errors import BadInput, TooLarge
from rootward.formats.text import quoted
from rootward.web.errors import UnsupportedMedia, media_type
from rootward.web.origins import is_from_a_page
from rootward.web.receiving import bounded_body

Body = TypeVar("Body", bound=BaseModel)

MAX_CHARACTERS = 10_000
_MAX_BODY_BYTES = 2**18


async def body_of(
    request: Request, model: type[Body], example: str, *, optional: bool = False
) -> Body:
    """An `optional` body may be left out, except by a browser."""
    # Another site's page cannot send this type without the browser asking first.
    is_json = media_type(request) == "application/json"
    unsupported = UnsupportedMedia(
        f"send Content-Type: application/json, and a body like {example}"
    )
    if not is_json and (is_from_a_page(request.headers) or not optional):
        raise unsupported
    if is_json:
        too_long = TooLarge(f"the body is too long: a text may have {MAX_CHARACTERS} characters")
        body = await bounded_body(request, _MAX_BODY_BYTES, too_long)
    else:
        body = await bounded_body(request, 0, unsupported)
    try:
        return model.model_validate_json(b"{}" if optional and not body else body)
    except ValidationError as error:
        first = error.errors()[0]
        where = quoted(".".join(map(str, first["loc"]))) if first["loc"] else "the body"
        raise BadInput(f"{where}: {first['msg']}; send a body like {example}") from None
