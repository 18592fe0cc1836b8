// Draws the floor. Positions become pixels here, since browsers draw in single precision.

import { between, boxOf, distance, minus, plus, times, turned } from "./geometry.js";
import { entries, floorOf, onFloor, state } from "./state.js";

export const svg = document.getElementById("plan");
export const AREAS = ["closed_areas", "voids", "furniture", "columns"];
const camera = { centre: [10, 6], pixelsPerMetre: 40 };
const [backdrop, overlay, sketch] = [add(svg, "g"), add(svg, "g"), add(svg, "g")];
const images = new Map(); // kept from frame to frame, or they would flicker

export const viewCentre = () => camera.centre;
export const metres = (pixels) => pixels / camera.pixelsPerMetre;

function toScreen(point) {
  const [x, y] = times(minus(point, camera.centre), camera.pixelsPerMetre);
  return [svg.clientWidth / 2 + x, svg.clientHeight / 2 - y];
}

export function pointAt({ clientX, clientY }) {
  const { x, y, width, height } = svg.getBoundingClientRect();
  return plus(camera.centre, [metres(clientX - x - width / 2), metres(y + height / 2 - clientY)]);
}

export function pan(shift) {
  camera.centre = minus(camera.centre, shift);
}

export function zoom(factor, fixedPoint) {
  camera.pixelsPerMetre *= factor;
  camera.centre = between(fixedPoint, camera.centre, 1 / factor);
}

// Of all that is on this floor, or else on any floor.
export function extent() {
  const pointsOf = (list) => ["pictures", "walls", "access_points"].flatMap(list).flatMap((e) => e.points ?? [e.position]);
  const points = [pointsOf(onFloor), pointsOf(entries), [[0, 0], [20, 12]]].find((some) => some.length > 1);
  return boxOf(points);
}

export function fit() {
  const [low, high] = extent();
  const [width, height] = minus(high, low).map((side) => Math.max(side, 2));
  camera.centre = between(low, high, 0.5);
  camera.pixelsPerMetre = 0.88 * Math.min(svg.clientWidth / width, svg.clientHeight / height);
}

function add(parent, tag, attributes = {}) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return parent.appendChild(element);
}

const listed = (points) => points.map(toScreen).join(" ");
const line = (parent, points, kind) => add(parent, "polyline", { points: listed(points), class: kind });

function label(parent, point, text) {
  const [x, y] = toScreen(point);
  add(parent, "text", { x: x + 11, y: y - 8 }).textContent = text;
}

// The group that stands for one entry, or for one stretch of a wall. Clicks find it by its data.
function target(kind, index, segment = 0) {
  const group = add(overlay, "g", { "data-kind": kind, "data-index": index, "data-segment": segment });
  const chosen = state.selected?.kind === kind && state.selected.index === index && state.selected.segment === segment;
  return { group, look: chosen ? `${kind} selected` : kind };
}

function drawImage(key, href, kind, [lowerLeft, lowerRight, upperLeft]) {
  if (!images.has(key)) images.set(key, add(backdrop, "image", { class: kind, width: 1, height: 1, preserveAspectRatio: "none" }));
  const [image, corner] = [images.get(key), toScreen(upperLeft)];
  const across = minus(toScreen(lowerRight), toScreen(lowerLeft));
  if (image.getAttribute("href") !== href) image.setAttribute("href", href);
  image.setAttribute("transform", `matrix(${across} ${minus(toScreen(lowerLeft), corner)} ${corner})`);
  image.removeAttribute("display");
  if (kind === "map" && image !== backdrop.lastChild) backdrop.append(image);
}

// Lines a metre apart, or ten or a hundred when those would crowd.
function drawRuling() {
  const step = 10 ** Math.ceil(Math.log10(Math.max(metres(12), 1)));
  const [left, top] = toScreen(camera.centre.map((value) => step * Math.round(value / step)));
  const gap = step * camera.pixelsPerMetre;
  let path = "";
  for (let x = left % gap; x < svg.clientWidth; x += gap) path += `M${x} 0V${svg.clientHeight}`;
  for (let y = top % gap; y < svg.clientHeight; y += gap) path += `M0 ${y}H${svg.clientWidth}`;
  add(overlay, "path", { d: path, class: "ruling", "pointer-events": "none" });
}

function drawStretch(kind, index, segment, ends, extraClass) {
  const { group, look } = target(kind, index, segment);
  line(group, ends, "reach");
  line(group, ends, `${look} ${extraClass}`);
}

function drawDoor(door, index) {
  const isOpen = door.state === "open" || state.openDoors.has(door.name);
  drawStretch("doors", index, 0, door.points, isOpen ? "open" : "");
  if (!door.swing) return;
  const angle = ((door.swing === "left" ? 1 : -1) * (door.angle_deg ?? 90) * Math.PI) / 180;
  const [first, second] = door.points;
  const leaves = door.double ? [[first, second, angle], [second, first, -angle]] : [[first, second, angle]];
  for (const [hinge, jamb, turn] of leaves) {
    const tip = plus(hinge, turned(times(minus(jamb, hinge), 1 / leaves.length), turn));
    line(overlay, [hinge, tip], isOpen ? "leaf" : "leaf closed");
  }
}

const DRAW = {
  ...Object.fromEntries(
    AREAS.map((kind) => [kind, ({ points }, index) => {
      const { group, look } = target(kind, index);
      add(group, "polygon", { points: listed(points), class: look });
    }]),
  ),
  walls({ points, height }, index) {
    points.slice(1).forEach((b, segment) => drawStretch("walls", index, segment, [points[segment], b], height ? "low" : ""));
  },
  windows: ({ points }, index) => drawStretch("windows", index, 0, points, ""),
  doors: drawDoor,
  access_points({ name, position }, index) {
    const { group, look } = target("access_points", index);
    add(group, "path", { d: "M-10 7H10L0-11Z", class: look, transform: `translate(${toScreen(position)})` });
    label(overlay, position, name);
  },
  // Only the ring takes clicks, so that what it rings can still be picked.
  doubts({ point }, index) {
    const [{ group, look }, [cx, cy]] = [target("doubts", index), toScreen(point)];
    add(group, "circle", { cx, cy, r: 14, class: look });
  },
};

function drawHandles() {
  const { kind, index, segment } = state.selected;
  entries(kind)[index].points?.forEach((point, corner) => {
    if (kind === "walls" && corner !== segment && corner !== segment + 1) return;
    const [cx, cy] = toScreen(point);
    const { group } = target(kind, index, segment);
    group.dataset.corner = corner;
    add(group, "circle", { cx, cy, r: 5, class: "handle" });
  });
}

export function draw() {
  overlay.replaceChildren();
  for (const image of images.values()) image.setAttribute("display", "none");
  for (const { file, page = 1, points } of onFloor("pictures")) {
    const href = `picture?${new URLSearchParams({ file, page })}`;
    drawImage(href, href, "picture", points);
  }
  if (state.map?.floor === state.floor) drawImage(null, state.map.image, "map", state.map.corners);
  drawRuling();
  for (const [kind, drawEntry] of Object.entries(DRAW)) {
    entries(kind).forEach((entry, index) => floorOf(entry) === state.floor && drawEntry(entry, index));
  }
  if (state.survey) {
    const dots = state.survey.shown().map((point) => `M${toScreen(point)}h0`);
    add(overlay, "path", { d: dots.join(""), class: "survey" });
  }
  if (state.selected && state.tool === "select") drawHandles();
}

// `cursor` is where the next point of a sketch would go.
export function drawSketch(cursor) {
  sketch.replaceChildren();
  if (!cursor) return;
  const [cx, cy] = toScreen(cursor);
  add(sketch, "circle", { cx, cy, r: 4, class: "sketch" });
  line(sketch, [...state.sketch, cursor], "sketch");
  if (state.sketch.length) label(sketch, cursor, `${distance(state.sketch.at(-1), cursor).toFixed(2)} m`);
}
