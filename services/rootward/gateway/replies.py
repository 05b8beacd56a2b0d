"""Replies to requests that were taken, wholly or in part."""

from collections.abc import Sequence

from google.protobuf.json_format import ParseDict
from google.protobuf.message import Message
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceResponse
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import (
    ExportMetricsServiceResponse,
)
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from starlette.responses import JSONResponse, Response

from rootward.formats.decoded import Rejection
from rootward.formats.otlp import Signal
from rootward.web.errors import PROTOBUF

_EXAMPLES = 3
_OTLP: dict[Signal, tuple[type[Message], str]] = {
    "traces": (ExportTraceServiceResponse, "rejectedSpans"),
    "logs": (ExportLogsServiceResponse, "rejectedLogRecords"),
    "metrics": (ExportMetricsServiceResponse, "rejectedDataPoints"),
}


def explain(rejected: Sequence[Rejection]) -> str:
    examples = "; ".join(f"{one.where}: {one.reason}" for one in rejected[:_EXAMPLES])
    more = len(rejected) - _EXAMPLES
    return f"{examples}; and {more} more" if more > 0 else examples


def otlp_reply(signal: Signal, rejected: Sequence[Rejection], protobuf: bool) -> Response:
    message, counter = _OTLP[signal]
    partial = {counter: str(len(rejected)), "errorMessage": explain(rejected)}
    reply = {"partialSuccess": partial} if rejected else {}
    if protobuf:
        return Response(ParseDict(reply, message()).SerializeToString(), media_type=PROTOBUF)
    return JSONResponse(reply)


def accepted(count: int, rejected: Sequence[Rejection] = (), status: int = 202) -> Response:
    partial = {"rejected": len(rejected), "message": explain(rejected)} if rejected else {}
    return JSONResponse({"accepted": count, **partial}, status)
