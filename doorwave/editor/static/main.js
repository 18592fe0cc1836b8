// Joins the page's controls, the pointer and the keyboard to the other modules.

import { minus } from "./geometry.js";
import { powerAt, refreshMap } from "./map.js";
import { make, showPanel } from "./panel.js";
import { downloadScenario, save } from "./saving.js";
import { ask, reporting, say } from "./server.js";
import { begin, canRedo, canUndo, changed, entries, finishStep, floorOf, isDirty, onChange, redo, state, undo } from "./state.js";
import { Survey } from "./survey.js";
import { deleteSelected, endSketch, snapped, TOOLS } from "./tools.js";
import { draw, drawSketch, fit, pan, pointAt, svg, zoom } from "./view.js";

const DRAG_PIXELS = 4; // a shorter move is a click
const byId = (id) => document.getElementById(id);
let pointer = null; // its last event over the plan
let press = null; // { event, start, corner, follow }

function chooseTool(tool) {
  endSketch();
  Object.assign(state, { tool, selected: null });
  changed();
}

// Only when they differ, since that would close an open menu.
function setOptions(menu, options) {
  if (menu.dataset.options === JSON.stringify(options)) return;
  const chosen = menu.value;
  menu.dataset.options = JSON.stringify(options);
  menu.replaceChildren(...options.map(([text, value]) => new Option(text, value, false, String(value) === chosen)));
}

function showControls() {
  const used = [state.floor, ...["walls", "pictures"].flatMap(entries).map(floorOf)];
  const [lowest, highest] = [Math.min(...used) - 1, Math.max(...used) + 1];
  const floors = Array.from({ length: highest - lowest + 1 }, (_, index) => highest - index);
  setOptions(byId("floor"), floors.map((floor) => [used.includes(floor) ? floor : `${floor} (empty)`, floor]));
  byId("floor").value = state.floor;
  const aps = entries("access_points").map(({ name }) => [name, `ap:${name}`]);
  setOptions(byId("shown"), [["Selected, or strongest", "auto"], ["Off", "off"], ...aps]);
  for (const button of byId("tools").children) button.ariaPressed = button.value === state.tool;
  byId("undo").disabled = !canUndo();
  byId("redo").disabled = !canRedo();
  byId("hint").textContent = TOOLS[state.tool].hint;
  byId("legend").hidden = !state.map;
  svg.dataset.tool = state.tool;
  document.title = byId("file").textContent = state.facts.file_name + (isDirty() || state.facts.is_new ? " (not saved)" : "");
}

function showPointer() {
  const point = pointer && pointAt(pointer);
  const sketching = point && TOOLS[state.tool].sketches;
  drawSketch(sketching && (state.tool === "scale" ? point : snapped(point, pointer)));
  const power = point && powerAt(point);
  const reading = power === null ? "" : `: ${power.toFixed(1)} dBm from ${state.map.ap ?? "the strongest access point"}`;
  byId("readout").textContent = point ? `${point[0].toFixed(2)}, ${point[1].toFixed(2)} m${reading}` : "";
}

function pointerDown(event) {
  document.activeElement.blur(); // so that a field's new value goes to the entry it was typed for
  say("");
  svg.setPointerCapture(event.pointerId);
  const { kind, index, segment, corner } = event.target.closest("[data-kind]")?.dataset ?? {};
  press = { event, start: pointAt(event), corner: corner && Number(corner) };
  if (state.tool !== "select" || event.button) return;
  state.selected = kind ? { kind, index: Number(index), segment: Number(segment) } : null;
  changed();
}

function pointerMove(event) {
  pointer = event;
  const moved = press && Math.hypot(event.x - press.event.x, event.y - press.event.y) > DRAG_PIXELS;
  if (moved && !press.follow) {
    const { start, corner } = press;
    const byTool = !press.event.button && TOOLS[state.tool].drag?.(start, press.event, corner);
    press.follow = byTool || ((point) => pan(minus(point, start)));
  }
  if (!press?.follow) return showPointer();
  press.follow(pointAt(event), event);
  changed();
}

function pointerUp(event) {
  if (!press) return;
  const isClick = event.type === "pointerup" && !press.follow && !press.event.button;
  if (isClick) TOOLS[state.tool].click?.(press.start, event);
  press = null;
  finishStep();
}

function keyDown(event) {
  const key = event.key.toLowerCase();
  const withControl = event.ctrlKey || event.metaKey;
  const typing = event.target.matches("input, select") || document.querySelector("dialog[open]");
  if (press || (typing && !(withControl && key === "s"))) return;
  const tool = Object.keys(TOOLS).find((name) => TOOLS[name].key === key);
  const plain = {
    enter: state.sketch.length && endSketch,
    escape: () => chooseTool(state.sketch.length ? state.tool : "select"),
    delete: deleteSelected,
    backspace: deleteSelected,
  };
  const shortcuts = { z: event.shiftKey ? redo : stepBack, y: redo, s: save };
  const action = withControl ? shortcuts[key] : plain[key] || (tool && (() => chooseTool(tool)));
  if (!action) return;
  event.preventDefault();
  action();
}

// While a line is being drawn, undoing takes back its last corner.
function stepBack() {
  if (state.sketch.pop()) changed();
  else undo();
}

function connect() {
  for (const [tool, { name, key }] of Object.entries(TOOLS)) {
    byId("tools").append(make("button", { value: tool, title: `Key: ${key.toUpperCase()}`, onclick: () => chooseTool(tool) }, name));
  }
  const clicks = { undo: stepBack, redo, save, download: downloadScenario, fit: () => (fit(), changed()) };
  for (const [id, act] of Object.entries(clicks)) byId(id).onclick = () => act();
  byId("shown").onchange = changed;
  byId("floor").onchange = ({ target }) => {
    const floor = Number(target.value);
    endSketch();
    Object.assign(state, { floor, selected: null });
    changed();
  };
  Object.assign(svg, { onpointerdown: pointerDown, onpointermove: pointerMove, onpointerup: pointerUp, onpointercancel: pointerUp });
  svg.onwheel = (event) => {
    event.preventDefault();
    zoom(Math.exp(-Math.sign(event.deltaY) * Math.min(Math.abs(event.deltaY) / 400, 0.25)), pointAt(event));
    changed();
  };
  Object.assign(window, { onkeydown: keyDown, onresize: changed });
  window.onbeforeunload = (event) => void (isDirty() && event.preventDefault());
  const { low, high, colours } = state.facts.scale;
  byId("low").textContent = low;
  byId("high").textContent = `${high} dBm`;
  byId("colours").style.background = `linear-gradient(to right, ${colours.map((colour) => `rgb(${colour}, 0.6)`)})`;
  [showControls, showPanel, draw, showPointer, refreshMap].forEach(onChange);
}

reporting(async () => {
  const { scenario, survey, notes, needs_scale, ...facts } = await ask("open");
  const restored = begin(scenario, facts);
  const floors = entries("walls").map(floorOf);
  state.floor = floors.length && !floors.includes(0) ? Math.min(...floors) : 0;
  if (!entries("walls").length) state.tool = needs_scale && !restored ? "scale" : "walls";
  state.survey = survey && new Survey(survey);
  connect();
  fit();
  changed();
  if (restored) notes.unshift("Work that you had not saved is restored. Undo goes back to the file.");
  if (state.tool === "scale") notes.unshift("First set the scale: click two points whose distance you know.");
  say(notes.join("\n"));
})();
