"""A seeded, made-up system: teams of services, each a call graph of its own shape."""

import random
from dataclasses import dataclass, field

from benchmarks.speed.log_lines import SHAPES, word

TEAM_SIZE = 8
_OPERATIONS = 3  # of each service
_PODS = 2
_ROUTINE = [shape for shape in SHAPES if "fail" not in shape and "wrong" not in shape]
_ROUTES = ["GET /api/{}", "GET /api/{}/{{id}}", "POST /api/{}"]


@dataclass
class Service:
    name: str
    namespace: str
    pods: list[tuple[str, str]]  # each with its node
    operations: list["Operation"] = field(default_factory=list)


@dataclass
class Operation:
    """It logs, does `inner` work, runs its `query`, and makes each of its calls with some chance.

    Requests spell out the {id} in a name.
    """

    service: Service
    name: str
    work_ms: float
    logs: list[str]
    inner: str
    query: str
    calls: list[tuple["Operation", float]] = field(default_factory=list)


Team = list[Service]  # requests enter at the first


def teams(count: int, seed: int = 1) -> list[Team]:
    """A larger system begins with the teams of a smaller one."""
    return [_team(random.Random(f"{seed} {number}"), number) for number in range(count)]


def _team(rng: random.Random, number: int) -> Team:
    namespace = word(rng)
    team = [_service(rng, namespace, number) for _ in range(TEAM_SIZE)]
    for place, callee in enumerate(team[1:], 1):
        # Each operation has a caller, and earlier services call later ones.
        usual = team[rng.randrange(place // 2 + 1) if place > 1 else 0]
        for operation in callee.operations:
            caller = usual if rng.random() < 0.8 else team[rng.randrange(place)]
            chance = rng.choice([1, 1, 1, 0.9, 0.6])
            rng.choice(caller.operations).calls.append((operation, chance))
    return team


def _service(rng: random.Random, namespace: str, team: int) -> Service:
    name, replica_set = f"{namespace}-{word(rng)}", f"{rng.getrandbits(36):09x}"
    pods = [
        (f"{name}-{replica_set}-{rng.getrandbits(20):05x}", f"node-{team}-{node}")
        for node in rng.sample(range(4), _PODS)
    ]
    service = Service(name, namespace, pods)
    for route in _ROUTES[:_OPERATIONS]:
        thing = word(rng)
        service.operations.append(
            Operation(
                service,
                route.format(thing),
                work_ms=rng.lognormvariate(1.5, 0.7),
                logs=rng.sample(_ROUTINE, rng.randint(1, 3)),
                inner=f"{thing.title()}Handler.{word(rng)}" if rng.random() < 0.5 else "",
                query=f"SELECT {thing}" if rng.random() < 0.5 else "",
            )
        )
    return service
