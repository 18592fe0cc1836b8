// The settings beside the plan: of the selected entry, of the next one drawn, or of the building.

import { minus } from "./geometry.js";
import { findWalls } from "./picture.js";
import { ask, reporting, say } from "./server.js";
import { changed, entries, finishStep, floorOf, onFloor, selectedEntry, state } from "./state.js";
import { Survey } from "./survey.js";
import { deleteSelected, presets, TOOLS } from "./tools.js";
import { pan, viewCentre } from "./view.js";
import { detach } from "./walls.js";

const panel = document.getElementById("panel");
let shown; // what the panel was built for; building it again would take the focus out of a field

export const make = (tag, properties = {}, ...children) => {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
};
const button = (text, act) => make("button", { onclick: reporting(act) }, text);

// An empty field removes the key, so that the default applies. `owner` looks the entry up afresh.
function field(owner, { key, label, help = "", choices, type, fallback = "", required }) {
  const value = owner()[key] ?? "";
  const options = choices && [...new Set(["", ...choices, value])].map((choice) => new Option(choice || `(${fallback || "none"})`, choice));
  const input = options ? make("select", {}, ...options) : make("input", { type, step: "any", placeholder: fallback });
  input[type === "checkbox" ? "checked" : "value"] = value;
  input.onchange = () => {
    const given = type === "checkbox" ? input.checked || "" : input.value;
    if (given !== "") owner()[key] = type === "number" ? Number(given) : given;
    else if (required) input.value = owner()[key];
    else delete owner()[key];
    shown = describe();
    finishStep();
  };
  return make("label", { title: help }, label, input);
}

function entryPanel() {
  const [{ kind, index, segment }, entry] = [state.selected, selectedEntry()];
  const step = (act) => () => (act(), finishStep());
  const parts = [make("h2", {}, TOOLS[kind].name), ...state.facts.fields[kind].map((each) => field(selectedEntry, each))];
  if (entry.position) {
    const axes = ["x", "y", "z"].map((axis, key) => ({ key, label: `${axis}, m`, type: "number", required: true }));
    parts.push(...axes.map((each) => field(() => selectedEntry().position, each)));
  }
  if (kind === "doors") {
    parts.push(button("Hinge on the other side", step(() => {
      entry.points.reverse();
      if (entry.swing) entry.swing = entry.swing === "left" ? "right" : "left"; // into the same room
    })));
  }
  if (kind === "walls" && entry.points.length > 2) {
    parts.push(
      make("p", {}, `These settings hold for all ${entry.points.length - 1} stretches of this wall.`),
      button("Detach this stretch", step(() => (state.selected = { kind, index: detach(index, segment), segment: 0 }))),
    );
  }
  return [...parts, button("Delete", deleteSelected)];
}

function showNextDoubt() {
  const isDoubt = state.selected?.kind === "doubts";
  const index = isDoubt ? (state.selected.index + 1) % entries("doubts").length : 0;
  const doubt = entries("doubts")[index];
  Object.assign(state, { floor: floorOf(doubt), selected: { kind: "doubts", index, segment: 0 } });
  pan(minus(viewCentre(), doubt.point));
  changed();
}

function doubtPanel() {
  const why = `The import was unsure here: ${selectedEntry().reason}.`;
  return [make("h2", {}, "To check"), make("p", {}, why), button("Mark as checked", deleteSelected)];
}

function presetPanel(kind) {
  const fields = state.facts.fields[kind].filter(({ key }) => key !== "name");
  return [make("h2", {}, `Next ${TOOLS[kind].name.toLowerCase()}`), ...fields.map((each) => field(() => presets[kind], each))];
}

function buildingPanel() {
  const fields = state.facts.building_fields.map((each) => field(() => state.scenario, each));
  const parts = [make("h2", {}, "Building"), ...fields];
  if (!state.scenario.residual) return parts;
  const drop = async () => {
    state.scenario = (await ask("drop-residual", { scenario: state.scenario })).scenario;
    finishStep();
  };
  const why = "This plan is calibrated. Its residual holds only while the access points stay where they are.";
  return [...parts, make("p", {}, why), button("Remove the residual", drop)];
}

function surveyPanel() {
  const chooser = make("input", { type: "file" });
  chooser.onchange = reporting(async () => {
    const [file] = chooser.files;
    const reader = new FileReader();
    await new Promise((done) => Object.assign(reader, { onloadend: done }).readAsDataURL(file));
    const { rows, notes } = await ask("survey", { name: file.name, content: reader.result.split(",").at(-1) });
    state.survey = new Survey(rows);
    say([`The survey has ${rows.length} points.`, ...notes].join("\n"));
    changed();
  });
  const parts = [make("h2", {}, "Survey"), make("label", {}, "A table with x and y", chooser)];
  if (!state.survey) return parts;
  const acting = (act) => async () => (await act(state.survey), changed());
  return [
    ...parts,
    button("Mirror the points", acting((survey) => (survey.mirror *= -1))),
    button("Move the plan to match", acting((survey) => survey.movePlanHere())),
    make("p", {}, "The survey's file is never changed. The plan takes its coordinates."),
  ];
}

const describe = () =>
  JSON.stringify([state.tool, state.floor, state.selected, selectedEntry(), !state.survey, !state.scenario.residual,
    entries("doubts").length, state.facts.building_fields.map(({ key }) => state.scenario[key])]);

export function showPanel() {
  if (shown === describe()) return;
  shown = describe();
  let parts;
  if (state.tool === "survey") parts = surveyPanel();
  else if (state.tool in presets) parts = presetPanel(state.tool);
  else if (state.selected?.kind === "doubts") parts = doubtPanel();
  else parts = state.selected ? entryPanel() : buildingPanel();
  const offersSearch = state.tool === "walls" || (state.tool === "select" && !state.selected);
  if (offersSearch && onFloor("pictures").length) parts.push(button("Find walls in the picture", findWalls));
  const doubts = entries("doubts").length;
  if (state.tool === "select" && doubts) parts.push(button(`Next place to check (${doubts} left)`, showNextDoubt));
  panel.replaceChildren(...parts);
}
