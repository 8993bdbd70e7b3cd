"use strict";
// Evaluates the graph's own cost formulas, which the page holds as data, for the settings of the controls.
const data = JSON.parse(document.getElementById("data").textContent);
const [controls, verdict, table, command] = ["controls", "verdict", "costs", "command"].map((id) => document.getElementById(id));
const sections = new Map([...document.querySelectorAll("#details section")].map((each) => [each.dataset.node, each]));
const FUNCTIONS = {
  ceil: (x) => Math.ceil(x - 1e-9),
  floor: (x) => Math.floor(x + 1e-9),
  log2: (x) => Math.log2(Math.max(x, 1)),
  min: Math.min,
  max: Math.max,
  "": (x) => x,
};
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const digits = (number, count = 3) => String(Number(number.toPrecision(count)));
const fraction = (load) => (load > 0 && load < 0.001 ? "<0.001" : digits(load));
const percent = (share) => (share > 0 && share < 0.0005 ? "<0.1%" : `${(100 * share).toFixed(1)}%`);

function si(number, unit = "", count = 3) {
  const power = Math.min(6, Math.max(0, Math.floor(Math.log10(number / 0.9995) / 3)));
  return `${digits(number / 1000 ** power, count)} ${["", "k", "M", "G", "T", "P", "E"][power]}${unit}`.trim();
}

function evaluate(settings) {
  const values = [];
  for (const entry of data.program) {
    if (entry.terms) values.push(sum(entry.terms.map(([weight, atoms]) => atoms.reduce((p, [n, power]) => p * values[n] ** power, weight))));
    else if (entry.of) values.push(FUNCTIONS[entry.call](...entry.of.map((n) => values[n])));
    else values.push(settings[entry.setting] === data.sliders[entry.setting].value ? entry.own : settings[entry.setting]);
  }
  return values;
}

function estimate(values, model, device) {
  const profile = data.profiles[device];
  const peak = values[model.peak] * profile.bytes_per_value;
  const slowdown = peak > profile.internal_memory ? profile.slowdown : 1;
  const nodes = model.nodes.map((node) => ({
    ...node,
    operations: Math.max(0, Math.round(values[node.operations])), // terms that cancel leave rounding errors
    load: (values[node.cycles[device]] * slowdown) / profile.clock / values[model.period],
    bytes: values[node.values] * profile.bytes_per_value,
  }));
  const load = sum(nodes.map((node) => node.load));
  const waited = sum(model.nodes.filter((node) => node.waits.length).map((node) => values[node.waits[device]]));
  const latency = values[model.delay] + (waited * slowdown) / profile.clock;
  const memory = data.budget.internal ? profile.internal_memory : profile.memory;
  const limits = [limit(load, data.budget.load, digits, false), limit(Math.round(peak), Math.round(memory), (bytes, count) => si(bytes, "B", count), true)];
  const binds = load / data.budget.load >= peak / memory ? "compute" : "memory";
  const most = binds === "compute" ? "load" : "bytes";
  const attack = nodes.reduce((a, b) => (b[most] > a[most] ? b : a)).id;
  const operations = sum(nodes.map((node) => node.operations));
  return { nodes, profile, operations, load, peak, memory, latency, slowdown, binds, attack, limits, fits: limits.every((each) => each.kept) };
}

// This and the next two say what budgets.py says. Figures get as many digits as it takes to tell them apart.
function limit(needed, allowed, form, rounded) {
  const count = Array.from({ length: 12 }, (_, n) => n + 3).find((n) => form(needed, n) !== form(allowed, n)) ?? 3;
  return { kept: needed <= allowed, needed: form(needed, count), allowed: form(allowed, rounded ? count : 15) };
}

function outcome(cost, stream) {
  const [device, asStream] = [cost.profile.name, (stream ?? cost).fits];
  if (cost.fits) return asStream ? `Fits ${device}.` : `Fits ${device} for clips only.`;
  return asStream ? `Does not fit ${device} for clips, but fits as a live stream.` : `Does not fit ${device}.`;
}

function excess({ limits: [load, memory] }) {
  const needs = [[load, `a load of ${load.needed}`], [memory, `${memory.needed} of memory`]];
  return needs.filter(([each]) => !each.kept).map(([each, words]) => `${words} against ${each.allowed}`).join(" and ");
}

// Centres new words in a line of a box, with _x as a subscript and ^x as a superscript.
function setLine(box, line, words) {
  const frame = box.firstElementChild.getBBox();
  line.setAttribute("text-anchor", "middle");
  line.setAttribute("x", frame.x + frame.width / 2);
  line.replaceChildren();
  for (const [, plain, mark, small] of words.replaceAll("log2", "log_2").matchAll(/([^_^]*)(?:([_^])([A-Za-z0-9]+))?/g)) {
    line.append(plain);
    if (!mark) continue;
    const span = line.appendChild(document.createElementNS(line.namespaceURI, "tspan"));
    span.setAttribute("baseline-shift", mark === "_" ? "-20%" : "35%");
    span.setAttribute("font-size", "80%");
    span.textContent = small;
  }
}

function paint(node, share, settings) {
  const box = document.getElementById(node.box);
  const [, , fill, ink] = data.scale.findLast(([low]) => share >= low);
  const [formula, amount] = [...box.querySelectorAll("text")].slice(-2);
  setLine(box, formula, node.leading === "0" ? "no arithmetic" : node.leading);
  setLine(box, amount, `${si(node.operations)} · ${percent(share)}`);
  box.firstElementChild.setAttribute("fill", fill);
  for (const text of box.querySelectorAll("text")) {
    text.setAttribute("fill", ink);
    if (!text.textContent.includes("=")) continue;
    text.dataset.written ??= text.textContent;
    text.textContent = text.dataset.written.replace(/(\w+)=\S+/g, (written, field) => {
      const key = `${node.id}.${field}`;
      return settings[key] === data.sliders[key]?.value ? written : `${field}=${settings[key]}`;
    });
  }
  box.setAttribute("aria-label", `${node.id}: ${si(node.operations)} operations, ${percent(share)}`);
}

function addRow(id, figures, share) {
  const row = table.tBodies[0].insertRow();
  Object.assign(row.dataset, { id, operations: figures.operations, load: figures.load, bytes: figures.bytes });
  for (const words of [id, si(figures.operations), percent(share), fraction(figures.load), si(figures.bytes, "B")]) {
    Object.assign(row.insertCell(), { textContent: words, className: row.cells.length > 1 ? "r" : "" });
  }
}

function describe(profile) {
  const external = profile.external_memory;
  const cores = profile.cores > 1 ? `${profile.cores} cores at ` : "";
  const outside = external ? ` and ${si(external, "B")} external${data.budget.internal ? ", which is not to be used" : ""}` : "";
  return `${profile.name}: ${cores}${si(profile.clock, "Hz")}, ${si(profile.internal_memory, "B")} of internal memory${outside}.`;
}

// The sliders that shrink the node to attack: its own, or else the one that does most.
function levers(cost, settings, model, device) {
  const figure = (each) => each.nodes.find((node) => node.id === cost.attack)[cost.binds === "compute" ? "load" : "bytes"] / (cost.binds === "compute" ? each.slowdown : 1);
  const least = (key) => Math.min(...[0, -1].map((end) => figure(estimate(evaluate({ ...settings, [key]: data.sliders[key].values.at(end) }), model, device))));
  const helping = Object.keys(settings).map((key) => [key, least(key)]).filter(([, left]) => left < 0.9 * figure(cost));
  const keys = helping.sort((a, b) => a[1] - b[1]).map(([key]) => key);
  const own = keys.filter((key) => key.startsWith(`${cost.attack}.`));
  const inView = own.filter((key) => !controls.elements[key].closest("details"));
  return inView.length ? inView.slice(0, 2) : [...own, ...keys].slice(0, 1);
}

function update() {
  const settings = {};
  for (const [key, slider] of Object.entries(data.sliders)) {
    const input = controls.elements[key];
    input.previousElementSibling.value = settings[key] = slider.values[input.value];
    input.setAttribute("aria-valuetext", settings[key]);
  }
  const [model, device] = [controls.elements.model.value, Number(controls.elements.profile.value)];
  const values = evaluate(settings);
  const cost = estimate(values, data.models[model], device);
  const changed = Object.entries(settings).filter(([key, value]) => value !== data.sliders[key].value);
  command.textContent = [data.command, ...changed.map(([key, value]) => `--set ${data.sliders[key].typed}=${value}`), `--model ${model}`, ...(device ? [`--profile ${cost.profile.name}`] : [])].join(" ");
  document.getElementById("device").textContent = describe(cost.profile);
  const reached = ([key, limit]) => (limit > data.sliders[key].value ? settings[key] >= limit : settings[key] <= limit);
  const firstReached = (all) => all.find((each) => Object.entries(each).every(reached));
  const clash = firstReached(data.clashes);
  const fault = clash ?? firstReached(data.models[model].limits);
  document.body.classList.toggle("invalid", Boolean(fault));
  verdict.classList.toggle("over", Boolean(fault) || !cost.fits);
  verdict.replaceChildren(document.createElement("b"));
  if (fault) {
    const named = Object.keys(fault).map((key) => `${key} = ${settings[key]}`).join(" with ");
    return void verdict.firstChild.append(clash ? `The graph cannot have ${named}. Move one of them back.` : `This page has no formulas for ${named}. Run the command below.`);
  }
  const live = data.models[model].stream;
  const unknown = live && firstReached(live.limits);
  const stream = live && !unknown ? estimate(values, live, device) : null;
  verdict.firstChild.append(unknown ? outcome(cost).replace(/\.$/, " for clips.") : outcome(cost, stream));
  const [load, bytes] = cost.limits;
  const memory = `${bytes.needed} of ${bytes.allowed}${cost.slowdown > 1 && bytes.kept ? " (external)" : ""}`;
  const latency = `${digits(1000 * cost.latency)} ms`;
  verdict.append(` Load ${load.needed} of ${load.allowed}, memory ${memory}, latency ${latency}. Bound by ${cost.binds}: attack ${cost.attack}.`);
  const helping = levers(cost, settings, data.models[model], device);
  if (helping.length) verdict.append(` Try ${helping.join(" or ")}.`);
  for (const key of Object.keys(settings)) controls.elements[key].parentNode.classList.toggle("attack", helping.includes(key));
  if (unknown) verdict.append(" For a live stream with these settings, run the command below.");
  if (cost.fits && stream && !stream.fits) verdict.append(` On a live stream it needs ${excess(stream)}.`);
  if (cost.profile.fixed_point) verdict.append(` This presumes a port to fixed point: ${cost.profile.name} has no floating point.`);
  table.tBodies[0].replaceChildren();
  for (const node of cost.nodes) {
    const share = node.operations / (cost.operations || 1);
    paint(node, share, settings);
    addRow(node.id, node, share);
    const words = `${si(node.operations)} operations, ${percent(share)} of the total; load ${fraction(node.load)}; ${si(node.bytes, "B")}.`;
    sections.get(node.id).querySelector(".cost").textContent = words;
    const formula = sections.get(node.id).querySelector(`[data-model=${model}] .formula`);
    formula.nextElementSibling.hidden = Math.abs(values[formula.dataset.entry] - node.operations) <= 1 + 1e-9 * node.operations;
  }
  addRow("Total", { ...cost, bytes: cost.peak }, 1);
  data.edges.forEach((sizes, n) => {
    const label = [...document.querySelectorAll(`#ne${n} text`)].at(-1);
    if (label && sizes.length && /\d/.test(label.textContent)) label.textContent = ` ${sizes.map((size) => Math.round(values[size])).join(" × ")}`;
  });
  document.querySelectorAll("#n0 text")[1].textContent = document.querySelectorAll("#n0 text")[1].textContent.replace(/^\d+/, (was) => settings["input.microphones"] ?? was);
  for (const each of document.querySelectorAll("#details [data-value]")) each.textContent = values[each.dataset.value].toLocaleString("en", { maximumFractionDigits: 3 });
  for (const each of document.querySelectorAll("[data-model]")) each.hidden = each.dataset.model !== model;
  return cost;
}

function choose(id, goThere) {
  for (const [each, section] of sections) section.hidden = each !== id;
  for (const [box, each] of data.boxes) document.getElementById(box).setAttribute("aria-pressed", each === id);
  if (!goThere) return;
  sections.get(id).focus({ preventScroll: true });
  // Beside the graph, the section comes to where the reader is. Below it, the reader goes to the section.
  const [graph, details] = ["graph", "details"].map((each) => document.getElementById(each));
  const beside = details.offsetLeft > graph.offsetLeft;
  details.style.paddingTop = beside ? `${Math.max(0, verdict.offsetHeight + 16 - graph.getBoundingClientRect().top)}px` : "";
  if (!beside) sections.get(id).scrollIntoView();
}

for (const [name, id] of data.boxes) {
  const box = document.getElementById(name);
  for (const [key, value] of Object.entries({ role: "button", tabindex: 0, "aria-label": id })) box.setAttribute(key, value);
  box.parentNode.append(box); // Tab then follows the running order
  box.addEventListener("click", () => choose(id, true));
  box.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    choose(id, true);
  });
  const back = sections.get(id).querySelector(".back");
  back.hidden = false;
  back.addEventListener("click", () => box.focus());
}
// A wide graph scrolls sideways rather than shrink past reading.
const picture = document.querySelector("#graph svg");
picture.style.minWidth = `${0.8 * picture.viewBox.baseVal.width}px`;
controls.hidden = table.hidden = false;
controls.addEventListener("input", update);
controls.addEventListener("reset", () => setTimeout(update));
const mostExpensive = update().nodes.reduce((a, b) => (b.operations > a.operations ? b : a));
choose(mostExpensive.id, false);
