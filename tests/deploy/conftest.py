import json
import os
import subprocess

import pytest


@pytest.fixture(scope="session")
def secrets_file(pytestconfig, tmp_path_factory):
    file = tmp_path_factory.mktemp("secrets") / ".env"
    subprocess.run([pytestconfig.rootpath / "deploy/make-secrets.sh", file], check=True)
    return file


@pytest.fixture(scope="session")
def made_secrets(secrets_file):
    return dict(line.split("=") for line in secrets_file.read_text().splitlines())


@pytest.fixture(scope="session")
def read_compose(docker_compose, pytestconfig, secrets_file):
    """The services as the real Compose reads them, with none of the developer's own files."""

    def read(env_file=secrets_file, **variables):
        usual = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
        done = subprocess.run(
            [*docker_compose, "--env-file", env_file, "config", "--format", "json"],
            cwd=pytestconfig.rootpath,
            env=usual | {"SETTINGS_FILE": os.devnull, "COMPOSE_PROFILES": "shop"} | variables,
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise ValueError(done.stderr)
        return json.loads(done.stdout)["services"]

    return read
