"""An installed Rootward works away from the checkout. These download its dependencies."""

import json
import subprocess
import sys
import venv

import pytest

pytestmark = [pytest.mark.stack, pytest.mark.timeout(900)]

START_S = 1_767_607_200
FAULT_S = START_S + 300


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def write_spans(path):
    """web calls cart twice a second, and cart turns slow. Times are in microseconds."""
    rows = ["trace_id,span_id,parent_span_id,service_name,operation_name,start_time,duration_us"]
    for call in range(900):
        start = START_S * 10**6 + call * 500_000
        took = (900_000 if start >= FAULT_S * 10**6 else 20_000) + call % 7 * 300
        trace, web, cart = f"{call + 1:032x}", f"a{call:015x}", f"b{call:015x}"
        rows.append(f"{trace},{web},,web,GET /,{start},{took + 4000}")
        rows.append(f"{trace},{cart},{web},cart,GET /cart,{start + 2000},{took}")
    path.write_text("\n".join(rows) + "\n")


def wheel(checkout, folder):
    run(sys.executable, "-m", "build", "--wheel", "--outdir", folder, checkout, cwd=folder)
    return next(folder.glob("*.whl"))


def last_commit(checkout, folder):
    return f"git+{checkout.as_uri()}"


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """Of one environment, so that the dependencies are installed once."""
    folder = tmp_path_factory.mktemp("venv")
    venv.create(folder, symlinks=True)
    return folder / "bin"


@pytest.mark.parametrize("source", [wheel, last_commit])
def test_an_installation_diagnoses_a_file(source, programs, tmp_path, pytestconfig, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    checkout = pytestconfig.rootpath
    pip = [sys.executable, "-m", "pip", "--python", programs / "python"]
    run(*pip, "uninstall", "--yes", "rootward", cwd=tmp_path)
    options = ["--quiet", "--no-compile", "--constraint", checkout / "constraints.txt"]
    run(*pip, "install", *options, source(checkout, tmp_path), cwd=tmp_path)
    write_spans(tmp_path / "spans.csv")

    analyze = "analyze", "spans.csv", "--json", "--html", "incident.html"
    printed = run(programs / "rootward", *analyze, cwd=tmp_path)

    (incident,) = json.loads(printed)["incidents"]
    assert incident["causes"][0]["entity"]["name"] == "cart"
    assert incident["title"] in (tmp_path / "incident.html").read_text(encoding="utf-8")
