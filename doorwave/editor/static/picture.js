// Changes to the whole plan, which the server works out: its scale, its frame, and found walls.

import { ask, reporting, say } from "./server.js";
import { finishStep, state } from "./state.js";
import { fit } from "./view.js";

// Every point p becomes matrix p + shift.
export async function movePlan(matrix, shift) {
  state.scenario = (await ask("move", { scenario: state.scenario, matrix, shift })).scenario;
  state.map = null;
  fit();
  finishStep();
}

export function setScale(drawnLength) {
  const dialog = document.getElementById("length");
  dialog.returnValue = "";
  dialog.querySelector("form").reset();
  dialog.onclose = reporting(async () => {
    if (!dialog.returnValue || !drawnLength) return;
    const factor = dialog.querySelector("input").valueAsNumber / drawnLength;
    state.tool = "walls";
    await movePlan([[factor, 0], [0, factor]], [0, 0]);
    say("The scale is set. Draw the walls, or let Doorwave find them in the picture.");
  });
  dialog.showModal();
}

export const findWalls = reporting(async () => {
  say("Looking for walls and doors in the picture …");
  const found = await ask("recognize", { scenario: state.scenario, floor: state.floor });
  Object.assign(state, { scenario: found.scenario, selected: null, tool: "select" });
  finishStep();
  say(["Check what was found against the picture. Undo takes it all back.", ...found.notes].join("\n"));
});
