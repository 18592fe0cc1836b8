// Walls, and the doors and windows that must stay on them.

import { between, cheapest, clamped, distance, footOn, fractionAlong, plus, rounded } from "./geometry.js";
import { entries, floorOf, onFloor, state } from "./state.js";

export const OPENINGS = ["doors", "windows"];
const ON_WALL = 0.02; // metres from a wall's centre line, as the simulator allows

// The straight stretches of this floor's walls. `a` and `b` are the walls' own point arrays.
export const segments = () =>
  onFloor("walls").flatMap(({ points }) => points.slice(1).map((b, index) => ({ a: points[index], b })));

export const offWall = (point, { a, b }) => distance(point, footOn(point, a, b));
export const nearestSegment = (point, limit) => cheapest(segments(), (each) => offWall(point, each), limit);
const hostOf = ({ points }, all) => all.find((each) => points.every((end) => offWall(end, each) <= ON_WALL));

// The ends of an opening that is centred near `point`, and lies wholly on the segment.
export function openingAt(point, { a, b }, width) {
  const half = Math.min(width / distance(a, b), 1) / 2;
  const middle = clamped(fractionAlong(point, a, b), half, 1 - half);
  return [middle - half, middle + half].map((fraction) => rounded(between(a, b, fraction)));
}

// Returns a function that shifts these corners from where they are now. Other walls that end on
// them, or on the stretch between two of them, come along, and openings stay on their walls.
export function cornerMover(corners) {
  const all = segments();
  const grabbed = { a: corners[0], b: corners.at(-1) };
  const joined = onFloor("walls")
    .flatMap(({ points }) => points)
    .filter((point) => offWall(point, grabbed) <= ON_WALL)
    .map((point) => ({ point, start: [...point] }));
  const moves = (host) => joined.some(({ point }) => point === host.a || point === host.b);
  const carried = OPENINGS.flatMap(onFloor)
    .map((opening) => ({ opening, host: hostOf(opening, all) }))
    .filter(({ host }) => host && moves(host))
    .map(({ opening, host }) => ({ opening, host, start: opening.points }));
  return (shift) => {
    for (const { point, start } of joined) point.splice(0, 2, ...rounded(plus(start, shift)));
    for (const { opening, host, start } of carried) opening.points = sameWayRound(start, host, between(...start, 0.5));
  };
}

// An opening's ends on a segment, centred near `point`, with its width and the side of its hinge.
export function sameWayRound(ends, host, point) {
  const moved = openingAt(point, host, distance(...ends));
  const [first, second] = ends.map((end) => fractionAlong(end, host.a, host.b));
  return first <= second ? moved : moved.reverse();
}

// Makes one stretch of a wall an entry of its own, and returns its index.
export function detach(index, segment) {
  const wall = entries("walls")[index];
  const runs = [wall.points.slice(segment, segment + 2), wall.points.slice(0, segment + 1), wall.points.slice(segment + 1)];
  const parts = runs.filter((points) => points.length > 1).map((points) => structuredClone({ ...wall, points }));
  entries("walls").splice(index, 1, ...parts);
  return index;
}

// Deletes one stretch of a wall, with the openings that have no other wall to lie on.
export function deleteSegment(index, segment) {
  const [{ points: [a, b] }] = entries("walls").splice(detach(index, segment), 1);
  const left = segments();
  const stranded = (opening) => {
    const middle = between(...opening.points, 0.5);
    const wasOnIt = floorOf(opening) === state.floor && offWall(middle, { a, b }) <= ON_WALL;
    return wasOnIt && !left.some((each) => offWall(middle, each) <= ON_WALL);
  };
  for (const kind of OPENINGS) state.scenario[kind] = entries(kind).filter((opening) => !stranded(opening));
}
