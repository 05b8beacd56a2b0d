// On a map: brings the cause into view, and picks out the calls of the service pointed at.
"use strict";
{
  const centred = new WeakSet();
  let chosen;

  const draw = () => {
    for (const map of document.querySelectorAll(".map")) {
      map.classList.toggle("picking", chosen !== undefined);
      for (const call of map.querySelectorAll(".call")) {
        call.classList.toggle("picked", [call.dataset.caller, call.dataset.callee].includes(chosen));
      }
      const cause = map.querySelector(".cause")?.getBoundingClientRect();
      if (cause && !centred.has(map)) {
        centred.add(map);
        map.scrollLeft += Math.max(0, cause.right + 24 - map.getBoundingClientRect().right);
      }
    }
  };

  for (const kind of ["pointerover", "focusin"]) {
    document.addEventListener(kind, (event) => {
      const name = event.target.closest(".map .service")?.dataset.name;
      if (name === chosen) return;
      chosen = name;
      draw();
    });
  }
  document.addEventListener("rootward:updated", draw);
  draw();
}
