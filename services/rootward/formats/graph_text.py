"""A service graph as JSON, as DOT for Graphviz and as Cypher for Neo4j. Names stay text."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from rootward.events.figures import ServiceGraph
from rootward.events.incidents import EntityKind, Incident, Status
from rootward.times import iso

Json = dict[str, Any]

# A label reads backslashes and HTML entities.
_IN_A_LABEL = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
# Neo4j reads \uXXXX before anything else, even just after another backslash. So a backslash is
# written in that way too, twice, and what follows it cannot become an escape.
_IN_CYPHER = str.maketrans(
    {"\\": "\\u005C\\u005C", "'": "\\'", "\n": "\\n", "\r": "\\r"}
    | {chr(code): f"\\u{code:04X}" for code in (*range(10), 11, 12, *range(14, 32), 127)}
)


def graph_json(stream: str, graph: ServiceGraph | None, incidents: Iterable[Incident]) -> Json:
    """Of `incidents`, the unresolved ones are named on what they blame first or affect."""
    troubles: dict[str, list[str]] = {}
    for one in (one for one in incidents if one.status is not Status.RESOLVED):
        blamed = [c.entity.name for c in one.causes[:1] if c.entity.kind is EntityKind.SERVICE]
        for name in {*blamed, *one.affected}:
            troubles.setdefault(name, []).append(one.id)
    return {
        "stream": stream,
        "at": iso(graph.time_ns) if graph and graph.time_ns else None,
        "services": [
            {**asdict(one), "incidents": troubles.get(one.name, [])}
            for one in (graph.services if graph else [])
        ],
        "calls": [
            {**asdict(one), "source": "cluster" if one.rate is None else "traces"}
            for one in (graph.calls if graph else [])
        ],
        "left_out": graph.left_out if graph else 0,
    }


def as_dot(graph: Json) -> str:
    """Nodes are numbered, since DOT cannot spell every name as an id."""
    ids = {one["name"]: f"n{number}" for number, one in enumerate(graph["services"])}
    lines = ["digraph services {", "  rankdir=LR;", "  node [shape=box, style=rounded];"]
    for one in graph["services"]:
        looks = [f"label={_label(one['name'])}"]
        looks += ["shape=cylinder", "style=solid"] if one["external"] else []
        looks += ["color=red", "penwidth=2"] if one["incidents"] else []
        lines.append(f"  {ids[one['name']]} [{', '.join(looks)}];")
    for call in graph["calls"]:
        look = "style=dashed" if call["rate"] is None else f'label="{call["rate"]:g}/s"'
        lines.append(f"  {ids[call['caller']]} -> {ids[call['callee']]} [{look}];")
    return "\n".join([*lines, "}", ""])


def _label(text: str) -> str:
    shown = "".join(one if one.isprintable() else "\ufffd" for one in text)
    return f'"{shown.translate(_IN_A_LABEL)}"'


def as_cypher(graph: Json) -> str:
    """One statement a line. Running it again updates what is there, and deletes nothing."""

    def node(variable: str, name: str) -> str:
        return f"({variable}:Service {_map({'stream': graph['stream'], 'name': name})})"

    lines = [
        f"MERGE {node('s', one['name'])} SET s += {_map(one, without=('name',))};"
        for one in graph["services"]
    ]
    lines += [
        f"MATCH {node('a', call['caller'])} MATCH {node('b', call['callee'])} "
        f"MERGE (a)-[c:CALLS]->(b) SET c += {_map(call, without=('caller', 'callee'))};"
        for call in graph["calls"]
    ]
    return "".join(f"{line}\n" for line in lines)


def _map(fields: Json, without: tuple[str, ...] = ()) -> str:
    pairs = (f"{key}: {_literal(value)}" for key, value in fields.items() if key not in without)
    return f"{{{', '.join(pairs)}}}"


def _literal(value: object) -> str:
    if isinstance(value, str):
        return f"'{value.translate(_IN_CYPHER)}'"
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    return "null" if value is None else repr(value).lower().replace("e+", "e")
