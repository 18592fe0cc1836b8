// Saving through the server, and downloading without it.

import { make } from "./panel.js";
import { ask, reporting, say } from "./server.js";
import { finishStep, respell, state } from "./state.js";

// JSON's strings, numbers and lists are TOML's too. Only tables differ.
function toml(value) {
  if (Array.isArray(value)) return `[${value.map(toml).join(", ")}]`;
  return typeof value === "object" ? `{ ${pairs(value).join(", ")} }` : JSON.stringify(value);
}

const pairs = (table) =>
  Object.entries(table).map(([key, value]) => `${/^\w+$/.test(key) ? key : toml(key)} = ${toml(value)}`);

function download(text, name) {
  const link = make("a", { download: name, href: URL.createObjectURL(new Blob([text])) });
  link.click();
}

export function downloadScenario() {
  const isEntries = ([, value]) => Array.isArray(value) && value.length && value.every((item) => item.constructor === Object);
  const all = Object.entries(state.scenario);
  const lines = pairs(Object.fromEntries(all.filter((item) => !isEntries(item))));
  for (const [key, list] of all.filter(isEntries)) {
    for (const entry of list) lines.push("", `[[${key}]]`, ...pairs(entry));
  }
  download(`${lines.join("\n")}\n`, state.facts.file_name);
}

// `replacing` is the text on disk that the user agreed to replace.
export const save = reporting(async (replacing = null) => {
  document.activeElement.blur(); // a field that is being typed in counts
  say("Saving …");
  const sent = JSON.stringify(state.scenario);
  const answer = await ask("save", { scenario: state.scenario, saved: state.saved, replacing });
  if (answer.conflict) return resolve(answer);
  const editedSince = JSON.stringify(state.scenario) !== sent;
  state.saved = editedSince ? JSON.parse(sent) : answer.scenario;
  if (!editedSince) respell(structuredClone(answer.scenario));
  state.facts.is_new = false;
  if (answer.merged) state.selected = null;
  finishStep();
  say(`Saved ${state.facts.file_name}${answer.merged ? ", together with the changes made to it on disk" : ""}.`);
});

function resolve({ conflict, on_disk }) {
  const dialog = document.getElementById("conflict");
  say("");
  document.getElementById("clash").textContent = conflict;
  dialog.returnValue = "";
  dialog.onclose = () => {
    if (dialog.returnValue === "download") downloadScenario();
    if (dialog.returnValue !== "replace") return;
    download(on_disk, `replaced-${state.facts.file_name}`);
    save(on_disk);
  };
  dialog.showModal();
}
