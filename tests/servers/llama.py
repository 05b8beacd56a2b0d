"""llama.cpp's server with a very small model: the real protocol, and often a wrong answer."""

import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from tests.servers.downloads import _download, cached, conda_packages
from tests.servers.processes import answers, free_ports, running, scratch_folder

LLAMA_CPP_VERSION = "9222"
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_CONVERTER_NEEDS = ["gguf==0.19.0", "huggingface_hub==2.8.0"]


class ModelServer(NamedTuple):
    url: str  # ends in /v1
    model: str = MODEL


@contextmanager
def native():
    program = cached(f"llama.cpp-{LLAMA_CPP_VERSION}", _fetch_server) / "env/bin/llama-server"
    weights = cached(MODEL.replace("/", "-"), _fetch_model) / "model.gguf"
    (port,) = free_ports(1)
    url = f"http://127.0.0.1:{port}"
    command = [
        *(program, "--model", weights, "--host", "127.0.0.1", "--port", str(port)),
        *("--ctx-size", "4096", "--threads", "1", "--parallel", "1"),
        *("--jinja", "--chat-template-file", Path(__file__).with_name("llama_tools.jinja")),
    ]
    with (
        scratch_folder("llama") as folder,
        running(command, folder, lambda: answers(f"{url}/health"), env={"OMP_NUM_THREADS": "1"}),
    ):
        yield ModelServer(f"{url}/v1")


def _fetch_server(folder):
    conda_packages(folder, f"llama.cpp={LLAMA_CPP_VERSION}=cpu*")


def _fetch_model(folder):
    """In an environment of its own: the hub's client and Faust need different versions of click."""
    with tempfile.TemporaryDirectory(dir=folder) as tools:
        python = Path(tools) / "bin" / "python"
        for command in (
            [sys.executable, "-m", "venv", tools],
            [python, "-m", "pip", "install", "--quiet", *_CONVERTER_NEEDS],
            [python, "-P", Path(__file__).with_name("llama_gguf.py"), MODEL, folder / "model.gguf"],
        ):
            _download(command, folder)
