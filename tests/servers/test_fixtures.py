"""The fixtures give servers that work, so a failure elsewhere is Rootward's."""

import pytest
from confluent_kafka.admin import AdminClient

from tests.servers import downloads
from tests.servers.kafka import SASL_MECHANISMS


def sign_in(broker, mechanism, password):
    return AdminClient(
        {
            "bootstrap.servers": broker.bootstrap_servers,
            "security.protocol": "SASL_SSL",
            "ssl.ca.location": str(broker.ca_file),
            "sasl.mechanism": mechanism,
            "sasl.username": broker.username,
            "sasl.password": password,
        }
    )


def test_kafka_answers(kafka):
    admin = AdminClient({"bootstrap.servers": kafka.bootstrap_servers})
    assert admin.list_topics(timeout=30).brokers


@pytest.mark.parametrize("mechanism", SASL_MECHANISMS)
def test_the_secure_listener_accepts_its_user(secure_kafka, mechanism):
    assert sign_in(secure_kafka, mechanism, secure_kafka.password).list_topics(timeout=30).brokers


def test_a_half_finished_download_is_done_again_and_a_whole_one_is_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(downloads, "cache_folder", lambda: tmp_path)

    def interrupted(folder):
        (folder / "half").touch()
        raise downloads.Missing("the network went away")

    with pytest.raises(downloads.Missing):
        downloads.cached("server", interrupted)
    downloads.cached("server", lambda folder: (folder / "whole").touch())
    folder = downloads.cached("server", interrupted)

    assert [file.name for file in folder.glob("[!.]*")] == ["whole"]
