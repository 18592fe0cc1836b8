// What each tool does with a click or a drag. `drag` returns a function that follows the pointer.

import { angleOf, between, cheapest, distance, footOn, minus, plus, rounded, times, turned } from "./geometry.js";
import { setScale } from "./picture.js";
import { add, entries, finishStep, freshName, onFloor, selectedEntry, state, storeyHeight } from "./state.js";
import { AREAS, metres } from "./view.js";
import { cornerMover, deleteSegment, nearestSegment, openingAt, OPENINGS, sameWayRound, segments } from "./walls.js";

const SNAP_PIXELS = 10;
const GRID = 0.05; // metres
const UNDER_CEILING = 0.4; // metres: where a new access point hangs
const WIDTHS = { doors: 0.9, windows: 1.2 };

// The settings of each kind's next entry.
export const presets = {
  walls: { material: "plasterboard" },
  doors: { material: "wood", swing: "left" },
  windows: { material: "glass", sill: 0.9, height: 2.1 },
  furniture: { material: "chipboard", height: 0.75 },
  columns: { material: "concrete" },
  voids: {},
  closed_areas: {},
  access_points: {},
};

const onGrid = (value) => GRID * Math.round(value / GRID);

// To a corner, or else along a multiple of 45 degrees from the last point and onto a wall, or else
// to the grid. `ignored` points are the ones being moved. Alt turns it off.
export function snapped(point, event, ignored = []) {
  if (event.altKey) return rounded(point);
  const [reach, last] = [metres(SNAP_PIXELS), state.sketch.at(-1)];
  const isFixed = (corner) => !ignored.some((moving) => distance(moving, corner) < 0.03);
  const corners = [...state.sketch, ...["walls", ...AREAS].flatMap(onFloor).flatMap(({ points }) => points)];
  const corner = cheapest(corners.filter(isFixed), (each) => distance(each, point), reach);
  if (corner) return [...corner];
  let free = point.map(onGrid);
  if (last) {
    const angle = (Math.PI / 4) * Math.round(angleOf(minus(point, last)) / (Math.PI / 4));
    const straight = plus(last, turned([onGrid(distance(point, last)), 0], angle));
    if (distance(straight, point) < reach) free = straight;
  }
  const feet = segments().filter(({ a, b }) => isFixed(a) && isFixed(b)).map(({ a, b }) => footOn(free, a, b));
  return rounded(cheapest(feet, (foot) => distance(foot, point), reach) ?? free);
}

export function endSketch() {
  const { tool, sketch } = state;
  const isArea = AREAS.includes(tool);
  if (tool in presets && sketch.length >= (isArea ? 3 : 2)) add(tool, { points: sketch, ...presets[tool] });
  state.sketch = [];
  finishStep();
}

export function deleteSelected() {
  if (!state.selected) return;
  const { kind, index, segment } = state.selected;
  if (kind === "walls") deleteSegment(index, segment);
  else entries(kind).splice(index, 1);
  state.selected = null;
  finishStep();
}

// A second click on the last point ends the line, and a click on the first point closes it.
function extendSketch(point, event) {
  const [corner, { sketch }] = [snapped(point, event), state];
  const isAt = (other) => other && distance(other, corner) < Math.max(metres(3), 0.002);
  if (isAt(sketch.at(-1))) return endSketch();
  const closes = sketch.length > 2 && isAt(sketch[0]);
  if (!closes || state.tool === "walls") sketch.push(corner);
  if (closes) endSketch();
}

function dragSelected(start, corner) {
  const [{ kind, segment }, entry] = [state.selected, selectedEntry()];
  const original = structuredClone(entry.points ?? [entry.position]);
  if (kind === "walls" && corner !== undefined) {
    const move = cornerMover([original[corner]]);
    return (point, event) => move(minus(snapped(point, event, [entry.points[corner]]), original[corner]));
  }
  if (kind === "walls") {
    const [a, b] = original.slice(segment);
    const [move, normal] = [cornerMover([a, b]), turned(times(minus(b, a), 1 / distance(a, b)), Math.PI / 2)];
    return (point) => {
      const [dx, dy] = minus(point, start);
      move(times(normal, onGrid(dx * normal[0] + dy * normal[1]))); // sideways, so that rooms stay square
    };
  }
  if (OPENINGS.includes(kind)) {
    const own = nearestSegment(between(...original, 0.5));
    return (point) => {
      const host = corner === undefined ? nearestSegment(point) : own;
      if (host && corner === undefined) entry.points = sameWayRound(original, host, point);
      else if (host) entry.points[corner] = rounded(footOn(point, host.a, host.b));
    };
  }
  return (point, event) => {
    const moved = original.map((each) => rounded(plus(each, minus(point, start))));
    if (entry.position) entry.position = [...moved[0], entry.position[2]];
    else if (corner === undefined) entry.points = moved;
    else entry.points[corner] = snapped(point, event, [entry.points[corner]]);
  };
}

function addOpening(kind, points) {
  add(kind, { ...(kind === "doors" && { name: freshName(kind, "d") }), points, ...presets[kind] });
}

const openingTool = (kind, name, key) => ({
  name,
  key,
  hint: `Click a wall for a ${name.toLowerCase()} ${WIDTHS[kind]} m wide, or drag along the wall for another width.`,
  click(point) {
    const host = nearestSegment(point, metres(2 * SNAP_PIXELS));
    if (host) addOpening(kind, openingAt(point, host, WIDTHS[kind]));
  },
  drag(start) {
    const host = nearestSegment(start, metres(2 * SNAP_PIXELS));
    if (!host) return null;
    const onWall = (point) => rounded(footOn(point, host.a, host.b));
    addOpening(kind, [onWall(start), onWall(start)]);
    return (point) => (selectedEntry().points[1] = onWall(point));
  },
});

const areaTool = (kind, name, key, meaning) => ({
  name,
  key,
  hint: `${meaning} Drag a rectangle, or click the corners of any outline.`,
  sketches: true,
  click: extendSketch,
  drag(start, event) {
    if (state.sketch.length) return null;
    const [x0, y0] = snapped(start, event);
    add(kind, { points: [], ...presets[kind] });
    return (point, event) => {
      selectedEntry().points = [];
      const [x1, y1] = snapped(point, event);
      selectedEntry().points = [[x0, y0], [x1, y0], [x1, y1], [x0, y1]];
    };
  },
});

export const TOOLS = {
  select: {
    name: "Select",
    key: "v",
    hint: "Drag anything to move it, or click a door to open it. Drag the background to pan, and scroll to zoom.",
    click() {
      if (state.selected?.kind !== "doors") return;
      const { name } = selectedEntry();
      if (!state.openDoors.delete(name)) state.openDoors.add(name);
    },
    drag: (start, event, corner) => state.selected && state.selected.kind !== "doubts" && dragSelected(start, corner),
  },
  walls: {
    name: "Wall",
    key: "w",
    hint: "Click each corner along the wall's centre line. Enter or a double click ends it. Hold Alt to stop snapping.",
    sketches: true,
    click: extendSketch,
  },
  doors: openingTool("doors", "Door", "d"),
  windows: openingTool("windows", "Window", "n"),
  furniture: areaTool("furniture", "Furniture", "f", "A box that stands on the floor."),
  columns: areaTool("columns", "Column", "l", "A pillar from floor to ceiling."),
  voids: areaTool("voids", "Void", "o", "An opening in this floor's slab, such as an atrium or a stairwell."),
  closed_areas: areaTool("closed_areas", "Closed area", "c", "Nobody stands here."),
  access_points: {
    name: "Access point",
    key: "a",
    hint: "Click to place an access point under the ceiling.",
    click(point) {
      const z = (state.floor + 1) * storeyHeight() - UNDER_CEILING;
      const name = freshName("access_points", "ap");
      add("access_points", { name, position: rounded([...point, z]), ...presets.access_points });
    },
  },
  scale: {
    name: "Scale",
    key: "s",
    hint: "Click two points whose distance you know, as far apart as you can. All that is drawn is scaled with the picture.",
    sketches: true,
    click(point) {
      if (state.sketch.push(point) === 2) setScale(distance(...state.sketch.splice(0)));
    },
  },
  survey: {
    name: "Survey",
    key: "u",
    hint: "Drag one survey point to where it was measured, which pins it. Then drag a far one to turn the rest.",
    drag: (start) => state.survey?.grab(start, metres(2 * SNAP_PIXELS)),
  },
};
