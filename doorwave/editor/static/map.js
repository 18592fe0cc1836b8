// The radio map. The server traces it; one request is under way at a time, for the latest state.

import { clamped } from "./geometry.js";
import { ask, say } from "./server.js";
import { changed, entries, selectedEntry, state } from "./state.js";
import { svg, viewCentre } from "./view.js";

const SLOW_MS = 1500;
const BOX = "map-message";
const menu = document.getElementById("shown");
let answered = null; // the request that the map on the screen, or the message, answers
let waiting = false;

function wanted() {
  if (menu.value === "off" || !entries("access_points").length) return null;
  const { scenario, floor, selected } = state;
  const followsSelection = menu.value === "auto" && selected?.kind === "access_points";
  const ap = followsSelection ? selectedEntry().name : menu.value.match(/^ap:(.*)/s)?.[1];
  const open_doors = entries("doors").map(({ name }) => name).filter((name) => state.openDoors.has(name));
  return JSON.stringify({ scenario, floor, ap: ap ?? null, open_doors });
}

export async function refreshMap() {
  const request = wanted();
  if (waiting || request === answered) return;
  waiting = true;
  svg.setAttribute("aria-busy", true);
  try {
    if (request) await traceInParts(request);
    else state.map = null;
    say("", { box: BOX });
  } catch (error) {
    state.map = null; // an old map beside a new plan would mislead
    say(error.message, { fault: true, box: BOX });
  }
  const isPartial = state.map && state.map.done < state.map.total;
  [answered, waiting] = [isPartial ? undefined : request, false];
  svg.setAttribute("aria-busy", false);
  changed();
}

// A large building's map grows outwards from where the user works, until the plan changes again.
async function traceInParts(request) {
  const near = selectedEntry()?.points?.[state.selected.segment] ?? viewCentre();
  let map = { done: 0 };
  do {
    const notice = state.map ? "Tracing …" : "Tracing. The first time, this compiles the engine …";
    const slow = map.done ? null : setTimeout(() => say(notice, { box: BOX }), SLOW_MS);
    const part = await ask("map", { ...JSON.parse(request), near, done: map.done }).finally(() => clearTimeout(slow));
    const rss = part.rss.map((value, cell) => (value === null ? null : Math.max(value, map.rss?.[cell] ?? value)));
    map = { ...part, rss };
    state.map = { ...map, image: painted(map) };
    say(`Tracing: the map shows ${map.done} of ${map.total} access points so far.`, { box: BOX });
    changed();
  } while (map.done < map.total && wanted() === request);
}

// Rows run from the top down, as in any picture.
function painted({ columns, rss }) {
  const { low, high, colours } = state.facts.scale;
  const pixels = new ImageData(columns, rss.length / columns);
  rss.forEach((value, cell) => {
    const shade = Math.round((colours.length - 1) * clamped((value - low) / (high - low), 0, 1));
    if (value !== null) pixels.data.set([...colours[shade], 255], 4 * cell);
  });
  const canvas = Object.assign(document.createElement("canvas"), { width: pixels.width, height: pixels.height });
  canvas.getContext("2d").putImageData(pixels, 0, 0);
  return canvas.toDataURL();
}

export function powerAt([x, y]) {
  if (state.map?.floor !== state.floor) return null;
  const { corners: [, , [left, top]], spacing, columns, rss } = state.map;
  const [column, row] = [Math.floor((x - left) / spacing), Math.floor((top - y) / spacing)];
  return column >= 0 && column < columns ? (rss[row * columns + column] ?? null) : null;
}
