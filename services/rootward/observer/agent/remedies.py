"""The repairs that could be tried for a cause, each with a guess at how likely it is to work."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from hashlib import blake2b

from rootward.analysis.cluster.drift import REPLICAS, REVISION, Basis, Departure, last_good
from rootward.analysis.cluster.ledger import Ledger
from rootward.analysis.cluster.quantities import spelled
from rootward.analysis.cluster.rules.stating import spec_path
from rootward.analysis.cluster.view import App, Cluster
from rootward.events.actions import MOST_STEPS, Action, Restart, RunAction, RunbookOffer, kind_of
from rootward.events.cluster import Edit, Finding
from rootward.events.incidents import Cause, EntityKind
from rootward.events.objects import Container, Workload
from rootward.observer.agent import patches

_SHORT_OF = {"resource.cpu": "cpu", "resource.memory": "memory", "runtime.out_of_memory": "memory"}
# What wears on in a process, and is gone in a new one.
_WEAR = ("resource.memory", "dependency.connections", "code.slow", "unknown")
_NOT_BY_A_CHANGE = ("security.brute_force", "node.", "quota.")
_BAD_RELEASE = re.compile(r"image|runtime\.crash|config\.rollout")
_CONTAINER = re.compile(r"(?:containers\[|container(?:[._]name)?=)([a-z0-9-]+)")


@dataclass(frozen=True)
class Remedy:
    title: str
    reason: str
    steps: list[Action]
    chance: float
    pods: int = 0  # that it replaces
    restarted: tuple[str, ...] = ()  # whose those are
    reversible: bool = True
    grows: bool = False  # it gives more of something, which is no cure if it has to be done again

    def sort(self, cause: Cause) -> str:
        """The same for the same kind of fix to the same fault, whatever its values."""
        steps = (f"{kind_of(step)} {patches.subject_of(step)}" for step in self.steps)
        return "\t".join(
            (cause.entity.namespace, cause.entity.name, cause.kind, str(self.grows), *steps)
        )

    @property
    def signature(self) -> str:
        """The same only for the very same change."""
        return blake2b(
            repr(list(map(patches.essence, self.steps))).encode(), digest_size=8
        ).hexdigest()


class Remedies:
    """`departures` are those that bear on the cause, the latest first, as they are now."""

    def __init__(
        self,
        cause: Cause,
        findings: list[Finding],
        departures: list[Departure],
        cluster: Cluster,
        ledger: Ledger,
    ) -> None:
        self._cause, self._departures = cause, departures
        self._findings = [one for one in findings if one.entity == cause.entity]
        self._cluster, self._ledger = cluster, ledger
        self._apps = [app for app in cluster.apps if app.workload and app.entity == cause.entity]

    def all(self, runbooks: list[RunbookOffer], any_kind: bool, in_cluster: bool) -> list[Remedy]:
        """With `any_kind`, also those that the kind of the cause does not call for."""
        cause = self._cause
        found = [_from_runbook(one, cause) for one in runbooks if _matches(one, cause, any_kind)]
        is_a_workload = in_cluster and cause.entity.kind is EntityKind.SERVICE
        if is_a_workload and not cause.kind.startswith(_NOT_BY_A_CHANGE):
            found += [*self._restorations(), *self._corrections()]
            for app in self._apps:
                found += [*self._older_images(app), *self._more_resources(app)]
                if cause.kind in _WEAR or any_kind:
                    found += self._restart(app)
        return list(
            {
                one.signature: one for one in reversed(found) if 0 < len(one.steps) <= MOST_STEPS
            }.values()
        )

    def _restorations(self) -> Iterator[Remedy]:
        able = [one for one in self._departures if self._restoring(one)]
        for place, one in enumerate(able):
            chance = 0.6 if one.basis is Basis.DECLARED else 0.85 if place == 0 else 0.6
            version = "its manifest" if one.basis is Basis.DECLARED else "its last good version"
            what = "differs from it" if one.basis is Basis.DECLARED else f"was {one.action}"
            reason = f"{one.object} {what} before the fault began"
            yield self._remedy(f"Restore {one.object} to {version}", reason, [one], chance)
        if len(able) > 1:
            title = f"Restore {' and '.join(str(one.object) for one in able)}"
            yield self._remedy(title, "they all changed before the fault began", able, 0.5)

    def _restoring(self, one: Departure) -> list[Action]:
        tracked = self._ledger.get(one.object)
        wanted = tracked.declared if one.basis is Basis.DECLARED else last_good(tracked)
        # A version that was only the first to be seen may be the broken one.
        is_trusted = one.basis is Basis.DECLARED or tracked.proven
        return patches.restoring(tracked.current, wanted, one.paths) if is_trusted else []

    def _remedy(self, title: str, reason: str, of: list[Departure], chance: float) -> Remedy:
        steps = [step for one in of for step in self._restoring(one)]
        return self._with_restarts(title, reason, steps, chance)

    def _corrections(self) -> Iterator[Remedy]:
        for finding in self._findings:
            steps = patches.editing(finding.edits, self._cluster)
            reason = f"{finding.field} is {finding.found}, but {finding.conflict}"
            yield self._with_restarts(f"Correct {finding.object}", reason, steps, 0.7)

    def _with_restarts(self, title: str, reason: str, steps: list[Action], chance: float) -> Remedy:
        steps = patches.taking_effect(steps, self._cluster)
        rolled = {patches.subject_of(step) for step in steps if patches.replaces_pods(step)}
        apps = [app for app in self._cluster.apps if str(app.ref) in rolled]
        return Remedy(
            title,
            reason,
            steps,
            chance,
            pods=sum(len(app.pods) for app in apps),
            restarted=tuple(app.name for app in apps),
            reversible=not any(isinstance(step, Restart) for step in steps),
        )

    def _older_images(self, app: App) -> Iterator[Remedy]:
        """For a release from before Rootward was watching, which only its ReplicaSets remember."""
        if self._departures or not _BAD_RELEASE.match(self._cause.kind):
            return
        sets = [
            (int(number), one)
            for one in self._cluster.all(Workload, app.ref.namespace)
            if one.owner == app.ref and (number := one.annotations.get(REVISION, "")).isdecimal()
        ]
        for revision, older in sorted(sets, key=lambda pair: -pair[0])[1:2]:
            images = {one.name: one.image for one in older.template.containers}
            edits = [
                Edit(app.ref, f"{spec_path(app, one)}/image", images[one.name])
                for one in app.spec.containers
                if one.name in images
            ]
            title = f"Roll {app.ref} back to the images of revision {revision}"
            steps = patches.editing(edits, self._cluster)
            yield self._with_restarts(title, "its latest release does not run", steps, 0.55)

    def _more_resources(self, app: App) -> Iterator[Remedy]:
        if not (resource := _SHORT_OF.get(self._cause.kind)):
            return
        limited = [one for one in app.spec.containers if resource in one.limits and not one.is_init]
        for one in self._meant(limited):
            doubled = spelled(2 * one.limits[resource], resource)
            edit = Edit(app.ref, f"{spec_path(app, one)}/resources/limits/{resource}", doubled)
            title = f"Double the {resource} limit of {app.ref}"
            reason = f"{one.name} needs more {resource} than it may have"
            steps = patches.editing([edit], self._cluster)
            yield replace(self._with_restarts(title, reason, steps, 0.5), grows=True)
        if not limited and resource == "cpu" and app.workload and app.ref.kind == "Deployment":
            edit = Edit(app.ref, REPLICAS, app.workload.desired + 1)
            title, steps = f"Add a replica to {app.ref}", patches.editing([edit], self._cluster)
            yield Remedy(title, "it has no limit to raise", steps, 0.4, grows=True)

    def _meant(self, containers: list[Container]) -> list[Container]:
        """The only one, or the one that a finding's field or a metric's label names."""
        said = " ".join(evidence.text for evidence in self._cause.evidence[:1])
        named = _CONTAINER.findall(said)[:1]
        if named:
            return [one for one in containers if one.name in named]
        return containers if len(containers) == 1 else []

    def _restart(self, app: App) -> Iterator[Remedy]:
        if app.pods:
            reason = "a new process may be rid of what has built up"
            steps = patches.restarting(app)
            yield Remedy(f"Restart {app.ref}", reason, steps, 0.3, len(app.pods), reversible=False)


def _matches(offer: RunbookOffer, cause: Cause, any_kind: bool) -> bool:
    def fits(name: str, patterns: list[str]) -> bool:
        return not patterns or any(fnmatchcase(name, pattern) for pattern in patterns)

    is_said = not offer.text or any(offer.text.lower() in e.text.lower() for e in cause.evidence)
    is_for_it = fits(cause.kind, offer.kinds) and is_said
    return fits(cause.entity.name, offer.services) and (is_for_it or any_kind)


def _from_runbook(offer: RunbookOffer, cause: Cause) -> Remedy:
    entity = cause.entity
    known = {"service": entity.name, "namespace": entity.namespace, "instance": cause.instance}
    parameters = {name: known[name] for name in offer.parameters if known.get(name)}
    action = RunAction(offer.name, offer.digest, dict(parameters))
    reason = f"the runbook action {offer.name} is for {cause.kind} in {entity.name}"
    return Remedy(offer.title, reason, [action], 0.8, reversible=offer.reversible)
