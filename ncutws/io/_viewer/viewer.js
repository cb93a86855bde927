const element = (id) => document.getElementById(id);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const data = JSON.parse(element("data").textContent);
const { width, height } = data;

async function unpack(text, Type) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Type(await new Response(stream).arrayBuffer());
}

// The hierarchy. Node 0 is the outside of a mask, and the basins follow by their labels.
const parents = await unpack(data.parents, Int32Array);
const levels = await unpack(data.levels, Float64Array);
const areas = await unpack(data.areas, Int32Array);
const colours = await unpack(data.colours, Uint32Array);
const runLabels = await unpack(data.runLabels, Int32Array);
const runLengths = await unpack(data.runLengths, Int32Array);
const leaves = parents.length - levels.length;
const basins = new (leaves < 65536 ? Uint16Array : Uint32Array)(width * height);
for (let run = 0, start = 0; run < runLabels.length; run++) {
  basins.fill(runLabels[run], start, (start += runLengths[run]));
}
const photo = new Image();
await new Promise((loaded) => Object.assign(photo, { onload: loaded, src: data.image }));

const regions = new Int32Array(parents.length); // each basin's node in the present cut
const selected = new Uint8Array(leaves); // by basin, so that it outlasts a change of level

function cut(merges, level = levels[merges - 1] ?? 0) {
  for (let node = leaves + merges - 1; node >= 0; node--) {
    const parent = parents[node];
    regions[node] = parent > node && parent < leaves + merges ? regions[parent] : node;
  }
  element("level").value = level;
  element("shown-level").value = level.toFixed(2);
  element("count").value = leaves - 1 - merges;
  redraw();
}

function cutAtLevel(level) {
  cut(levels.findLastIndex((each) => each <= level) + 1, clamp(level, 0, 1));
}

function toggle(region) {
  const members = [...selected.keys()].filter((basin) => basin && regions[basin] === region);
  const isWhole = members.every((basin) => selected[basin]);
  for (const basin of members) selected[basin] = !isWhole;
  redraw();
}

// The view. Only the screen's pixels are drawn, so the image's size does not slow the slider.
const overlay = element("overlay");
const view = { scale: 1, left: 0, top: 0, isFitted: true, hasMoved: true };
let pointer = null; // in the canvas's own pixels
let usesKeys = false;
let isWaiting = false;
let visible, frame; // the basin under each pixel of the canvas, and what is drawn there

const imageAt = (x, y) => [(x + 0.5 - view.left) / view.scale, (y + 0.5 - view.top) / view.scale];
const fittingScale = () => Math.min(overlay.clientWidth / width, overlay.clientHeight / height);

function regionAt({ x, y }) {
  const [column, row] = imageAt(Math.floor(x), Math.floor(y)).map(Math.floor);
  const isInside = column >= 0 && column < width && row >= 0 && row < height;
  return isInside ? regions[basins[row * width + column]] : 0;
}

function move(right, down, factor = 1, about = { x: 0, y: 0 }) {
  const scale = clamp(view.scale * factor, fittingScale(), Math.max(32, fittingScale()));
  const place = (start, centre, shift, room, size) => {
    const wanted = centre + shift - ((centre - start) * scale) / view.scale;
    return size * scale <= room ? (room - size * scale) / 2 : clamp(wanted, room - size * scale, 0);
  };
  view.left = place(view.left, about.x, right, overlay.clientWidth, width);
  view.top = place(view.top, about.y, down, overlay.clientHeight, height);
  Object.assign(view, { scale, isFitted: scale === fittingScale(), hasMoved: true });
  redraw();
}

const middle = () => ({ x: overlay.clientWidth / 2, y: overlay.clientHeight / 2 });
const zoom = (factor, about = middle()) => move(0, 0, factor, about);

function drawPicture() {
  const [across, down] = [overlay.clientWidth, overlay.clientHeight];
  if (frame?.width !== across || frame?.height !== down) {
    Object.assign(overlay, { width: across, height: down });
    [frame, visible] = [new ImageData(across, down), new Uint32Array(across * down)];
  }
  const size = { width: across * devicePixelRatio, height: down * devicePixelRatio };
  const context = Object.assign(element("picture"), size).getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.imageSmoothingEnabled = view.scale < 3;
  context.imageSmoothingQuality = "medium";
  context.drawImage(photo, view.left, view.top, width * view.scale, height * view.scale);

  const columns = Int32Array.from({ length: across }, (_, x) => Math.floor(imageAt(x, 0)[0]));
  visible.fill(0);
  for (let y = 0; y < down; y++) {
    const row = Math.floor(imageAt(0, y)[1]);
    if (row < 0 || row >= height) continue;
    const line = basins.subarray(row * width, (row + 1) * width);
    for (let x = 0; x < across; x++) {
      if (columns[x] >= 0 && columns[x] < width) visible[y * across + x] = line[columns[x]];
    }
  }
}

// As alpha, blue, green and red.
const [LINE, RIM, HOVERED, SELECTED, BOTH] = [0xff00e6ff, 0x70000000, 0x48ffffff, 0x80ff901e, 0x90ffc078];

function drawRegions(hovered) {
  const style = element("style").value;
  const fills = Uint32Array.from(selected, (isSelected, basin) => {
    const isHovered = basin && regions[basin] === hovered;
    if (isSelected) return isHovered ? BOTH : SELECTED;
    return style === "colours" ? colours[regions[basin]] : isHovered ? HOVERED : 0;
  });
  const [pixels, across] = [new Uint32Array(frame.data.buffer), frame.width];
  const showsLines = style === "outlines";
  for (let pixel = 0; pixel < pixels.length; pixel++) pixels[pixel] = fills[visible[pixel]];
  for (const step of [1, across]) {
    for (let pixel = 0; pixel + step < pixels.length; pixel++) {
      if (visible[pixel] === visible[pixel + step]) continue;
      const own = regions[visible[pixel]];
      const other = regions[visible[pixel + step]];
      if (own === other || !own || !other || (step === 1 && (pixel + 1) % across === 0)) continue;
      if (!showsLines && own !== hovered && other !== hovered) continue;
      pixels[pixel] = LINE;
      if (pixels[pixel + step] !== LINE) pixels[pixel + step] = RIM;
    }
  }
  const context = overlay.getContext("2d");
  context.putImageData(frame, 0, 0);
  if (usesKeys && pointer) {
    context.strokeRect(pointer.x - 6, pointer.y - 6, 12, 12);
    context.fillStyle = "white";
    context.fillRect(pointer.x - 4, pointer.y - 4, 8, 8);
  }
}

function report(hovered) {
  const size = (pixels) =>
    `${pixels.toLocaleString("en")} px` +
    (data.unit ? ` (${+(pixels * data.pixelArea).toPrecision(3)} ${data.unit}²)` : "");
  const total = selected.reduce((sum, isSelected, basin) => sum + isSelected * areas[basin], 0);
  const under = hovered ? `Region ${hovered - 1}: ${size(areas[hovered])}.` : "";
  const chosen = total ? `Selected: ${size(total)}.` : "";
  element("status").value = `${under} ${chosen}`.trim() || "Click a region to select it.";
  for (const id of ["clear", "save-mask", "save-cutout"]) element(id).disabled = !total;
}

function redraw() {
  if (isWaiting) return;
  isWaiting = true;
  requestAnimationFrame(() => {
    isWaiting = false;
    if (!overlay.clientWidth || !overlay.clientHeight) return;
    if (view.hasMoved) drawPicture();
    view.hasMoved = false;
    const hovered = pointer ? regionAt(pointer) : 0;
    drawRegions(hovered);
    report(hovered);
  });
}

function save(isMask) {
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  const [context, mask] = [canvas.getContext("2d"), new ImageData(width, height)];
  const pixels = new Uint32Array(mask.data.buffer);
  const outside = isMask ? 0xff000000 : 0;
  for (let pixel = 0; pixel < pixels.length; pixel++) {
    pixels[pixel] = selected[basins[pixel]] ? 0xffffffff : outside;
  }
  context.putImageData(mask, 0, 0);
  context.globalCompositeOperation = "source-in";
  if (!isMask) context.drawImage(photo, 0, 0);
  canvas.toBlob((file) => {
    const link = document.createElement("a");
    link.download = `${data.stem}.${isMask ? "mask" : "cutout"}.png`;
    link.href = URL.createObjectURL(file);
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  });
}

// The mouse and the fingers. One drags, two also zoom, and a press that hardly moved is a click.
const pressed = new Map();
let travel = 0;
const placeOf = (event) => ({ x: event.offsetX, y: event.offsetY });
const distance = (one, other) => Math.hypot(one.x - other.x, one.y - other.y);

overlay.onpointerdown = (event) => {
  if (event.button) return;
  overlay.setPointerCapture(event.pointerId);
  travel = pressed.size ? Infinity : 0;
  pressed.set(event.pointerId, placeOf(event));
};
overlay.onpointermove = (event) => {
  [pointer, usesKeys] = [placeOf(event), false];
  const before = pressed.get(event.pointerId);
  if (!before) return redraw();
  const other = [...pressed.values()].find((place) => place !== before);
  const factor = other ? distance(pointer, other) / (distance(before, other) || 1) : 1;
  pressed.set(event.pointerId, pointer);
  travel += distance(pointer, before);
  move((pointer.x - before.x) / pressed.size, (pointer.y - before.y) / pressed.size, factor, pointer);
};
overlay.onpointerup = (event) => {
  pointer = placeOf(event);
  if (pressed.delete(event.pointerId) && travel < 6) toggle(regionAt(pointer));
};
overlay.onpointercancel = (event) => pressed.delete(event.pointerId);
overlay.onpointerleave = (event) => {
  if (event.pointerType === "mouse") pointer = null;
  redraw();
};
overlay.onwheel = (event) => {
  event.preventDefault();
  zoom(2 ** clamp(-event.deltaY / (event.deltaMode ? 10 : 300), -1, 1), placeOf(event));
};

// The arrow keys move the pointer, which pushes the image along at the canvas's edge.
function nudge(right, down) {
  const [x, y] = [pointer.x + right, pointer.y + down];
  pointer = { x: clamp(x, 0, overlay.width - 1), y: clamp(y, 0, overlay.height - 1) };
  move(pointer.x - x, pointer.y - y);
}

overlay.onkeydown = (event) => {
  const step = event.shiftKey ? 2 : 20;
  const action = {
    ArrowLeft: () => nudge(-step, 0),
    ArrowRight: () => nudge(step, 0),
    ArrowUp: () => nudge(0, -step),
    ArrowDown: () => nudge(0, step),
    Enter: () => toggle(regionAt(pointer)),
    " ": () => toggle(regionAt(pointer)),
    "+": () => zoom(1.5, pointer),
    "=": () => zoom(1.5, pointer),
    "-": () => zoom(1 / 1.5, pointer),
    0: () => zoom(0),
    "[": () => cutAtLevel(Math.max(element("level").valueAsNumber - 0.02, 0)),
    "]": () => cutAtLevel(element("level").valueAsNumber + 0.02),
  }[event.key];
  if (!action || event.metaKey || event.ctrlKey !== event.altKey) return; // both are AltGr
  event.preventDefault();
  [pointer, usesKeys] = [pointer ?? middle(), true];
  action();
};

Object.assign(element("count"), { min: leaves - 1 - levels.length, max: leaves - 1 });
element("count").onchange = ({ target }) =>
  cut(clamp(leaves - 1 - Math.round(target.valueAsNumber || 1), 0, levels.length));
element("level").oninput = ({ target }) => cutAtLevel(target.valueAsNumber);
element("style").onchange = redraw;
element("zoom-in").onclick = () => zoom(1.5);
element("zoom-out").onclick = () => zoom(1 / 1.5);
element("fit").onclick = () => zoom(0);
element("clear").onclick = () => redraw(selected.fill(0));
element("save-mask").onclick = () => save(true);
element("save-cutout").onclick = () => save(false);
new ResizeObserver(() => overlay.clientHeight && zoom(view.isFitted ? 0 : 1)).observe(overlay);
cut(data.merges, data.level ?? undefined);
