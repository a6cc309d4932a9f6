// Scenes: the images to draw, the labels on them, the text for a point, and the legend.

// Okabe and Ito's palette, which colour-blind readers can tell apart, then lighter tints of it.
const SERVER_COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#f0e442", "#d55e00",
  "#8c8c8c", "#99c7e0", "#f5d999", "#99d8c7", "#ebc9dc"];

const apName = (ap) => (ap.name ? `${ap.name} (${ap.bssid})` : ap.bssid);
const serverColour = (code) => (code ? SERVER_COLOURS[(code - 1) % SERVER_COLOURS.length] : null);

function swatch(colour, text) {
  return element("span", {}, element("i", { style: `background: ${colour}` }), element("bdi", {}, text));
}

function scaleLegend(scale) {
  const ticks = Array.from({ length: 4 }, (_, step) => scale.low + (step * (scale.high - scale.low)) / 3);
  const ramp = element("span", { className: "ramp", style: `--ramp: linear-gradient(90deg, ${scale.colours})` },
    ...ticks.map((tick) => element("span", {}, `${signed(tick)} ${scale.unit}`)));
  const line = `linear-gradient(white 40%, ${data.colours.threshold} 0 60%, white 0)`;
  return [ramp,
    scale.threshold !== null && swatch(line, `${scale.threshold} ${scale.unit}`.replace("-", "−")),
    scale.silent !== null && swatch(data.colours.silent, "not heard")].filter(Boolean);
}

function whyEmpty(ap, places) {
  if (ap.status === "gone") return "This AP is gone: it is no longer heard where it used to be.";
  if (ap.status === "travels") return "This AP travels with the receiver, so it has no map.";
  return `This AP was heard too seldom to be mapped: most scans missed it.${places.length ? " Dots mark where it was heard." : ""}`;
}

async function apScene(floor, row) {
  const { rasters: numbers = [], places = [] } = floor.aps[row] ?? {};
  const rasters = await Promise.all(numbers.map(inflate));
  const [ap, scale] = [data.aps[row], data.level];
  return {
    images: rasters.map((raster) => onScale(raster, scale)),
    describe(x, y) {
      const code = Math.max(0, ...rasters.map((raster) => codeAt(raster, x, y)));
      return code ? [valueText(code, rasters.at(-1), scale)] : [];
    },
    legend: scaleLegend(scale),
    note: rasters.length > 1 ? "" : whyEmpty(ap, places),
    dots: places,
    aps: [ap],
    labels: [],
  };
}

// A layer without a scale names an AP in each cell. Colours repeat, so each AP has a number too.
async function openLayer({ name, title, raster: number, aps: rows }) {
  const [scale, raster] = [data.scales[name], await inflate(number)];
  const aps = rows?.map((row) => data.aps[row] ?? { bssid: "an unknown AP" });
  const servers = () => ({
    images: [{ ...painted(raster, serverColour), outline: outline(raster, (code) => code), stroke: "#ffffff" }],
    legend: aps.slice(1).map((ap, index) => swatch(serverColour(index + 1), `${index + 1}: ${apName(ap)}`)),
    labels: middles(raster).flatMap(({ x, y }, code) => ({ x, y, text: String(code), centred: true })),
  });
  return {
    name,
    title,
    parts: () => (scale ? { images: [onScale(raster, scale)], legend: scaleLegend(scale) } : servers()),
    textAt(x, y) {
      const code = codeAt(raster, x, y);
      return code ? (scale ? valueText(code, raster, scale) : apName(aps[code])) : "";
    },
  };
}

async function networkScene(view, name) {
  const layers = await Promise.all(view.layers.map(openLayer));
  const shown = layers.find((layer) => layer.name === name);
  return {
    // The layer that is shown comes first.
    describe(x, y) {
      if (!layers[0].textAt(x, y)) return [];
      return [shown, ...layers.filter((layer) => layer !== shown)].flatMap((layer) => {
        const text = layer.textAt(x, y) || (layer === shown ? "no value" : "");
        return text ? (layer === shown && layer === layers[0] ? text : `${layer.title}: ${text}`) : [];
      });
    },
    note: "",
    dots: [],
    aps: view.marks.map((row) => data.aps[row]),
    labels: view.zones.map(({ x, y, label, kind }) => ({ x, y, text: label, colour: data.colours[kind] })),
    ...shown.parts(),
  };
}

// What lies under and over every layer of a floor.
async function backdrop(floor) {
  const [plan, drawing] = await Promise.all([floor.plan, floor.drawing].map((n) => (n === null ? null : inflate(n))));
  const ink = (code) => data.colours.wall + Math.round(0.8 * code).toString(16).padStart(2, "0");
  return {
    under: plan ? [painted(plan, (code) => (code ? "#ffffff" : null))] : [],
    over: [plan && painted(plan, (code) => (code === 2 ? data.colours.wall : null)), drawing && painted(drawing, ink)]
      .filter(Boolean),
  };
}
