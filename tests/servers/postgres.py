"""A PostgreSQL from conda-forge, on loopback."""

import secrets
from contextlib import contextmanager

from tests.servers.downloads import cached, conda_packages
from tests.servers.processes import free_ports, prepare, running, scratch_folder, unprivileged

VERSION = "18"


@contextmanager
def native():
    """Yields a superuser's URL."""
    import psycopg

    packages = cached(
        f"postgresql-{VERSION}", lambda folder: conda_packages(folder, f"postgresql={VERSION}")
    )
    programs, (port,), password = packages / "env/bin", free_ports(1), secrets.token_hex(8)
    url = f"postgresql://keeper:{password}@127.0.0.1:{port}/postgres"

    def is_ready():
        try:
            psycopg.connect(url).close()
        except psycopg.OperationalError:
            return False
        return True

    with scratch_folder("postgres") as folder:
        (folder / "password").write_text(password)
        user = unprivileged(folder)
        options = ["--username=keeper", "--pwfile=password", "--auth=scram-sha-256", "--no-sync"]
        options += ["--no-locale", "--encoding=UTF8"]
        prepare(programs / "initdb", *options, "data", cwd=folder, **user)
        server = [programs / "postgres", "-D", "data", "-F", "-h", "127.0.0.1", "-p", str(port)]
        with running([*server, "-k", ""], folder, is_ready, **user):
            yield url
