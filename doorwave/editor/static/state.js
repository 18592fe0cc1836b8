// What is being edited, its history, and the draft that outlives the page.

import { say } from "./server.js";

export const state = {
  scenario: null, // the file's tables, with the settings that the editor does not show
  saved: null, // the same as last read or saved
  floor: 0,
  selected: null, // { kind, index, segment }
  openDoors: new Set(), // for the radio map only; never saved
  tool: "select",
  sketch: [], // the points of what is being drawn
  survey: null,
  map: null,
  facts: null, // from the server: the file's name, the materials and each kind's fields
};

const MAX_UNDO_STEPS = 200;
const past = [];
const future = [];
const listeners = [];
let settled; // the scenario's text after the last finished step

export const onChange = (listener) => listeners.push(listener);
export const changed = () => listeners.forEach((listener) => listener());
export const entries = (kind) => state.scenario[kind] ?? [];
export const selectedEntry = () => state.selected && entries(state.selected.kind)[state.selected.index];
const sortedKeys = (_, value) => (value?.constructor === Object ? Object.fromEntries(Object.keys(value).sort().map((key) => [key, value[key]])) : value);
export const isDirty = () => JSON.stringify(state.scenario, sortedKeys) !== JSON.stringify(state.saved, sortedKeys);
export const canUndo = () => past.length > 0;
export const canRedo = () => future.length > 0;
export const storeyHeight = () => state.scenario.ceiling_height ?? state.facts.ceiling_height;

// Returns whether work that was never saved came back from the draft.
export function begin(scenario, facts) {
  Object.assign(state, { scenario, facts, saved: structuredClone(scenario) });
  settled = JSON.stringify(scenario);
  const draft = JSON.parse(localStorage.getItem(facts.draft_key));
  if (!draft || JSON.stringify(draft.scenario) === settled) return false;
  // The draft keeps its own starting point, so that saving notices a file that changed since.
  Object.assign(state, draft);
  finishStep();
  return true;
}

// Makes all changes since the last call one step to undo.
export function finishStep() {
  for (const kind of Object.keys(state.facts.fields)) {
    if (state.scenario[kind]?.length === 0 && !state.saved[kind]) delete state.scenario[kind];
  }
  const text = JSON.stringify(state.scenario);
  if (text !== settled) {
    say("");
    past.push(settled);
    past.splice(0, past.length - MAX_UNDO_STEPS);
    future.length = 0;
    settled = text;
  }
  keepDraft();
  changed();
}

// Takes the same scenario in the server's spelling, which is no step to undo.
export function respell(scenario) {
  state.scenario = scenario;
  settled = JSON.stringify(scenario);
}

export const undo = () => travel(past, future);
export const redo = () => travel(future, past);

function travel(from, to) {
  if (!from.length) return;
  say(""); // such as "Saved", which no longer holds
  to.push(settled);
  settled = from.pop();
  Object.assign(state, { scenario: JSON.parse(settled), selected: null, sketch: [] });
  finishStep();
}

function keepDraft() {
  const { scenario, saved, facts } = state;
  localStorage.removeItem(facts.draft_key);
  try {
    if (isDirty()) localStorage.setItem(facts.draft_key, JSON.stringify({ scenario, saved }));
  } catch {
    // Too large for the browser's storage. Leaving the page still asks first.
  }
}

// An access point has no floor of its own: one at the very height of a ceiling hangs under it.
export function floorOf(entry) {
  if (!entry.position) return entry.floor ?? 0;
  const level = Math.floor((entry.position[2] - 0.001) / storeyHeight());
  const built = entries("walls").map(floorOf);
  return Math.min(Math.max(level, Math.min(state.floor, ...built)), Math.max(state.floor, ...built));
}

export const onFloor = (kind) => entries(kind).filter((entry) => floorOf(entry) === state.floor);

export function add(kind, entry) {
  if (state.floor && !entry.position) entry.floor = state.floor;
  const index = (state.scenario[kind] ??= []).push(entry) - 1;
  state.selected = { kind, index, segment: 0 };
}

export function freshName(kind, stem) {
  const taken = new Set(entries(kind).map(({ name }) => String(name).toLowerCase()));
  let number = 1;
  while (taken.has(stem + number)) number++;
  return stem + number;
}
