"""All that the tools can ask of the API. No route that changes anything is within their reach."""

import re
from typing import Any, Literal, get_args

from rootward.adapters.api import Api
from rootward.errors import BadInput
from rootward.formats.text import quoted

Json = dict[str, Any]
Listing = Literal["incidents", "graph", "status", "logs", "compressed-logs"]

# With no slash, dot or percent sign, an id cannot lead to another route.
_ID = re.compile(r"[A-Za-z0-9_-]{1,100}")
_FIND_ONE = "call list_incidents for the ids"


class Reader:
    """Raises BadInput or Unavailable, with the remedy. Safe to share between threads."""

    def __init__(self, api: Api) -> None:
        self._api = api

    def get(self, listing: Listing, **query: str | int) -> Json:
        if listing not in get_args(Listing):
            raise ValueError(f"{listing} is not a route that may be read")
        given = {name: value for name, value in query.items() if value != ""}
        return self._request("GET", f"/api/{listing}", params=given)

    def incident(self, id: str) -> Json:
        if not _ID.fullmatch(id):
            raise BadInput(f"{quoted(id)} is not an incident's id; {_FIND_ONE}")
        return self._request("GET", f"/api/incidents/{id}")

    def probe(self, step: Json, max_tokens: int, incident: str = "", stream: str = "") -> Json:
        """The step's result. The probe service checks the step, and runs it as its own identity."""
        script = {"steps": [step], "max_tokens": max_tokens, "incident": incident, "stream": stream}
        result: Json = self._request("POST", "/api/probes", json=script)["steps"][0]
        return result

    def _request(self, method: str, path: str, **options: Any) -> Json:
        try:
            reply: Json = self._api.request(method, path, **options)
        except BadInput as error:
            message = str(error).replace("see /api/incidents", _FIND_ONE)
            if message.endswith("404: Not Found"):
                message += "; --url must be the address of `rootward up` or of the console"
            raise BadInput(message) from error
        return reply
