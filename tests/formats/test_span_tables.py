import pytest

from rootward.events.telemetry import Span, SpanKind, SpanStatus
from rootward.formats.names import span_number
from tests.support.files import T0, T0_S, read_content

US = T0 // 1000
OK, ERROR = SpanStatus.OK, SpanStatus.ERROR


def test_aiopslab_trace_export(tmp_path):
    read = read_content(
        tmp_path,
        "trace_id,span_id,parent_span,service_name,operation_name,start_time,duration,"
        "has_error,response\n"
        f"AB12,00000000000000a1,ROOT,front,GET /,{US},1500,False,200\n"
        f"AB12,b2,00000000000000a1,geo,Nearby,{US + 1},20,True,Unknown\n",
    )
    assert read.rows == [
        Span("ab12", 0xA1, 0, T0, T0 + 1_500_000, "front", "GET /", status=OK),
        Span("ab12", 0xB2, 0xA1, T0 + 1000, T0 + 21_000, "geo", "Nearby", status=ERROR),
    ]
    assert read.report.read_as == "CSV spans"
    assert read.report.notes == ("duration is taken as microseconds, like start_time",)


def test_jaeger_style_export_uses_the_finest_start(tmp_path):
    read = read_content(
        tmp_path,
        "time,traceID,spanID,serviceName,methodName,operationName,startTimeMillis,startTime,"
        "duration,statusCode,parentSpanID\n"
        f"10:00,t1,a1,cart,Get,Cart/Get,{US // 1000},{US + 7},30,0.0,\n"
        f"10:00,t1,a2,cart,Get,Cart/Get,{US // 1000},oops,30,14.0,a1\n",
    )
    assert read.rows == [
        Span("t1", 0xA1, 0, T0 + 7000, T0 + 37_000, "cart", "Cart/Get", status=OK),
        Span("t1", 0xA2, 0xA1, T0, T0 + 30_000, "cart", "Cart/Get", status=ERROR),
    ]


def test_clickhouse_export(tmp_path):
    read = read_content(
        tmp_path,
        "Timestamp,TraceId,SpanId,ParentSpanId,SpanName,SpanKind,ServiceName,Duration,"
        "StatusCode,StatusMessage\n"
        "2024-02-14 10:00:00.000000001,t1,a1,,pay,SPAN_KIND_CLIENT,cart,5,Error,refused\n",
    )
    assert read.rows == [
        Span("t1", 0xA1, 0, T0 + 1, T0 + 6, "cart", "pay", SpanKind.CLIENT, ERROR, "refused")
    ]


def test_pods_name_services_and_nanoseconds_are_exact(tmp_path):
    pod = "cart-579f59597d-wc2lz"
    read = read_content(
        tmp_path,
        "TraceID,SpanID,ParentID,Container,PodName,StartTimeUnixNano,EndTimeUnixNano,Duration\n"
        f"t1,span-one-of-many,root,server,{pod},{T0 + 1},{T0 + 7003},7\n"
        f"t1,a2,root,server,{pod},{T0 + 1},-5,9\n"
        f"t1,a3,root,server,{pod},,{T0 + 9000},9\n",
    )
    first = span_number("span-one-of-many")
    assert read.rows == [
        Span("t1", first, 0, T0 + 1, T0 + 7003, "cart", "", instance=pod),
        Span("t1", 0xA2, 0, T0 + 1, T0 + 9001, "cart", "", instance=pod),
        Span("t1", 0xA3, 0, T0, T0 + 9000, "cart", "", instance=pod),
    ]
    assert set(read.column("status")) == {SpanStatus.UNKNOWN}


@pytest.mark.parametrize(
    ("header", "start", "cell", "length"),
    [
        ("duration_ms", US, "1.5", 1_500_000),
        ("Duration (µs)", T0_S, "15", 15_000),
        ("durationNano", T0_S, "15", 15),
        ("duration", US, "2.5ms", 2_500_000),
        ("duration", US // 1000, "3", 3_000_000),
        ("duration", f"{T0_S}.000", "0.25", 250_000_000),
    ],
)
def test_duration_units(tmp_path, header, start, cell, length):
    read = read_content(tmp_path, f"trace,span,service,start,{header}\nt,a,cart,{start},{cell}\n")
    assert [(span.start_ns, span.time_ns) for span in read.rows] == [(T0, T0 + length)]


def test_a_duration_whose_unit_nothing_shows_is_refused(tmp_path):
    read = read_content(tmp_path, f"trace,span,service,start,duration\nt,a,cart,{T0_S},120\n")
    assert "name it duration_s, duration_ms" in read.report.failure


def test_statuses(tmp_path):
    cells = {"": OK, "UNSET": OK, "1": OK, "404": OK, "2": ERROR, "503": ERROR, "error": ERROR}
    rows = "".join(f"t,a,cart,{US},1,{cell}\n" for cell in cells)
    read = read_content(tmp_path, "trace,span,service,start,duration,status\n" + rows)
    assert read.column("status") == list(cells.values())


def test_bad_rows_are_counted_with_their_lines_and_the_rest_is_read(tmp_path):
    rows = [f"t,a,cart,{US},1", f",a,cart,{US},1", f"t,,cart,{US},1", "t,a,cart,-1,1"]
    rows += [f"t,a,cart,{US},-4", "t,a", "t,a,cart,0,1", f"t,b,cart,{US},1"]
    read = read_content(tmp_path, "\n".join(["trace,span,service,start,duration", *rows]))
    assert read.column("span_id") == [0xA, 0xB]
    assert read.report.bad_rows == 6
    assert read.problems == [
        "line 3: has no trace id",
        "line 4: has no span id",
        "line 5: start '-1' lies outside the years 1970 to 2200",
        "line 6: duration '-4' is negative",
        "line 7: has 2 fields; the header has 5",
    ]


def test_a_near_miss_names_the_missing_column(tmp_path):
    read = read_content(tmp_path, f"trace_id,span_id,service,start_time\nt,a,cart,{US}\n")
    assert read.report.failure == "looks like spans, but has no column duration or end_time"


def test_a_status_that_only_sounds_like_a_failure(tmp_path):
    rows = "".join(f"t,a1,cart,{US},30,{one}\n" for one in ("NO_ERROR", "default", "SERVER_ERROR"))
    read = read_content(tmp_path, "trace_id,span_id,service,start_time,duration,status\n" + rows)
    assert [status == ERROR for status in read.column("status")] == [False, False, True]
