"""Judges a stream's cluster as updates come: what is wrong, what changed, and what is good."""

from dataclasses import replace
from hashlib import blake2b

from rootward.analysis.cluster import inspection
from rootward.analysis.cluster.diffs import changed_paths, shown
from rootward.analysis.cluster.drift import action_of, after_a_rollback, departure
from rootward.analysis.cluster.ledger import Ledger, Step, Tracked
from rootward.analysis.cluster.privileges import KIND as PRIVILEGE_CHANGE
from rootward.analysis.cluster.privileges import privileges_gained
from rootward.analysis.cluster.reach import apps_under
from rootward.analysis.cluster.view import Cluster
from rootward.analysis.topology import Layout
from rootward.events.cluster import Change, ClusterUpdate, Finding
from rootward.events.objects import ConfigMap, Node, Ref
from rootward.observer.state import Noticed, StreamState
from rootward.settings.model import Settings
from rootward.times import SECOND, nanoseconds

_OBJECTS_A_SECOND = 2000  # a larger cluster is judged less often, so that alerts do not wait
_FLICKER_NS = 10 * SECOND


class Inspector:
    def __init__(self, state: StreamState, ledger: Ledger, settings: Settings) -> None:
        self._state, self._known, self._ledger = state, state.cluster, ledger
        self._settings = settings

    def cluster(self) -> Cluster:
        """As it was last judged."""
        if self._ledger.view is None:
            picture = self._ledger.picture(self._known.judged_ns, self._known.coverage)
            self._ledger.view = Cluster(picture, self._settings.kubernetes)
        return self._ledger.view

    def take(self, update: ClusterUpdate) -> list[Change] | None:
        """The changes since the cluster was last judged; None if it was not judged now."""
        known, now_ns = self._known, update.time_ns
        self._ledger.apply(update, known.coverage)
        if not update.settled or now_ns < known.next_look_ns:
            return None
        picture = self._ledger.picture(now_ns, known.coverage, update.only_look)
        cluster = self._ledger.view = Cluster(picture, self._settings.kubernetes)
        known.next_look_ns = now_ns + len(picture.objects) * SECOND // _OBJECTS_A_SECOND
        known.judged_ns = now_ns
        changes = [change for step in known.coverage.steps if (change := self._book(step, cluster))]
        known.coverage.steps = []
        self._state.topology.layout = _layout(cluster)

        settable = sorted((one for one in self._ledger if _is_settable(one)), key=lambda t: t.ref)
        found = inspection.findings(cluster)
        found += [one for tracked in settable for one in privileges_gained(tracked, cluster)]
        self._believe(sorted(found, key=inspection.order), cluster)
        known.departures = [one for tracked in settable if (one := departure(tracked, cluster))]
        self._learn_what_is_good(settable, cluster)
        self._ledger.forget_deleted(now_ns)
        return changes

    def accept(self, refs: list[Ref]) -> None:
        """Someone has said that these are as they should be."""
        for ref in refs:
            self._ledger.put(self._ledger.get(ref).accepted())

    def _book(self, step: Step, cluster: Cluster) -> Change | None:
        versions = step.before, step.after
        apps = (app for one in versions if one for app in apps_under(one, cluster))
        services = sorted({app.name for app in apps})
        tracked = replace(self._ledger.get(step.ref), services=services)
        self._ledger.put(after_a_rollback(tracked, cluster))
        if not (paths := changed_paths(*versions)):
            return None
        stream, action = self._state.stream, action_of(*versions)
        diff = shown(paths, *(one.fields if one else {} for one in versions))
        id = blake2b(f"{stream}\0{step.time_ns}\0{step.ref}".encode(), digest_size=8).hexdigest()
        return Change(stream, id, step.time_ns, step.ref, action, diff, services)

    def _believe(self, found: list[Finding], cluster: Cluster) -> None:
        known, now_ns = self._known, cluster.now_ns
        noticed = {k: one for k, one in known.noticed.items() if now_ns - one.last_ns < _FLICKER_NS}
        believed = []
        for finding in {one.key: one for one in reversed(found)}.values():
            first_ns = noticed[finding.key].first_ns if finding.key in noticed else now_ns
            noticed[finding.key] = Noticed(first_ns, now_ns)
            patience_ns = nanoseconds(cluster.settings.patience_s + finding.wait_s)
            if cluster.picture.only_look or now_ns - first_ns >= patience_ns:
                believed.append(finding)
        believed.sort(key=inspection.order)
        known.noticed = noticed
        known.harmful = {one.key: one.entity for one in found if one.harmful}
        known.faults = inspection.faults([one for one in believed if one.harmful], cluster)
        known.doubts = [one for one in believed if not one.harmful]
        for name in (n for one in found if one.harmful for n in (one.entity.name, *one.victims)):
            known.unwell_ns[name] = now_ns

    def _learn_what_is_good(self, settable: list[Tracked], cluster: Cluster) -> None:
        known, now_ns = self._known, cluster.now_ns
        trial_ns = nanoseconds(cluster.settings.good_after_s)
        unwell = {name for case in self._state.cases for name in case.involved if not case.is_calm}
        unwell |= {one.service for one in self._state.standing_signals() if one.confirmed}
        unwell |= {a.name for a in cluster.apps if (w := a.workload) and w.available < w.desired}
        known.unwell_ns = {n: ns for n, ns in known.unwell_ns.items() if now_ns - ns < trial_ns}
        known.unwell_ns |= dict.fromkeys(sorted(unwell), now_ns)
        alarming = {
            one.object: known.noticed[one.key].first_ns
            for fault in known.faults
            for one in fault
            if one.kind == PRIVILEGE_CHANGE
        }
        relearn_ns = nanoseconds(self._settings.detection.relearn_after_s)
        self.accept([ref for ref, since_ns in alarming.items() if now_ns - since_ns > relearn_ns])
        for tracked in (self._ledger.get(one.ref) for one in settable):
            is_due = not tracked.is_proven_now and now_ns - tracked.changed_ns >= trial_ns
            if is_due and self._has_worked(tracked, cluster):
                self._ledger.put(tracked.accepted())

    def _has_worked(self, tracked: Tracked, cluster: Cluster) -> bool:
        current = tracked.current
        # What was deleted stays restorable, and there is nothing to learn from its absence.
        if current is None or any(privileges_gained(tracked, cluster)):
            return False
        apps = apps_under(current, cluster)
        names = {*tracked.services, *(app.name for app in apps), tracked.ref.namespace}
        if names & self._known.unwell_ns.keys():
            return False
        # Variables are read at start, so a ConfigMap is untried while older pods run.
        return not isinstance(current, ConfigMap) or all(
            pod.created_ns >= tracked.changed_ns - _FLICKER_NS
            for app in apps
            if any(b.name == current.ref.name for c in app.spec.containers for b in c.borrowed)
            for pod in app.pods
        )


def _is_settable(tracked: Tracked) -> bool:
    return any(one and one.fields for one in (tracked.current, tracked.declared, tracked.good))


def _layout(cluster: Cluster) -> Layout:
    layout = Layout(nodes=[node.ref.name for node in cluster.all(Node)])
    for app, callees in cluster.calls.items():
        is_another = layout.namespaces.setdefault(app.name, app.ref.namespace) != app.ref.namespace
        if is_another and app.name not in layout.namesakes:
            layout.namesakes.append(app.name)
        if names := sorted({callee.name for callee in callees} - {app.name}):
            layout.calls.setdefault(app.name, names)
        if nodes := sorted({pod.spec.node for pod in app.pods} - {""}):
            layout.placement.setdefault(app.name, nodes)
    return layout
