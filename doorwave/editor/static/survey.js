// A survey's points, laid over the plan and moved until they agree with it.

import { angleOf, applied, between, boxOf, cheapest, distance, minus, times, turned } from "./geometry.js";
import { movePlan } from "./picture.js";
import { say } from "./server.js";
import { state } from "./state.js";
import { extent } from "./view.js";

// The survey's point `pivot` is shown at `anchor`, and the rest are mirrored and turned about it.
export class Survey {
  constructor(rows) {
    this.rows = rows; // { xy, floor }
    const [box, plan] = [boxOf(rows.map(({ xy }) => xy)), extent()];
    const overlaps = [0, 1].every((axis) => box[0][axis] <= plan[1][axis] && plan[0][axis] <= box[1][axis]);
    this.reset(between(...box, 0.5));
    if (!overlaps) this.anchor = between(...plan, 0.5); // a survey in another frame would be out of sight
  }

  reset(pivot = this.pivot) {
    Object.assign(this, { pivot, anchor: pivot, angle: 0, mirror: 1, pinned: false });
  }

  // From the survey's coordinates to the plan's.
  place(xy) {
    const [x, y] = minus(xy, this.pivot);
    return minus(this.anchor, turned([-x, -y * this.mirror], this.angle));
  }

  onThisFloor() {
    const here = this.rows.filter(({ floor }) => floor === state.floor);
    return (here.length ? here : this.rows).map(({ xy }) => xy);
  }

  shown() {
    return this.onThisFloor().map((xy) => this.place(xy));
  }

  grab(start, reach) {
    const grabbed = cheapest(this.onThisFloor(), (xy) => distance(this.place(xy), start), reach);
    if (!grabbed) return null;
    if (!this.pinned || distance(grabbed, this.pivot) === 0) {
      Object.assign(this, { anchor: this.place(grabbed), pivot: grabbed, pinned: true });
      return (point) => (this.anchor = point);
    }
    const unturned = angleOf(minus(this.place(grabbed), this.anchor)) - this.angle;
    return (point, event) => {
      const angle = angleOf(minus(point, this.anchor)) - unturned;
      const square = (Math.PI / 2) * Math.round(angle / (Math.PI / 2));
      this.angle = Math.abs(angle - square) < 0.02 && !event.altKey ? square : angle; // about a degree
    };
  }

  // The survey is a measurement and stays as it is, so the plan takes the opposite move.
  async movePlanHere() {
    const [cos, sin] = [Math.cos(this.angle), Math.sin(this.angle)];
    const matrix = [[cos, sin], times([-sin, cos], this.mirror)];
    await movePlan(matrix, minus(this.pivot, applied(matrix, this.anchor)));
    this.reset();
    say("The plan is now in the survey's coordinates.");
  }
}
