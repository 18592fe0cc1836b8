(() => {
  "use strict";
  const view = document.currentScript.parentElement;
  const find = (selector) => view.querySelector(selector);
  const data = JSON.parse(find("script[type='application/json']").textContent);
  const [apMenu, floorMenu, showMenu] = view.querySelectorAll("select");
  const open = data.doors.map((door) => door.open);
  const [width, height] = data.size;
  const unit = Math.max(width, 1.4 * height) / 100;
  const PIXELS_PER_LETTER = 12; // of the map's width; door names that need more would hide it
  const MAX_LISTED_DOORS = 6;
  let pixels = []; // what the map shows now
  let probe = null; // where the reader points: [x, y]

  // Reverses `_pack` in doors.py.
  async function unpack(text) {
    const zipped = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
    const stream = new Blob([zipped]).stream().pipeThrough(new DecompressionStream("gzip"));
    const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
    const words = new Int16Array(bytes.length / 2).map((_, i, all) => bytes[i] | (bytes[all.length + i] << 8));
    let at = 0;
    const take = (count) => words.subarray(at, (at += count));
    const linear = (steps) => Float64Array.from(steps, (s) => (s === -32768 ? 0 : 10 ** (s / data.stepsPerDb / 10)));
    const constant = linear(take(data.points));
    const start = [0];
    for (const count of take(data.points)) start.push(start.at(-1) + (count & 0xffff));
    const entries = start.at(-1);
    return { constant, start, required: take(entries), ifBlocked: linear(take(entries)), power: linear(take(entries)) };
  }

  // A term is a run of entries, each a factor that is 1 if its door is in the required state.
  function dbm(terms, point, state) {
    let total = terms.constant[point];
    let share = 1;
    for (let i = terms.start[point]; i < terms.start[point + 1]; i++) {
      const holds = Number(state[terms.required[i] >> 1]) === (terms.required[i] & 1);
      if (!holds) share *= terms.ifBlocked[i];
      total += terms.power[i] * share;
      if (terms.power[i] > 0) share = 1;
    }
    return Math.max(10 * Math.log10(total), data.faintest);
  }

  function add(parent, tag, attributes) {
    const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    return parent.appendChild(element);
  }

  function addControl(parent, kind, role, name, act) {
    const control = add(parent, "g", { class: kind, role, tabindex: 0, "aria-label": name });
    add(control, "title", {}).textContent = name;
    const press = () => (act(), paint());
    control.addEventListener("click", press);
    control.addEventListener("keydown", (event) => {
      if (event.key === " " || event.key === "Enter") event.preventDefault(), press();
    });
    return control;
  }

  const svg = find("svg");
  svg.setAttribute("viewBox", `0 ${-height} ${width} ${height}`);
  const plan = add(svg, "g", { transform: "scale(1 -1)" });
  // The outermost cells would otherwise stick out beyond the walls.
  const inset = { x: data.margin, y: data.margin, width: width - 2 * data.margin, height: height - 2 * data.margin };
  add(add(plan, "clipPath", { id: "building" }), "rect", inset);
  const image = add(plan, "image", { preserveAspectRatio: "none", "clip-path": "url(#building)" });
  const layers = ["closed_areas", "voids", "furniture", "columns", "low_walls", "walls", "windows"];
  const outlines = layers.map((kind) => [kind, add(plan, "path", { class: kind })]);
  const ring = add(plan, "circle", { class: "probe", r: 0 });
  const apMarks = data.aps.map((ap, number) => {
    const mark = addControl(plan, "ap", "button", ap.name, () => (apMenu.selectedIndex = number));
    add(mark, "path", { d: "M-1 -.7H1L0 1Z", transform: `translate(${ap.xy}) scale(${unit})` });
    return mark;
  });
  const doorMarks = data.doors.map(({ name, leaves, ends: [x1, y1, x2, y2] }, number) => {
    const mark = addControl(plan, "door", "switch", name, () => (open[number] = !open[number]));
    add(mark, "circle", { cx: (x1 + x2) / 2, cy: (y1 + y2) / 2, r: Math.hypot(x2 - x1, y2 - y1) / 2 });
    for (const part of ["rim", "doorway"]) add(mark, "line", { class: part, x1, y1, x2, y2 });
    for (const part of ["leaves rim", "leaves"]) add(mark, "path", { class: part, d: leaves });
    return mark;
  });

  // Names keep the size of the page's small text, however wide the plan is drawn.
  const names = add(svg, "g", { class: "names", "aria-hidden": true });
  new ResizeObserver(() => names.setAttribute("font-size", 12 / svg.getScreenCTM().a)).observe(svg);

  function writeNames(ap, floor) {
    const doors = data.doors.filter((door) => door.floor === floor.number);
    const letters = doors.reduce((sum, door) => sum + door.name.length, 0);
    const write = (name, x, y, place) => (add(names, "text", { x, y: -y, ...place }).textContent = name);
    names.replaceChildren();
    if (letters * PIXELS_PER_LETTER <= svg.clientWidth) {
      for (const { name, ends: [x1, y1, x2, y2] } of doors) {
        const isUpright = Math.abs(y2 - y1) > Math.abs(x2 - x1);
        const place = isUpright ? { dx: "0.7em", dy: "0.35em" } : { dy: "1.5em", "text-anchor": "middle" };
        write(name, (x1 + x2) / 2, (y1 + y2) / 2, place);
      }
    }
    if (ap.floor === floor.number) write(ap.name, ...ap.xy, { dy: "-1em", "text-anchor": "middle" });
  }

  async function paint() {
    view.setAttribute("aria-busy", true);
    const ap = data.aps[apMenu.selectedIndex];
    const terms = await (ap.unpacked ??= unpack(ap.terms));
    if (ap !== data.aps[apMenu.selectedIndex]) return;
    const floor = data.floors[floorMenu.selectedIndex];
    const change = showMenu.value === "change";
    const { low, high, colours } = data[showMenu.value];
    const [columns, rows] = floor.shape;
    const picture = new ImageData(columns, rows);
    const closed = open.map(() => false);
    pixels = [];
    floor.points.forEach((point, i) => {
      const value = dbm(terms, point, open) - (change ? dbm(terms, point, closed) : 0);
      const shade = Math.min(Math.max((value - low) / (high - low), 0), 1);
      picture.data.set([...colours[Math.round(shade * (colours.length - 1))], 255], 4 * floor.pixels[i]);
      pixels[floor.pixels[i]] = value;
    });
    const canvas = Object.assign(document.createElement("canvas"), { width: columns, height: rows });
    canvas.getContext("2d").putImageData(picture, 0, 0);
    const [x, y] = floor.corner;
    const box = { x, y, width: columns * data.spacing, height: rows * data.spacing, href: canvas.toDataURL() };
    for (const [name, value] of Object.entries(box)) image.setAttribute(name, value);
    for (const [kind, path] of outlines) path.setAttribute("d", floor.outlines[kind]);
    doorMarks.forEach((mark, number) => {
      mark.setAttribute("aria-checked", open[number]);
      mark.classList.toggle("elsewhere", data.doors[number].floor !== floor.number);
    });
    apMarks.forEach((mark, number) => {
      mark.setAttribute("aria-pressed", data.aps[number] === ap);
      mark.classList.toggle("elsewhere", data.aps[number].floor !== floor.number);
    });
    writeNames(ap, floor);
    const opened = data.doors.filter((_, number) => open[number]).map((door) => door.name);
    const listed = opened.length > MAX_LISTED_DOORS ? `${opened.length} of ${open.length}` : opened.join(", ");
    const elsewhere = ap.floor === floor.number ? "" : `, on floor ${ap.floor}`;
    find(".state").textContent = `Transmitter: ${ap.name}${elsewhere}.` + (open.length ? ` Open doors: ${listed || "none"}.` : "");
    find(".low").textContent = low;
    find(".high").textContent = `${high} ${change ? "dB" : "dBm"}`;
    find(".bar").style.background = `linear-gradient(to right, ${colours.map((c) => `rgb(${c})`)})`;
    readOut();
    view.setAttribute("aria-busy", false);
  }

  function readOut() {
    if (!probe) return;
    const floor = data.floors[floorMenu.selectedIndex];
    const [column, row] = probe.map((at, axis) => Math.floor((at - floor.corner[axis]) / data.spacing));
    const value = column >= 0 && column < floor.shape[0] ? pixels[row * floor.shape[0] + column] : undefined;
    const units = showMenu.value === "change" ? "dB" : value > data.faintest ? "dBm" : "dBm or less";
    const [x, y] = probe.map((at, axis) => (at + data.origin[axis]).toFixed(1));
    find("output").textContent = `${value === undefined ? "No value" : `${value.toFixed(1)} ${units}`} at x = ${x} m, y = ${y} m`;
    for (const [name, size] of Object.entries({ cx: probe[0], cy: probe[1], r: 0.7 * unit })) ring.setAttribute(name, size);
  }

  // A finger that taps a door leaves the probe where it is, so that it shows what the door did there.
  function point(event) {
    if (event.pointerType === "touch" && event.target.closest(".door, .ap")) return;
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(plan.getScreenCTM().inverse());
    probe = [x, y];
    readOut();
  }

  for (const type of ["pointermove", "pointerdown"]) svg.addEventListener(type, point);
  svg.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowDown: [0, -1], ArrowUp: [0, 1] }[event.key];
    if (!step) return;
    event.preventDefault();
    const stride = data.spacing * (event.shiftKey ? 10 : 1);
    probe = (probe ?? [width / 2, height / 2]).map((at, axis) => Math.min(Math.max(at + stride * step[axis], 0), data.size[axis]));
    readOut();
  });

  function followAccessPoint() {
    const { floor } = data.aps[apMenu.selectedIndex];
    floorMenu.selectedIndex = Math.max(data.floors.findIndex(({ number }) => number === floor), 0);
    paint();
  }

  for (const ap of data.aps) apMenu.add(new Option(ap.name, ap.name, false, ap.name === data.first));
  for (const floor of data.floors) floorMenu.add(new Option(floor.number));
  apMenu.addEventListener("change", followAccessPoint);
  for (const menu of [floorMenu, showMenu]) menu.addEventListener("change", paint);
  find("[name=open]").addEventListener("click", () => (open.fill(true), paint()));
  find("[name=close]").addEventListener("click", () => (open.fill(false), paint()));
  window.addEventListener("pageshow", () => setTimeout(paint)); // after the browser restores the menus
  followAccessPoint();
})();
