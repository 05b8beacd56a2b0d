"""The routes by which people steer repairs: decisions, the stop switch, questions, the audit."""

import secrets
import time
from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Depends
from pydantic import BaseModel, ConfigDict, Field, field_validator
from starlette.requests import Request

from rootward.adapters.publisher import Publisher
from rootward.adapters.store import Store
from rootward.console.bodies import MAX_CHARACTERS, body_of
from rootward.console.decisions import DecisionDesk
from rootward.console.parameters import number, stored_incident
from rootward.errors import BadInput, Unavailable
from rootward.events.inquiries import Question
from rootward.events.repairs import Choice
from rootward.events.telemetry import LIVE
from rootward.formats.incident_json import incident_json
from rootward.formats.repair_json import audit_json
from rootward.settings.model import Settings
from rootward.times import iso
from rootward.web.access import claimed_name

Json = dict[str, Any]

WAITS_FOR_ANSWER_S = (0.05, 0.1, 0.15, 0.2, *[0.25] * 18)
_LONGEST_NAME = 200


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)


class Signer(_Body):
    by: str | None = Field(default=None, max_length=_LONGEST_NAME)


class Word(Signer):
    plan: str | None = Field(default=None, min_length=1, max_length=_LONGEST_NAME)

    @field_validator("plan", mode="before")
    @classmethod
    def _may_be_whole(cls, plan: Any) -> Any:
        """As the incident gave it."""
        return (plan.get("digest") or plan.get("id") or plan) if isinstance(plan, dict) else plan


class Asked(_Body):
    text: str = Field(min_length=1, max_length=MAX_CHARACTERS)


async def _word_in(request: Request) -> Word:
    word = await body_of(request, Word, '{"plan": "ID", "by": "your name"}', optional=True)
    return word.model_copy(update={"by": person_of(word, request)})


async def _signer_in(request: Request) -> str:
    return person_of(await body_of(request, Signer, '{"by": "your name"}', optional=True), request)


async def _asked_in(request: Request) -> Asked:
    return await body_of(request, Asked, '{"text": "why is checkout slow?"}')


def person_of(signer: Signer, request: Request) -> str:
    return " ".join((signer.by or claimed_name(request))[:_LONGEST_NAME].split()) or "operator"


def router(
    store: Store,
    publisher: Publisher,
    settings: Settings,
    key: bytes | None,
    now_ns: Callable[[], int],
) -> APIRouter:
    routes = APIRouter()
    desk = DecisionDesk(store, publisher, key, settings.repair.approval_s, now_ns)

    def add_decision(choice: Choice) -> None:
        @routes.post(f"/api/incidents/{{incident_id:path}}/{choice}")
        def decide(incident_id: str, word: Annotated[Word, Depends(_word_in)]) -> Json:
            incident = stored_incident(store, incident_id)
            if choice is Choice.APPROVE and word.plan is None and incident.stream == LIVE:
                raise BadInput('name the plan that you have read, as in {"plan": "ID"}')
            decision, after, _ = desk.decide(incident, choice, word.plan, word.by or "")
            said = {
                "choice": choice.value,
                "plan": decision.plan_id,
                "by": decision.person,
                "expires_at": iso(decision.expires_ns),
                "after_entry": after,
            }
            return {**incident_json(incident, store.feedback(incident.id)), "decision": said}

    for choice in Choice:
        add_decision(choice)

    def switch(stopped: bool, person: str) -> Json:
        return {"stopped": stopped, "by": person, "at": iso(desk.switch(stopped, person).time_ns)}

    @routes.post("/api/repairs/stop")
    def stop(person: Annotated[str, Depends(_signer_in)]) -> Json:
        return switch(True, person)

    @routes.post("/api/repairs/resume")
    def resume(person: Annotated[str, Depends(_signer_in)]) -> Json:
        return switch(False, person)

    @routes.get("/api/audit")
    def list_audit(incident: str = "", limit: str = "1000") -> Json:
        found = store.audit(incident or None, limit=number("limit", limit))
        return {"audit": list(map(audit_json, found))}

    @routes.post("/api/ask")
    def ask(asked: Annotated[Asked, Depends(_asked_in)]) -> Json:
        question = Question(LIVE, f"ask-{secrets.token_hex(8)}", now_ns(), asked.text)
        publisher.publish([question])
        return {"id": question.id, "incident": _answer_to(question, store)}

    @routes.get("/api/ask/{question_id}")
    def look_up(question_id: str) -> Json:
        incident = store.incident_answering(question_id)
        return {"id": question_id, "incident": incident.id if incident else None}

    return routes


def _answer_to(question: Question, store: Store) -> str | None:
    for wait_s in WAITS_FOR_ANSWER_S:
        time.sleep(wait_s)
        try:
            if incident := store.incident_answering(question.id):
                return incident.id
        except Unavailable:  # the question is on its way all the same, so its id must be given
            break
    return None
