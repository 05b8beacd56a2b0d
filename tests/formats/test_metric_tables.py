import pytest

from rootward.analysis.meanings import Role, meaning_of
from rootward.events.telemetry import Metric, MetricKind
from rootward.formats.tables.series_names import split_names
from tests.support.files import T0, T0_S, read_content


def test_a_row_for_each_entity_with_gaps(tmp_path):
    read = read_content(
        tmp_path,
        f"Time,PodName,Cpu(%),Memory [Mi]\n{T0_S},db-0,1.5,NaN\n{T0_S},db-1,,7\n{T0_S},db-1,N/A,\n",
    )
    assert read.rows == [
        Metric(T0, "db", "Cpu(%)", 1.5, unit="%", instance="db-0"),
        Metric(T0, "db", "Memory [Mi]", 7, unit="Mi", instance="db-1"),
    ]
    assert read.report.bad_rows == 0


def test_long_form_keeps_other_columns_as_labels(tmp_path):
    read = read_content(
        tmp_path, f"time,service,route,metric,value,code\n{T0_S},pay,/a,calls_total,3,500\n"
    )
    assert read.rows == [
        Metric(T0, "pay", "calls_total", 3, MetricKind.COUNTER, labels="code=500,route=/a")
    ]


def test_a_column_for_each_series(tmp_path):
    read = read_content(
        tmp_path, f"time,pay-579f59597d-wc2lz_cpu,worker-01_cpu,time.1\n{T0_S},1,2,{T0_S}\n"
    )
    assert read.rows == [
        Metric(T0, "pay", "cpu", 1, instance="pay-579f59597d-wc2lz"),
        Metric(T0, "worker-01", "cpu", 2),
    ]


@pytest.mark.parametrize("separator", "-_")
@pytest.mark.parametrize(
    ("entities", "metrics"),
    [
        (["ts-order-service", "ts-order-other-service", "db-0"], ["a", "a_b", "c_in", "c_out"]),
        (["order_service", "pay_service"], ["cpu_usage", "memory_usage"]),
        (["front", "front-external", "cart"], ["latency-50", "latency-90", "mem"]),
        (["cart", "pay"], ["container-cpu-usage", "container-memory-usage"]),
        (["cart-service"], ["cpu", "success_rate"]),
        (["cart-v2", "pay"], ["depth"]),
    ],
)
def test_the_split_comes_from_the_whole_header(entities, metrics, separator):
    pairs = [(entity, metric) for entity in entities for metric in metrics]
    assert split_names([separator.join(pair) for pair in pairs]) == pairs


@pytest.mark.parametrize("separator", [" ", ": ", " - "])
def test_a_space_splits_a_whole_grid(separator):
    pairs = [(entity, metric) for entity in ("cart-v2", "pay") for metric in ("cpu use", "depth")]
    assert split_names([separator.join(pair) for pair in pairs]) == pairs


@pytest.mark.parametrize(
    "names",
    [
        ["cpu_user", "cpu_system", "network_in", "network_out", "disk_in", "queue_depth"],
        ["Physical Memory", "Virtual Memory"],
        ["Disk Read", "Disk Write", "Network Read", "Network Write"],
    ],
)
def test_metric_names_alone_are_not_split(names):
    assert split_names(names) == [("", name) for name in names]


@pytest.mark.parametrize(("time", "service"), [("TIME", "api"), ("time", "API")])
def test_a_header_in_capitals_throughout_names_services_in_lower_case(tmp_path, time, service):
    assert read_content(tmp_path, f"{time},API_CPU\n{T0_S},1\n").column("service") == [service]


@pytest.mark.parametrize("case", [str, str.upper, str.lower])
@pytest.mark.parametrize(
    ("name", "role"),
    [
        ("CpuUtilization(%)", Role.CPU_SHARE),
        ("MemoryUsed(Mi)", Role.MEMORY),
        ("ServerLatencyP99", Role.LATENCY),
        ("RequestSuccessRate", Role.SUCCESS_SHARE),
        ("NodeCpuUsage", Role.UNKNOWN),
        ("Members", Role.UNKNOWN),
    ],
)
def test_a_name_means_the_same_in_any_case(tmp_path, case, name, role):
    (row,) = read_content(tmp_path, f"time,pod,{case(name)}\n{T0_S},db-0,1\n").rows
    assert meaning_of(row.name, row.unit, "", False, {}).role is role


@pytest.mark.parametrize(
    ("name", "service"), [("shop/cart.csv", "cart"), ("shop/metrics.csv", "shop")]
)
def test_a_bare_series_is_named_after_its_file_or_folder(tmp_path, name, service):
    read = read_content(tmp_path, f"timestamp,value\n{T0_S},0.5\n", name)
    assert read.rows == [Metric(T0, service, "value", 0.5)]


def test_a_cell_that_is_no_number_is_reported_and_its_neighbours_kept(tmp_path):
    read = read_content(tmp_path, f"time,cpu,mem\n{T0_S},1,2\n{T0_S},high,3\n{T0_S},4,5\n")
    assert read.column("value") == [1, 2, 3, 4, 5]
    assert read.problems == ["line 3: cpu 'high' is not a number"]


def test_a_table_without_a_time_says_so(tmp_path):
    read = read_content(tmp_path, "service,cpu\ncart,1\n")
    assert "no column named time or timestamp" in read.report.failure


def test_units_in_cells_are_read_but_never_mixed(tmp_path):
    rows = "".join(f"{T0_S},db-0,{cell}\n" for cell in ("128Mi", "130 Mi", "2Gi", "7"))
    read = read_content(tmp_path, "time,pod,memory\n" + rows)
    assert [(row.value, row.unit) for row in read.rows] == [(128, "Mi"), (130, "Mi"), (2048, "Mi")]
    assert read.problems[0] == "line 5: memory '7' is not a number in Mi"


def test_a_whole_core_among_millicores(tmp_path):
    rows = "".join(f"{T0_S};db-0;{cell}\n" for cell in ("250m", "1", "300m"))
    assert read_content(tmp_path, "time;pod;cpu\n" + rows).column("value") == [250, 1000, 300]


def test_a_workload_of_numbers_is_a_metric(tmp_path):
    read = read_content(tmp_path, f"time,workload\n{T0_S},12.5\n")
    assert read.rows == [Metric(T0, "cart", "workload", 12.5)]
