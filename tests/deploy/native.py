"""Compose's services without containers: the same commands, variables and files, on loopback."""

import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx
import yaml

from deploy.lab.prometheus import Prometheus
from tests.servers import alertmanager
from tests.servers.processes import free_ports, running
from tests.support.commands import COMMAND, eventually

DEPLOY = Path(__file__).parents[2] / "deploy"


def port_of(service):
    listen = service["environment"].get("SHOP_LISTEN")
    return int(listen.rpartition(":")[2] if listen else service["command"][-1])


class Native(ExitStack):
    """Each `name:port` becomes a loopback address, and each secret a file in `folder`."""

    def __init__(self, services, made_secrets, folder):
        super().__init__()
        self.services, self.folder, self.processes = services, folder, {}
        names = [*services, "alertmanager"]
        ports = dict(zip(names, free_ports(len(names)), strict=True))
        self.addresses = {name: f"127.0.0.1:{port}" for name, port in ports.items()}
        (folder / "rootward-token").write_text(made_secrets["ROOTWARD_TOKEN"])
        (folder / "rootward-ingest-token").write_text(made_secrets["ROOTWARD_INGEST_TOKEN"])
        signed = {"Authorization": f"Bearer {made_secrets['ROOTWARD_TOKEN']}"}
        self.http = self.enter_context(httpx.Client(headers=signed, trust_env=False, timeout=60))

    def local(self, text):
        names = "|".join(self.addresses)
        text = re.sub(rf"(?<![\w-])({names}):\d+", lambda found: self.addresses[found[1]], text)
        return text.replace("/run/secrets", str(self.folder))

    def copy(self, source):
        target = self.folder / source.name
        target.mkdir()
        for file in source.iterdir():
            (target / file.name).write_text(self.local(file.read_text()))
        return target

    def ask(self, name, path, method="GET", **options):
        return self.http.request(method, f"http://{self.addresses[name]}{path}", **options)

    def start(self, name, **overrides):
        service, address = self.services[name], self.addresses[name]
        variables = {key: self.local(value) for key, value in service["environment"].items()}
        if service.get("entrypoint"):
            command = [sys.executable, *service["entrypoint"][1:], *service["command"]]
            variables["SHOP_LISTEN"] = address
        else:
            command = [*COMMAND, *service["command"][:-1], address.partition(":")[2]]
            variables["ROOTWARD_HOST"] = "127.0.0.1"
        with (self.folder / f"{name}.log").open("wb") as log:
            process = subprocess.Popen(
                command, env=variables | overrides, cwd=self.folder, stdout=log, stderr=log
            )
        self.processes[name] = process
        self.callback(lambda: (process.kill(), process.wait(), print(name, self.log(name)[-1500:])))

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def wait_for(self, names, path):
        def answers(name):
            assert self.processes[name].poll() is None, self.log(name)
            try:
                return self.ask(name, path).is_success
            except httpx.TransportError:
                return False

        eventually(lambda: all(map(answers, names)), 240)

    def start_monitoring(self, program):
        """Prometheus, and the example's Alertmanager behind it."""
        folder, address = self.copy(DEPLOY / "prometheus"), self.addresses["prometheus"]
        config = yaml.safe_load((folder / "prometheus.yml").read_text())
        manager = self.addresses["alertmanager"]
        config["alerting"] = {"alertmanagers": [{"static_configs": [{"targets": [manager]}]}]}
        config["global"]["scrape_interval"] = "2s"
        (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
        self.enter_context(alertmanager.native(folder / "alertmanager.yml", manager, self.folder))
        command = [program, "--config.file=prometheus.yml", "--storage.tsdb.path=data"]
        command += [f"--web.listen-address={address}"]
        self.enter_context(running(command, folder, lambda: alertmanager.is_ready(address)))
        return Prometheus(f"http://{address}", folder)
