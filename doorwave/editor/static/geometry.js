// Plane geometry. A point is [x, y], in metres.

export const plus = (a, b) => [a[0] + b[0], a[1] + b[1]];
export const minus = (a, b) => [a[0] - b[0], a[1] - b[1]];
export const times = (a, factor) => [a[0] * factor, a[1] * factor];
export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
export const angleOf = ([x, y]) => Math.atan2(y, x);
export const between = (a, b, fraction) => plus(a, times(minus(b, a), fraction));
export const applied = (matrix, [x, y]) => matrix.map(([a, b]) => a * x + b * y);
export const turned = (vector, angle) =>
  applied([[Math.cos(angle), -Math.sin(angle)], [Math.sin(angle), Math.cos(angle)]], vector);

// To the millimetre, which is where the simulator takes two points for one.
export const rounded = (point) => point.map((value) => Math.round(value * 1000) / 1000);

// How far along the line from a to b the foot of a point lies: 0 at a, 1 at b.
export function fractionAlong(point, a, b) {
  const [along, offset] = [minus(b, a), minus(point, a)];
  return (along[0] * offset[0] + along[1] * offset[1]) / (distance(a, b) ** 2 || 1);
}

export const clamped = (value, low, high) => Math.min(Math.max(value, low), high);
export const footOn = (point, a, b) => between(a, b, clamped(fractionAlong(point, a, b), 0, 1));

// The item of least cost, if that is under the limit.
export function cheapest(items, cost, limit = Infinity) {
  let best;
  for (const item of items) {
    const value = cost(item);
    if (value < limit) [best, limit] = [item, value];
  }
  return best;
}

// The lower left and upper right corners.
export function boxOf(points) {
  const extreme = (pick) => points.reduce((a, b) => [pick(a[0], b[0]), pick(a[1], b[1])]);
  return [extreme(Math.min), extreme(Math.max)];
}
