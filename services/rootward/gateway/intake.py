"""From a request's body to durable events. Every method blocks, so each runs in a thread."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from prometheus_client import Counter
from starlette.requests import Request
from starlette.responses import Response

from rootward.errors import BadInput
from rootward.events.alerts import Alert
from rootward.events.handler import Publish
from rootward.events.telemetry import LIVE, Batch
from rootward.formats import alerts, otlp, zipkin
from rootward.formats.decoded import Decoded
from rootward.formats.otlp import Signal
from rootward.gateway import items, replays, signature
from rootward.gateway.bodies import decompressed, parsed_json
from rootward.gateway.replies import accepted, explain, otlp_reply
from rootward.settings.model import GatewaySettings
from rootward.web.access import needs_signature
from rootward.web.errors import PROTOBUF, UnsupportedMedia, media_type

_ACCEPTED = Counter(
    "rootward_gateway_accepted", "Spans, records, points and alerts made durable.", ["route"]
)
_REJECTED = Counter(
    "rootward_gateway_rejected", "Spans, records and points left out of a request.", ["route"]
)


@dataclass(frozen=True)
class Intake:
    settings: GatewaySettings
    publish: Publish
    now_ns: Callable[[], int]

    def otlp(self, signal: Signal, route: str, request: Request, body: bytes) -> Response:
        protobuf = media_type(request) == PROTOBUF
        if not protobuf and media_type(request) != "application/json":
            raise UnsupportedMedia(f"Content-Type must be {PROTOBUF} or application/json")
        body, now = decompressed(request, body, self.settings), self.now_ns()
        if protobuf:
            items.check_protobuf(signal, body)
            decoded = otlp.read_protobuf(signal, body, now)
        else:
            decoded = otlp.read_json(parsed_json(body or b"{}", self.settings), now, signal=signal)
        self._publish_live(route, decoded, now)
        return otlp_reply(signal, decoded.rejected, protobuf)

    def zipkin(self, route: str, request: Request, body: bytes) -> Response:
        if media_type(request) in (PROTOBUF, "application/x-thrift"):
            raise UnsupportedMedia("only Zipkin's v2 JSON is read; set the reporter's encoding")
        decoded = zipkin.read(self._json(request, body))
        count = self._publish_live(route, decoded, self.now_ns())
        if decoded.rejected and not count:
            # Zipkin has no partial success, and reporters look only at the status.
            raise BadInput(f"no span could be read: {explain(decoded.rejected)}")
        return accepted(count, decoded.rejected)

    def webhook(self, route: str, request: Request, body: bytes) -> Response:
        now = self.now_ns()
        if needs_signature(request):
            signature.verify(request.headers, body, self.settings, now)
        events = alerts.read(self._json(request, body), LIVE, now)
        return accepted(self._publish(route, events), status=200)

    def replay(self, route: str, request: Request, body: bytes) -> Response:
        events = replays.read(decompressed(request, body, self.settings), self.now_ns())
        return accepted(self._publish(route, events))

    def _json(self, request: Request, body: bytes) -> object:
        return parsed_json(decompressed(request, body, self.settings), self.settings)

    def _publish_live(self, route: str, decoded: Decoded, now: int) -> int:
        count = self._publish(route, [Batch.of(LIVE, table, now) for table in decoded.tables])
        _REJECTED.labels(route).inc(len(decoded.rejected))
        return count

    def _publish(self, route: str, events: Sequence[object]) -> int:
        """Counts only afterwards: a request that failed here is sent again."""
        if events:
            self.publish(events)
        rows = sum(len(event.rows) for event in events if isinstance(event, Batch))
        count = rows + sum(isinstance(event, Alert) for event in events)
        _ACCEPTED.labels(route).inc(count)
        return count
