"""The notifier in real processes."""

import secrets
import signal
import time
from contextlib import closing
from dataclasses import replace

from standardwebhooks import Webhook

from rootward.adapters.kafka import KafkaBus
from rootward.adapters.publisher import Publisher
from rootward.events.incidents import Status
from rootward.settings.load import load
from rootward.times import HOUR, iso
from tests.support.commands import eventually, rootward, running
from tests.support.receivers import KEY, Annotations, accept, receiving
from tests.support.stored import incident
from tests.support.wire import webhook


def variables(**notify):
    return {f"ROOTWARD_NOTIFY_{key.upper()}": str(value) for key, value in notify.items()}


def test_up_tells_each_receiver_through_a_hang_and_a_kill(tmp_path, capfd):
    annotations, labels = Annotations("sesame"), {"service": "cart", "severity": "critical"}
    began = {"startsAt": iso(time.time_ns())}
    with (
        receiving() as chat,
        receiving(lambda _: "hang") as hook,
        receiving(annotations) as grafana,
    ):
        environment = variables(
            slack_url=f"{chat.url}/sesame",
            webhook_url=f"{hook.url}/sesame",
            webhook_secret=KEY,
            grafana_url=grafana.url,
            grafana_token="sesame",
            wait_s=0,
            timeout_s=3600,
        )
        with running("up", "--data", tmp_path, environment=environment) as first:
            rootward("ask", "is anything wrong?", "--url", first.url)
            first.http.post("/webhooks/alertmanager", json=webhook(labels, **began))
            eventually(lambda: first.metric("rootward_notifications_sent_total") == 2)
            (opened,) = eventually(lambda: first.incidents(status="open"))
            assert f"<{first.url}/incidents/{opened['id']}|" in chat.requests[0].json["text"]
            assert first.metric("rootward_notifications_muted_total", "question") == 3
            assert "sesame" not in first.http.get("/metrics").text
            eventually(lambda: hook.requests)

        hook.answer = accept
        with running("up", "--data", tmp_path, environment=environment) as second:
            eventually(lambda: second.metric("rootward_notifications_sent_total") == 1)
            hook.answer = lambda _: "hang"
            ended = webhook(labels, **began, status="resolved", endsAt=iso(time.time_ns()))
            second.http.post("/webhooks/alertmanager", json=ended)
            eventually(lambda: second.metric("rootward_notifications_sent_total") == 3)
            eventually(lambda: len(hook.requests) == 3)
            assert second.end(signal.SIGTERM) == 0

    headings = [one.json["blocks"][0]["text"]["text"] for one in chat.requests]
    assert headings == ["Open (critical)", "Resolved (critical)"]
    types = [Webhook(KEY).verify(one.body, one.headers)["type"] for one in hook.requests]
    assert types == ["incident.opened", "incident.opened", "incident.resolved"]
    ids = [one.headers["webhook-id"] for one in hook.requests]
    assert ids[0] == ids[1] != ids[2]
    (region,) = annotations.stored
    assert region["timeEnd"] > region["time"]
    assert "sesame" not in "".join(capfd.readouterr())


def test_on_kafka_it_skips_history_and_a_successor_goes_on_where_it_stopped(kafka):
    def opened(id, time_ns):
        return incident(id, title=id, opened_ns=time_ns, updated_ns=time_ns, began_ns=time_ns)

    def resolved(one, time_ns):
        ended = {"status": Status.RESOLVED, "resolved_ns": time_ns, "updated_ns": time_ns}
        return replace(one, revision=2, **ended)

    now_ns = time.time_ns()
    history = [opened(f"old-{number}", now_ns - 3 * HOUR) for number in range(600)]
    current = opened("current", now_ns)
    with receiving() as chat:
        environment = variables(slack_url=chat.url, wait_s=0) | {
            "ROOTWARD_KAFKA_BOOTSTRAP_SERVERS": kafka.bootstrap_servers,
            "ROOTWARD_KAFKA_PREFIX": f"test-{secrets.token_hex(4)}",
            "ROOTWARD_KAFKA_PARTITIONS": "1",
        }
        with closing(KafkaBus(load(environment))) as bus:
            publish = Publisher(bus).publish
            publish([*history, *(resolved(one, now_ns - 2 * HOUR) for one in history), current])
            for events in ([], [current, resolved(current, now_ns)]):
                publish(events)
                with running("run", "notifier", environment=environment) as notifier:
                    eventually(lambda: notifier.metric("rootward_notifications_sent_total"))
                    assert notifier.end(signal.SIGTERM) == 0

    said = [one.json["text"].splitlines()[0] for one in chat.requests]
    assert said == ["Open (high): current", "Resolved (high): current"]
    assert "could not be delivered" not in chat.requests[0].json["text"]
