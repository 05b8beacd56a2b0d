"""What a source tells of a cluster, and what is concluded from it."""

from dataclasses import dataclass, field
from enum import IntEnum

from rootward.events.incidents import Entity, Evidence, FieldChange
from rootward.events.objects import AnyObject, Ref, Scalar


@dataclass(frozen=True)
class Listing:
    """All the objects of a kind in a namespace, or in all if that is empty, as namespace/name.

    Any other of that kind is gone. With null `names` the kind may not be read, and is unknown.
    """

    kind: str
    namespace: str
    names: list[str] | None


@dataclass(frozen=True)
class ClusterUpdate:
    """Objects that are new or changed at `time_ns`, then those that are gone.

    `declared` objects are what manifests ask for; a Listing of the kind Manifest, whose names are
    kind/namespace/name, withdraws the others. Only a `settled` update is judged: with it, the
    picture is whole and current. `only_look` says that no later one will come.
    """

    stream: str
    time_ns: int
    objects: list[AnyObject] = field(default_factory=list)
    declared: list[AnyObject] = field(default_factory=list)
    deleted: list[Ref] = field(default_factory=list)
    listings: list[Listing] = field(default_factory=list)
    settled: bool = True
    only_look: bool = False


MANIFEST = "Manifest"


class Precedence(IntEnum):
    """Causes before their symptoms."""

    NODE = 1
    ADMISSION = 2
    CANNOT_START = 3
    EXHAUSTED = 4
    PROBE = 5
    EXPLAINED_CRASH = 6
    WIRING = 7
    SECURITY = 8
    UNEXPLAINED = 9


@dataclass(frozen=True)
class Edit:
    """Sets one field, by its path in `Object.fields`, or removes it and all below it."""

    object: Ref
    path: str
    value: Scalar = None
    remove: bool = False


@dataclass(frozen=True)
class Finding:
    """Something wrong with a cluster: `field` of `object` is `found`, and yet `conflict`.

    `headline` is a clause that names the entity. `precedence` is a Precedence, and among equals the
    greater `weight` comes first. `victims` are the services that it explains besides its entity.
    A finding that is not `harmful` opens nothing, but may explain what telemetry shows. Live, it is
    believed once it has lasted `wait_s` longer than the usual patience. `edits` would put it right.
    """

    entity: Entity
    kind: str
    precedence: int
    headline: str
    object: Ref
    field: str
    found: str
    conflict: str
    advice: str
    evidence: list[Evidence]
    victims: list[str]
    edits: list[Edit]
    weight: float = 0.0
    harmful: bool = True
    wait_s: float = 0.0

    @property
    def key(self) -> str:
        """The same for as long as the same thing is wrong, whichever pod shows it."""
        return "\t".join((self.entity.namespace, self.entity.name, self.kind))


@dataclass(frozen=True)
class Change:
    """An entry of the timeline of changes. `action` is created, changed or deleted."""

    stream: str
    id: str
    time_ns: int
    object: Ref
    action: str
    diff: list[FieldChange]
    services: list[str]  # those that it may affect
