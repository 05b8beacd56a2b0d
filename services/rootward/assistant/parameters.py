"""The parameters that several tools share, as their schemas describe them."""

from typing import Annotated, Any

from pydantic import Field

DEFAULT_TOKENS = 4000


def text(description: str, longest: int = 1000) -> Any:
    return Field(description=description, max_length=longest)


MaxTokens = Annotated[int, Field(ge=500, le=8000, description="The most that the answer may take.")]
Service = Annotated[str, text("A service's exact name, as in get_topology. Default: all.")]
Stream = Annotated[str, text("A replay's stream, as list_incidents names it. Default: live.")]
Since = Annotated[str, text("The start: an ISO time, or an age such as 15m or 2h.")]
Until = Annotated[str, text("The end, in the same form. Default: now.")]
About = Annotated[str, text("Look at this incident's stream and, without since or until, period.")]
