"""A database or broker that turns its clients down: for their identity, its load, or a write."""

import re
from collections import defaultdict
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from rootward.analysis.cluster.fields import item, step
from rootward.analysis.cluster.rules.stating import finding, from_log, spec_path
from rootward.analysis.cluster.symptoms import Heard, ailing, heard, is_store, make_of, suffers
from rootward.analysis.cluster.view import App, Cluster
from rootward.analysis.cluster.wiring import gist, mounted_configs, wiring_of
from rootward.analysis.complaints import ComplaintKind
from rootward.events.cluster import Finding, Precedence
from rootward.events.incidents import Entity, EntityKind
from rootward.events.objects import ConfigMap, Ref

_SETTINGS = {
    ComplaintKind.CONNECTIONS: re.compile(
        r"(?im)(?:^[ \t]*|\s-*|_)(?:max[_-]?(?:incoming)?(?:connections|clients|conns))[ =:]+\d+"
    ),
    ComplaintKind.READ_ONLY: re.compile(
        r"(?im)(?:^[ \t]*|\s-*|_)(?:(?:super|default_transaction)[_-])?read[_-]only"
        r"(?:[ =]+['\"]?(?:1|on|true)\b|(?=[ \t]*$| -))"
    ),
}
_WORDS = {
    ComplaintKind.CONNECTIONS: (
        "has run out of connections",
        "new connections are refused as too many",
        "Raise the limit, or find the client that holds the connections and shrink its pool.",
    ),
    ComplaintKind.READ_ONLY: (
        "is read-only",
        "its clients need to write",
        "Make it writable again, or send the writes to the primary.",
    ),
}
_DIALECTS = {
    "mysql|mariadb|percona": r"mysql|denied for user|too many connections|read-only option",
    "postgres|pgbouncer": r"postgres|psql|psycopg|pq:|password authentication|too many clients"
    r"|connection slots|read-only transaction",
    "mongo": r"mongo|not authorized on|primary",
    "redis|valkey": r"redis|noauth|wrongpass|number of clients|read only replica",
    "rabbitmq": r"rabbit|amqp|access_refused",
    "kafka": r"kafka",
    "nginx": r"worker_connections",
}
_IS_A_COPY = re.compile(r"replica|slave|follower|standby|secondary|read|-ro$")
_SECRET_VARIABLE = re.compile(r"(?i)pass|pwd|secret|token|credential|dsn|ur[il]$")
_USER = re.compile(r"(?:user|role) [\"']([\w-]{1,64})")
_MANY = 3


class _Client(NamedTuple):
    app: App
    said: Heard
    teller: App


def findings(cluster: Cluster) -> Iterator[Finding]:
    stores = [app for app in cluster.apps if is_store(cluster, app)]
    for server, clients in _by_server(cluster, stores, ComplaintKind.CREDENTIALS).items():
        others = set(wiring_of(cluster).callers(server)) if server else set()
        is_everyone = len(clients) > 1 and others and others <= {one.app for one in clients}
        if server and (len(clients) >= _MANY or is_everyone):
            yield _rejects_all(cluster, server, clients)
        else:
            yield from (_rejected(cluster, client, server) for client in clients)
    for kind in _WORDS:
        servers = _by_server(cluster, stores, kind)
        yield from (_of_unknown_server(cluster, kind, one) for one in servers.pop(None, ()))
        for server in dict.fromkeys((*stores, *filter(None, servers))):
            yield from _of_server(cluster, kind, server, servers.get(server, []))


def _by_server(
    cluster: Cluster, stores: list[App], kind: ComplaintKind
) -> dict[App | None, list[_Client]]:
    clients = defaultdict(list)
    for app in cluster.apps:
        said = heard(cluster, app, kind)
        if suffers(cluster, app, said) and not is_store(cluster, app):
            client = _Client(app, max(said, key=lambda one: bool(one.complaint.host)), app)
            clients[_server_of(cluster, stores, client)].append(client)
    if kind is ComplaintKind.CREDENTIALS:
        for server in stores:
            if server not in clients and (named := _named_by(cluster, server)):
                clients[server] = named
    return clients


def _named_by(cluster: Cluster, server: App) -> list[_Client]:
    """Its callers whose name is the user that it keeps turning down, if their logs are silent."""
    return [
        _Client(caller, said._replace(container=""), server)
        for said in heard(cluster, server, ComplaintKind.CREDENTIALS)
        if (user := _USER.search(said.line.text)) and suffers(cluster, server, [said])
        for caller in wiring_of(cluster).callers(server)
        if gist(caller.name) == gist(user[1])
    ]


def _server_of(cluster: Cluster, stores: list[App], client: _Client) -> App | None:
    """By the host in its complaint, else its addresses, else, as those may be in a Secret, by
    what the servers of that make say of themselves."""
    app, (complaint, line, _), _ = client
    wiring = wiring_of(cluster)
    if service := cluster.service_at(complaint.host, app.ref.namespace):
        return next(iter(wiring.behind[service.ref]), None)
    if "." in complaint.host and not complaint.host[0].isdecimal():
        return None
    makes = "|".join(make for make, w in _DIALECTS.items() if re.search(w, line.text, re.I))
    fitting = [one for one in stores if re.match(makes, make_of(one))]
    called = [
        one
        for one in cluster.calls[app]
        if is_store(cluster, one)
        if (one in fitting if make_of(one) else heard(cluster, one, complaint.kind) or not fitting)
    ]
    if not called and any(re.search(makes or "^$", str(c.address)) for c in wiring.calls[app]):
        return None  # it has the address of one outside the cluster
    sources = " ".join(b.name for container in app.spec.containers for b in container.borrowed)

    def likelihood(server: App) -> tuple[bool, bool, bool, float]:
        return (
            bool(heard(cluster, server, complaint.kind))
            and complaint.kind is not ComplaintKind.CREDENTIALS,
            complaint.kind is ComplaintKind.READ_ONLY
            and bool(_setting(cluster, complaint.kind, server)),
            not wiring.callers(server),
            SequenceMatcher(None, server.name, sources or app.name).ratio(),
        )

    near = [one for one in fitting if one.ref.namespace == app.ref.namespace]
    return max(called or near, key=likelihood, default=None)


def _setting(cluster: Cluster, kind: ComplaintKind, server: App) -> tuple[Ref, str, str] | None:
    """Where the server is told to behave so, and in which words."""
    places = []
    for container in server.spec.containers:
        path = spec_path(server, container)
        places.append((server.ref, f"{path}/args", " " + " ".join(container.command)))
        places += [
            (server.ref, f"{path}/env/{item(name)}/value", f"{name}={value}")
            for name, value in container.env.items()
        ]
        for one in container.borrowed:
            config = cluster.get(ConfigMap, Ref(one.kind, server.ref.namespace, one.name))
            places += [
                (config.ref, f"/data/{step(key)}", f"{one.variable or key}={value}")
                for key, value in (config.data.items() if config else ())
                if config and one.key in ("", key)
            ]
    for _, config in mounted_configs(cluster, server):
        for key, text in config.data.items():
            if not _IS_A_COPY.search(key):
                places.append((config.ref, f"/data/{step(key)}", re.sub(r"#.*", "", text)))
    for ref, path, text in places:
        if match := _SETTINGS[kind].search(text):
            return ref, path, match[0].strip().lstrip("_")
    return None


def _of_server(
    cluster: Cluster, kind: ComplaintKind, server: App, clients: list[_Client]
) -> Iterator[Finding]:
    own = heard(cluster, server, kind)
    is_full = kind is ComplaintKind.CONNECTIONS
    is_harmful = bool(clients) or suffers(cluster, server, own)
    if not is_harmful and (is_full or len(server.pods) > 1 or _IS_A_COPY.search(server.name)):
        return
    setting = _setting(cluster, kind, server)
    if not (is_harmful or setting or own):
        return
    state, conflict, advice = _WORDS[kind]
    unseen = ("/max_connections", "reached") if is_full else ("/read_only", "on")
    ref, path, found = setting or (server.ref, *unseen)
    if is_full and setting:
        advice += " A limit that was changed in the running server is not seen here."
    wiring = wiring_of(cluster)
    yield finding(
        server.entity,
        f"dependency.{kind}",
        Precedence.EXHAUSTED,
        f"{server.name} {state}",
        object=ref,
        path=path,
        found=found,
        conflict=conflict,
        advice=advice,
        evidence=[
            *(from_log(server, one.line) for one in own[:1]),
            *(from_log(one.teller, one.said.line) for one in clients[:2]),
        ],
        victims=wiring.upstream(server, *(one.app for one in clients)),
        weight=3 + min(len(clients), 100) / 100,
        harmful=is_harmful,
    )


def _of_unknown_server(cluster: Cluster, kind: ComplaintKind, client: _Client) -> Finding:
    app, host = client.app, client.said.complaint.host
    state, conflict, advice = _WORDS[kind]
    return finding(
        Entity(EntityKind.SERVICE, host, app.ref.namespace) if host else app.entity,
        f"dependency.{kind}",
        Precedence.EXPLAINED_CRASH,
        f"{host} {state}" if host else f"a server that {app.name} relies on {state}",
        object=app.ref,
        path=f"{spec_path(app)}/containers",
        found=f"set to use {host or 'a server that is not in this picture'}",
        conflict=conflict,
        advice=advice,
        evidence=[from_log(client.teller, client.said.line)],
        victims=wiring_of(cluster).upstream(app),
        weight=2,
    )


def _credentials_of(client: _Client) -> tuple[str, str]:
    """The field that they most likely come from, and its source. Never their value."""
    for container in client.app.spec.containers:
        if container.is_init or client.said.container not in ("", container.name):
            continue
        path = spec_path(client.app, container)
        secrets = [one for one in container.borrowed if one.kind == "Secret"]
        for one in sorted(secrets, key=lambda one: not _SECRET_VARIABLE.search(one.variable)):
            field = f"env/{item(one.variable)}" if one.variable else "envFrom"
            return f"{path}/{field}", f"taken from Secret {one.name}"
        for name in container.env:
            if re.search(r"(?i)pass|pwd", name) or "@" in container.env[name]:
                return f"{path}/env/{item(name)}/value", "set in the spec"
    return f"{spec_path(client.app)}/containers", "set to use credentials from its image or files"


def _rejected(cluster: Cluster, client: _Client, server: App | None) -> Finding:
    app = client.app
    path, found = _credentials_of(client)
    name = server.name if server else client.said.complaint.host or "the server"
    return finding(
        app.entity,
        "dependency.credentials",
        Precedence.EXPLAINED_CRASH,
        f"{app.name} has credentials that {name} rejects",
        object=app.ref,
        path=path,
        found=found,
        conflict=f"{name} rejects these credentials",
        advice="Correct the user and password and restart it, or restore the account's rights.",
        evidence=[from_log(client.teller, client.said.line)],
        victims=wiring_of(cluster).upstream(app),
        weight=2 + (app in ailing(cluster)),
    )


def _rejects_all(cluster: Cluster, server: App, clients: list[_Client]) -> Finding:
    names = ", ".join(one.app.name for one in clients[:5])
    return finding(
        server.entity,
        "dependency.credentials",
        Precedence.EXPLAINED_CRASH,
        f"{server.name} rejects the credentials of its clients",
        object=server.ref,
        path="/accounts",
        found="not what its clients were given",
        conflict=f"several rely on them ({names})",
        advice="Restore the accounts and their rights, or give the clients the new password.",
        evidence=[from_log(one.teller, one.said.line) for one in clients[:3]],
        victims=wiring_of(cluster).upstream(*(one.app for one in clients)),
        weight=4,
    )
