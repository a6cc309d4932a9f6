// The map: drawing a scene, and moving about it by mouse, touch or keyboard.

const AXIS_PX = 44;
const KEY_STEP_PX = 12;
const LABEL_PX = 17;
// Where a label may go, in its own heights from its place: nearest first.
const OFFSETS = [1, 2, 3].flatMap((ring) =>
  [[0, -1], [0, 1], [2, 0], [-2, 0], [1.6, -1], [-1.6, -1], [1.6, 1], [-1.6, 1]].map(([x, y]) => [ring * x, ring * y]));
const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

let camera = null; // metres at the canvas's centre, and pixels a metre
let scene = null;
let cursor = null; // where on the canvas the readout is of
const pressed = new Map(); // the latest place of each finger or button that is down

function fitted() {
  const [[left, bottom], [right, top]] = scene.floor.bounds;
  const zoom = Math.min((ui.map.clientWidth - 2 * AXIS_PX) / (right - left),
    (ui.map.clientHeight - AXIS_PX) / (top - bottom));
  return { x: (left + right) / 2, y: (bottom + top) / 2, zoom };
}

function toScreen() {
  const { x, y, zoom } = camera ?? fitted();
  return new DOMMatrix().translate(ui.map.clientWidth / 2, ui.map.clientHeight / 2).scale(zoom, -zoom).translate(-x, -y);
}

const centre = () => ({ x: ui.map.clientWidth / 2, y: ui.map.clientHeight / 2 });
const metresAt = ({ x, y }) => toScreen().inverse().transformPoint({ x, y });

function draw() {
  if (!scene || !ui.map.clientWidth) return;
  ui.map.classList.toggle("zoomed", camera !== null && camera.zoom > fitted().zoom);
  ui.map.width = ui.map.clientWidth * devicePixelRatio;
  ui.map.height = ui.map.clientHeight * devicePixelRatio;
  const pen = ui.map.getContext("2d");
  const [screen, pixels] = [toScreen(), new DOMMatrix().scale(devicePixelRatio)];
  pen.fillStyle = scene.under.length ? data.colours.unknown : "#ffffff";
  pen.fillRect(0, 0, ui.map.width, ui.map.height);
  for (const image of [...scene.under, ...scene.images, ...scene.over]) {
    pen.imageSmoothingEnabled = screen.a * image.resolution < 1; // or thin walls would vanish
    pen.setTransform(pixels.multiply(screen).translate(image.x, image.y)
      .rotate((image.yaw * 180) / Math.PI).scale(image.resolution));
    pen.drawImage(image.canvas, 0, 0);
    pen.lineWidth = 1.5 / (screen.a * image.resolution);
    pen.strokeStyle = image.stroke;
    if (image.outline) pen.stroke(image.outline);
  }
  pen.setTransform(pixels);
  pen.textAlign = "center";
  pen.textBaseline = "middle";
  drawMarks(pen, screen);
  drawLabels(pen, screen);
  drawAxes(pen, screen);
  readOut();
}

function drawMarks(pen, screen) {
  const mark = (x, y, trace) => {
    pen.beginPath();
    trace(screen.transformPoint({ x, y }));
    pen.closePath();
    pen.fill();
    pen.stroke();
  };
  const dot = (radius) => (at) => pen.arc(at.x, at.y, radius, 0, 2 * Math.PI);
  const triangle = (at) => [[0, -8], [7, 5], [-7, 5]].forEach(([dx, dy]) => pen.lineTo(at.x + dx, at.y + dy));
  Object.assign(pen, { fillStyle: "#ffffff", strokeStyle: data.colours.wall, lineWidth: 1 });
  for (const [x, y] of ui.driven.checked ? scene.floor.driven : []) mark(x, y, dot(1.7));
  for (const [x, y] of scene.dots) mark(x, y, dot(3.5));
  for (const ap of scene.aps) mark(ap.x, ap.y, ap.position === "given" ? triangle : dot(5));
}

// A label that finds no room is not drawn, until zooming in makes some.
function drawLabels(pen, screen) {
  pen.font = "bold 12px sans-serif";
  scene.boxes = [];
  const names = scene.aps.filter((ap) => ap.name).map(({ x, y, name }) => ({ x, y, text: name }));
  for (const { x, y, text, colour, centred } of [...scene.labels, ...names]) {
    const [at, width] = [screen.transformPoint({ x, y }), pen.measureText(text).width + 8];
    const box = (centred ? [[0, 0]] : OFFSETS)
      .map(([dx, dy]) => new DOMRect(at.x + dx * LABEL_PX - width / 2, at.y + (dy - 0.5) * LABEL_PX, width, LABEL_PX - 1))
      .find((own) => scene.boxes.every((other) =>
        own.right < other.left || other.right < own.left || own.bottom < other.top || other.bottom < own.top));
    if (box) scene.boxes.push(Object.assign(box, { at, text, colour }));
  }
  for (const { at, x, y, width, height, colour } of scene.boxes) {
    pen.strokeStyle = colour ?? "#ffffff";
    pen.stroke(new Path2D(`M${at.x} ${at.y}L${x + width / 2} ${y + height / 2}`));
  }
  for (const { x, y, width, height, text, colour } of scene.boxes) {
    pen.fillStyle = colour ?? "#ffffff";
    pen.fillRect(x, y, width, height);
    pen.fillStyle = colour ? "#ffffff" : data.colours.wall;
    pen.fillText(text, x + width / 2, y + height / 2 + 1);
  }
}

function drawAxes(pen, screen) {
  const [width, height] = [ui.map.clientWidth, ui.map.clientHeight];
  const [low, high] = [{ x: 0, y: height }, { x: width, y: 0 }].map(metresAt);
  const decade = 10 ** Math.floor(Math.log10(70 / screen.a));
  const step = [1, 2, 5, 10].map((factor) => factor * decade).find((metres) => metres * screen.a >= 70);
  pen.font = "12px sans-serif";
  pen.fillStyle = data.colours.wall;
  pen.strokeStyle = "#ffffff";
  pen.lineWidth = 3;
  for (const axis of ["x", "y"]) {
    pen.textAlign = axis === "x" ? "center" : "left";
    for (let tick = Math.ceil(low[axis] / step); tick * step < high[axis]; tick++) {
      const at = screen.transformPoint({ [axis]: tick * step });
      if (axis === "x" ? at.x < AXIS_PX : at.y > height - AXIS_PX / 2) continue;
      const text = [`${signed(tick * step, step < 1 ? 1 : 0)} m`, ...(axis === "x" ? [at.x, height - 14] : [13, at.y])];
      pen.fillRect(...(axis === "x" ? [at.x - 0.5, height - 6, 1, 6] : [0, at.y - 0.5, 6, 1]));
      pen.strokeText(...text);
      pen.fillText(...text);
    }
  }
}

// Every redraw ends here, so the readout is always of the scene that is shown.
function readOut() {
  ui.pointer.hidden = !(scene && cursor);
  ui.crosshair.hidden = !cursor?.byKeys;
  if (ui.pointer.hidden) return;
  const at = cursor.byKeys ? centre() : cursor;
  const { x, y } = metresAt(at);
  const lines = scene.describe(x, y);
  ui.pointer.textContent = [...(lines.length ? lines : ["not surveyed"]), `x ${signed(x, 1)} m, y ${signed(y, 1)} m`]
    .join("\n");
  const beside = (offset, size, room) => Math.max(0, offset + 14 + size > room ? offset - 14 - size : offset + 14);
  ui.pointer.style.left = `${beside(at.x, ui.pointer.offsetWidth, ui.map.clientWidth)}px`;
  ui.pointer.style.top = `${beside(at.y, ui.pointer.offsetHeight, ui.map.clientHeight)}px`;
}

function panBy(right, down) {
  const { x, y, zoom } = camera ?? fitted();
  camera = { x: x - right / zoom, y: y + down / zoom, zoom };
  draw();
}

function zoomBy(factor, at = centre()) {
  const [{ x, y, zoom }, about] = [camera ?? fitted(), metresAt(at)];
  const next = Math.min(Math.max(400, fitted().zoom), Math.max(fitted().zoom / 2, zoom * factor));
  camera = { x: about.x + ((x - about.x) * zoom) / next, y: about.y + ((y - about.y) * zoom) / next, zoom: next };
  draw();
}

function fit() {
  camera = null;
  draw();
}

function point(event) {
  if (!scene) return;
  const [last, now] = [pressed.get(event.pointerId), { x: event.offsetX, y: event.offsetY }];
  const other = [...pressed].find(([id]) => id !== event.pointerId)?.[1];
  cursor = other ? null : now;
  if (event.type === "pointerdown") ui.map.setPointerCapture(event.pointerId);
  if (last || event.type === "pointerdown") pressed.set(event.pointerId, now);
  if (last && other) {
    const apart = ({ x, y }) => Math.max(Math.hypot(x - other.x, y - other.y), 1);
    zoomBy(apart(now) / apart(last), other);
  } else if (last) {
    panBy(now.x - last.x, now.y - last.y);
  }
  readOut();
}

function pressKey(event) {
  const step = KEY_STEP_PX * (event.shiftKey ? 8 : 1);
  const zoomIn = () => zoomBy(1.5);
  const action = event.key in ARROWS ? () => panBy(...ARROWS[event.key].map((sign) => sign * step))
    : { "+": zoomIn, "=": zoomIn, "-": () => zoomBy(1 / 1.5), 0: fit }[event.key];
  if (!scene || !action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  cursor = { byKeys: true };
  action();
}

function moveCursor(to) {
  cursor = to;
  readOut();
}

ui.map.onpointermove = ui.map.onpointerdown = point;
ui.map.onpointerup = ui.map.onpointercancel = (event) => pressed.delete(event.pointerId);
ui.map.onpointerleave = (event) => event.pointerType === "touch" || cursor?.byKeys || moveCursor(null);
ui.map.onkeydown = pressKey;
ui.map.onfocus = () => ui.map.matches(":focus-visible") && moveCursor({ byKeys: true });
ui.map.onblur = () => cursor?.byKeys && moveCursor(null);
ui.map.onwheel = (event) => {
  if (!event.ctrlKey) return;
  event.preventDefault();
  zoomBy(event.deltaY < 0 ? 1.2 : 1 / 1.2, { x: event.offsetX, y: event.offsetY });
};
ui["zoom-in"].onclick = () => zoomBy(1.5);
ui["zoom-out"].onclick = () => zoomBy(1 / 1.5);
ui["zoom-fit"].onclick = fit;
new ResizeObserver(draw).observe(ui.map);
