// Rasters: a code for each cell, with row 0 at the lowest y. Names reach the page only as text, never as markup.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const ui = Object.fromEntries([...document.querySelectorAll("[id]")].map((node) => [node.id, node]));
const HIGHEST_CODE = 2 ** 16 - 1;

const signed = (value, digits = 0) => value.toFixed(digits).replace(/^-(?=[0.]*$)/, "").replace("-", "−");
const valueOf = (code, { digits }, scale) => (scale.zero * 10 ** digits + code - 1) / 10 ** digits;
const isSilent = (code, scale) => code === 1 && scale.silent !== null;

function fails(code, raster, scale) {
  const value = valueOf(code, raster, scale);
  return scale.threshold !== null && (scale.fails_above ? value > scale.threshold : value < scale.threshold);
}

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

// Each code is stored as its step from the one before: all the low bytes, and then the high ones.
async function inflate(number) {
  const raster = data.rasters[number];
  const packed = Uint8Array.from(atob(raster.data), (char) => char.charCodeAt(0));
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  const codes = new Uint16Array(bytes.length / 2);
  for (let cell = 0, code = 0; cell < codes.length; cell++) {
    codes[cell] = code = (code + bytes[cell] + 256 * bytes[codes.length + cell]) & HIGHEST_CODE;
  }
  return { ...raster, codes };
}

function codeAt(raster, x, y) {
  const column = Math.floor((x - raster.x) / raster.resolution);
  const row = Math.floor((y - raster.y) / raster.resolution);
  const inside = column >= 0 && row >= 0 && column < raster.width && row < raster.height;
  return inside ? raster.codes[row * raster.width + column] : 0;
}

function painted(raster, colourOf) {
  const image = new ImageData(raster.width, raster.height);
  const palette = [];
  raster.codes.forEach((code, cell) => {
    palette[code] ??= (colourOf(code) ?? "#00000000").padEnd(9, "f").match(/\w\w/g).map((h) => parseInt(h, 16));
    image.data.set(palette[code], 4 * cell);
  });
  const canvas = element("canvas", { width: raster.width, height: raster.height });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return { ...raster, canvas };
}

// The edges between cells of different kinds, in cells.
function outline({ codes, width }, kindOf) {
  const path = new Path2D();
  const kinds = [];
  const kind = (code) => (kinds[code] ??= kindOf(code));
  codes.forEach((code, cell) => {
    const differs = (other) => code && other && kind(code) !== kind(other);
    if (cell % width && differs(codes[cell - 1])) path.rect(cell % width, Math.floor(cell / width), 0, 1);
    if (differs(codes[cell - width])) path.rect(cell % width, Math.floor(cell / width), 1, 0);
  });
  return path;
}

function onScale(raster, scale) {
  const image = painted(raster, (code) => scaleColour(code, raster, scale));
  return { ...image, outline: outline(raster, (code) => fails(code, raster, scale)), stroke: data.colours.threshold };
}

function scaleColour(code, raster, scale) {
  if (code === 0) return null;
  if (isSilent(code, scale)) return data.colours.silent;
  const share = (valueOf(code, raster, scale) - scale.low) / (scale.high - scale.low);
  const faded = ui.fade.checked && scale.threshold !== null && !fails(code, raster, scale);
  return scale.colours[Math.round(Math.min(1, Math.max(0, share)) * (scale.colours.length - 1))] + (faded ? "40" : "");
}

function valueText(code, raster, scale) {
  if (isSilent(code, scale)) return "not heard";
  return `${code === HIGHEST_CODE ? "at least " : ""}${signed(valueOf(code, raster, scale), raster.digits)} ${scale.unit}`;
}

// For each code, the place of its cell that is nearest to the middle of all its cells.
function middles({ codes, width, x, y, resolution }) {
  const patches = [];
  const eachCell = (visit) => codes.forEach((code, cell) => {
    if (code) visit((patches[code] ??= { count: 0, columns: 0, rows: 0, gap: Infinity }), cell % width, Math.floor(cell / width));
  });
  eachCell((patch, column, row) => {
    patch.count++;
    patch.columns += column;
    patch.rows += row;
  });
  eachCell((patch, column, row) => {
    const gap = (column - patch.columns / patch.count) ** 2 + (row - patch.rows / patch.count) ** 2;
    if (gap < patch.gap) Object.assign(patch, { gap, x: x + (column + 0.5) * resolution, y: y + (row + 0.5) * resolution });
  });
  return patches;
}
