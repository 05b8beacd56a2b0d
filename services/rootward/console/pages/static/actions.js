// Sends forms to the API as JSON and says what came of it, and opens findings to their raw lines.
"use strict";
{
  const PATIENCE_MS = 30000;
  const LINGER_MS = 5000;
  const ANSWER_TRIES = 60;
  const busy = new WeakSet();

  class Refusal extends Error {}

  const call = async (method, path, body) => {
    const reply = await fetch(path, {
      method,
      headers: { "Content-Type": "application/json" },
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    const answer = await reply.json().catch(() => ({}));
    if (reply.ok) return answer;
    if (reply.status === 401) throw new Refusal("you are signed out. Reload the page to sign in");
    // A proxy's error, or one of Rootward's own, does not tell whether the request took effect.
    if (reply.status >= 500) throw new Error(answer.message ?? `the answer was ${reply.status}`);
    throw new Refusal((answer.message ?? "").replace(/; see `rootward show.*/, ""));
  };

  const bodyOf = (form, submitter) => {
    const body = Object.fromEntries(new FormData(form, submitter));
    for (const { name, value } of form.querySelectorAll("[data-number]")) body[name] = Number(value);
    return body;
  };

  const goToAnswer = async (question) => {
    for (let tries = 0; !question.incident; tries++) {
      if (tries === ANSWER_TRIES) throw new Refusal("the observer has not taken it up");
      await new Promise((resume) => setTimeout(resume, 1000));
      question = await call("GET", `/api/ask/${question.id}`);
    }
    location.assign(`/incidents/${encodeURIComponent(question.incident)}`);
  };

  document.addEventListener("submit", async (event) => {
    const form = event.target;
    const { post, delete: remove, done, failed } = form.dataset;
    if (!post && !remove) return;
    event.preventDefault();
    if (busy.has(form)) return;
    const reply = form.closest("[data-scope]").querySelector(".reply");
    const say = (kind, text) => Object.assign(reply, { className: `reply ${kind}`, textContent: text });
    busy.add(form);
    say("", "Sending…");
    try {
      const answer = await (post ? call("POST", post, bodyOf(form, event.submitter)) : call("DELETE", remove));
      say("good", `${done} (${new Date().toISOString().slice(11, 19)} UTC).`);
      if (form.id === "ask") await goToAnswer(answer);
    } catch (error) {
      if (error instanceof Refusal) say("bad", `${failed}: ${error.message}.`);
      else say("bad", `It is not known whether that arrived (${error.message}). Check before you try again.`);
      reply.scrollIntoView({ block: "nearest" });
    }
    // A form that is only a button is about to go. A double click must not send it twice, and it
    // must not take the keyboard's place with it.
    const isPassing = !form.querySelector("label, [aria-pressed]");
    setTimeout(() => busy.delete(form), isPassing && reply.matches(".good") ? LINGER_MS : 0);
    if (isPassing && form.contains(document.activeElement)) reply.focus({ preventScroll: true });
    document.dispatchEvent(new CustomEvent("rootward:changed"));
  });

  // A plan that takes the place of one that was shown cannot be approved until it has been read.
  let readPlan;
  const guardPlan = (page) => {
    const approve = page.querySelector("[data-approves]");
    if (!approve) return;
    readPlan ??= approve.dataset.approves;
    approve.disabled = approve.dataset.approves !== readPlan;
    page.querySelector("[data-unread]").hidden = !approve.disabled;
  };
  guardPlan(document);
  document.addEventListener("rootward:updating", (event) => guardPlan(event.detail));
  document.addEventListener("click", (event) => {
    const notice = event.target.closest("[data-unread] button")?.closest("[data-unread]");
    if (!notice) return;
    readPlan = notice.dataset.unread;
    guardPlan(document);
    notice.closest("[data-scope]").focus({ preventScroll: true });
  });

  const openFinding = async ({ target: finding }) => {
    if (!finding.open || !finding.dataset.lines) return;
    const inside = finding.querySelector("[data-keep]");
    if (!inside.firstElementChild) inside.textContent = "Looking for its lines…";
    try {
      const reply = await fetch(finding.dataset.lines);
      if (!reply.ok) throw new Error((await reply.json()).message);
      inside.replaceChildren(...new DOMParser().parseFromString(await reply.text(), "text/html").body.childNodes);
    } catch (error) {
      inside.textContent = `Its lines cannot be had now: ${error.message}`;
    }
  };
  document.addEventListener("toggle", openFinding, { capture: true });
}
