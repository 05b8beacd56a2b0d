"""Debian's Alertmanager, unpacked so that no service appears."""

import subprocess
from contextlib import contextmanager

from tests.servers.downloads import Missing, cached
from tests.servers.processes import answers, running

_PACKAGE = "prometheus-alertmanager"
_TEMPLATES = "/usr/share/prometheus/alertmanager"
_OWN_TEMPLATES = "t" * len(_TEMPLATES)


def programs():
    return cached(_PACKAGE, _fetch) / "usr/bin"


@contextmanager
def native(config, address, folder):
    (folder / _OWN_TEMPLATES).symlink_to(programs().parents[1] / _TEMPLATES[1:])
    command = [programs() / _PACKAGE, f"--config.file={config}", "--storage.path=data"]
    # With no cluster address it opens no port for gossip.
    command += [f"--web.listen-address={address}", "--cluster.listen-address="]
    with running(command, folder, lambda: is_ready(address)):
        yield


def is_ready(address):
    """Prometheus has the same route."""
    return answers(f"http://{address}/-/ready")


def _fetch(folder):
    download = ["apt-get", "-qq", "-o", "APT::Sandbox::User=root", "download", _PACKAGE]
    try:
        subprocess.run(download, cwd=folder, check=True, timeout=600)
        subprocess.run(["dpkg-deb", "-x", *folder.glob("*.deb"), folder], check=True)
    except (OSError, subprocess.SubprocessError) as error:
        raise Missing(f"it needs Debian, after apt-get update: {error}") from None
    # Debian builds the templates' path in, with no flag. It becomes a relative one, as long.
    program = folder / "usr/bin" / _PACKAGE
    program.write_bytes(program.read_bytes().replace(_TEMPLATES.encode(), _OWN_TEMPLATES.encode()))
