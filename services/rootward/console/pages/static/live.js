// Keeps a page current: fetches it again, and changes only the nodes that differ. What stays in
// place keeps its focus, scroll, selection and typed text.
//
// An element with an id is only ever matched with that id. One with data-keep belongs to a script.
"use strict";
{
  const EVERY_MS = 3000;
  const HIDDEN_EVERY_MS = 30000; // a tab in the background still shows a count in its title
  const PATIENCE_MS = 15000;

  const main = document.querySelector("main[data-live]");
  const banner = document.getElementById("connection");
  let currentAt = new Date();
  let timer;
  let round = 0;

  const keyOf = (node) => node.id || `${node.nodeName} ${node.classList?.[0] ?? ""}`;

  const copyAttributes = (old, fresh) => {
    const isReaders = (name) => name === "open";
    for (const name of old.getAttributeNames()) {
      if (!fresh.hasAttribute(name) && !isReaders(name)) old.removeAttribute(name);
    }
    for (const { name, value } of fresh.attributes) {
      if (old.getAttribute(name) !== value && !isReaders(name)) old.setAttribute(name, value);
    }
  };

  const morph = (old, fresh) => {
    if (old.nodeType !== Node.ELEMENT_NODE) {
      if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    } else if (!old.hasAttribute("data-keep") && !old.isEqualNode(fresh)) {
      copyAttributes(old, fresh);
      morphChildren(old, fresh);
    }
  };

  const morphChildren = (parent, fresh) => {
    const spare = new Map();
    for (const node of parent.childNodes) {
      if (!spare.has(keyOf(node))) spare.set(keyOf(node), []);
      spare.get(keyOf(node)).push(node);
    }
    const wanted = [...fresh.childNodes].map((node) => {
      const old = spare.get(keyOf(node))?.shift();
      if (old) morph(old, node);
      return old ?? node;
    });
    for (const node of [...spare.values()].flat()) node.remove();
    // Elements first, and the text around them after: an element that moves loses its state.
    let next = parent.firstElementChild;
    for (const node of wanted.filter((one) => one.nodeType === Node.ELEMENT_NODE)) {
      if (node === next) next = next.nextElementSibling;
      else parent.insertBefore(node, next);
    }
    wanted.forEach((node, at) => {
      if (node.nodeType === Node.ELEMENT_NODE) return;
      const place = at ? wanted[at - 1].nextSibling : parent.firstChild;
      if (node !== place) parent.insertBefore(node, place);
    });
  };

  const show = (page) => {
    const fresh = page.querySelector("main");
    const focused = document.activeElement;
    const home = focused?.closest("main [id]:not(a)")?.id;
    document.dispatchEvent(new CustomEvent("rootward:updating", { detail: fresh }));
    morphChildren(main, fresh);
    document.title = page.title;
    if (document.activeElement !== focused) {
      // It moved, perhaps to another list. Never a button: a key press must not land on a new one.
      const heir = focused.isConnected ? focused : document.getElementById(home)?.querySelector("a");
      heir?.focus({ preventScroll: true });
    }
    document.dispatchEvent(new CustomEvent("rootward:updated"));
  };

  const warn = (problem, ...more) => {
    const time = currentAt.toISOString().slice(11, 19);
    const text = `${problem} This page is as it was at ${time} UTC. `;
    if (!banner.textContent.startsWith(text)) banner.replaceChildren(text, ...more);
  };

  const refresh = async () => {
    clearTimeout(timer);
    const mine = ++round;
    try {
      const reply = await fetch(location.href, {
        headers: { Accept: "text/html" },
        signal: AbortSignal.timeout(PATIENCE_MS),
      });
      const page = new DOMParser().parseFromString(await reply.text(), "text/html");
      if (mine !== round) return;
      if (reply.redirected) {
        const again = Object.assign(document.createElement("a"), { href: reply.url });
        again.textContent = "Sign in again";
        warn("You are signed out.", again);
      } else if (reply.ok && page.querySelector("main[data-live]")) {
        show(page);
        currentAt = new Date();
        banner.replaceChildren();
      } else {
        const why = page.getElementById("problem")?.textContent ?? `It answered ${reply.status}.`;
        warn(`Rootward cannot update this. ${why}`, "Trying again.");
      }
    } catch {
      if (mine !== round) return;
      warn("The connection to Rootward is lost.", "Trying again.");
    }
    timer = setTimeout(refresh, document.hidden ? HIDDEN_EVERY_MS : EVERY_MS);
  };

  if (main) {
    timer = setTimeout(refresh, EVERY_MS);
    document.addEventListener("rootward:changed", refresh);
    document.addEventListener("visibilitychange", () => document.hidden || refresh());
  }
}
