// Choosing and dragging in the pictures that the server draws. They are replaced whole, so events are delegated.
(() => {
  const STEP = 0.1; // metres for an arrow key
  const SETTLE = 250; // ms without a key, after which a move is sent
  const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
  const on = (type, selector, handle) =>
    document.addEventListener(type, (event) => {
      const target = event.target.closest?.(selector);
      if (target) handle(target, event);
    });

  const press = (target) => emitEvent(target.dataset.event, target.dataset.value);
  on("click", "[data-event]", press);
  on("dblclick", "[data-event=choose]", (target) => emitEvent("open", target.dataset.value));
  on("keydown", "[data-event]", (target, event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    press(target);
  });

  // The drawing's y runs down from the far wall, and the room's runs up.
  const where = (mark) => mark.transform.baseVal[0].matrix;
  function place(mark, x, y) {
    const { width, height } = mark.ownerSVGElement.viewBox.baseVal;
    const within = (value, most) => Math.min(Math.max(value, 0), most);
    mark.setAttribute("transform", `translate(${within(x, width)} ${within(y, height)})`);
  }
  function send(mark, svg) {
    const { e, f } = where(mark);
    const scale = Number(svg.dataset.scale);
    emitEvent("move", { who: mark.dataset.who, x: e / scale, y: (svg.viewBox.baseVal.height - f) / scale });
  }
  on("pointerdown", "[data-who]", (mark, down) => {
    const svg = mark.ownerSVGElement;
    mark.setPointerCapture(down.pointerId);
    mark.onpointermove = ({ clientX, clientY }) => {
      const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(svg.getScreenCTM().inverse());
      place(mark, x, y);
      mark.onpointerup = () => send(mark, svg);
    };
    mark.onlostpointercapture = () => (mark.onpointermove = mark.onpointerup = null);
  });
  on("keydown", "[data-who]", (mark, event) => {
    if (!ARROWS[event.key]) return;
    event.preventDefault();
    const svg = mark.ownerSVGElement;
    const [x, y] = ARROWS[event.key].map((sign) => sign * STEP * svg.dataset.scale);
    place(mark, where(mark).e + x, where(mark).f + y);
    clearTimeout(mark.timer);
    mark.timer = setTimeout(() => send(mark, svg), SETTLE);
  });

  // Text fields and the editor undo their own typing.
  document.addEventListener("keydown", (event) => {
    const key = event.key?.toLowerCase();
    if (!(event.ctrlKey || event.metaKey) || (key !== "z" && key !== "y")) return;
    if (event.target.closest(".cm-editor, input:not([readonly])")) return;
    event.preventDefault();
    emitEvent(key === "y" || event.shiftKey ? "redo" : "undo");
  });

  // What had the focus gets it back once it is drawn anew.
  let focused = null;
  document.addEventListener("focusin", ({ target }) => (focused = target));
  new MutationObserver(() => {
    if (!focused?.dataset?.key || focused.isConnected || document.activeElement !== document.body) return;
    document.querySelector(`[data-key="${CSS.escape(focused.dataset.key)}"]`)?.focus({ preventScroll: true });
  }).observe(document.documentElement, { childList: true, subtree: true });
})();

// The editor's colours follow the system's. The server calls this once it listens.
window.followScheme = () => {
  const dark = matchMedia("(prefers-color-scheme: dark)");
  (dark.onchange = () => emitEvent("scheme", dark.matches))();
};

// Brings the chosen node into view, in a graph that is too large for its panel.
window.revealChosen = () =>
  requestAnimationFrame(() => {
    const frame = document.querySelector("#graph .body");
    const node = frame.querySelector('[aria-pressed="true"]')?.getBoundingClientRect();
    const seen = frame.getBoundingClientRect();
    const off = (low, high) => (node[low] < seen[low] || node[high] > seen[high]) * (node[low] + node[high] - seen[low] - seen[high]) / 2;
    if (node) frame.scrollBy(off("left", "right"), off("top", "bottom"));
  });
