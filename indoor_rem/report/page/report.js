// The switches, the filter and printing.

// The switches show this, and never the reverse: a browser may put old values back in them after Back.
const chosen = { floor: "", network: "", band: "", layer: "", ap: "", ...history.state };
let requests = 0;

// Returns the value that it ends up with.
function offer(select, choices, wanted) {
  const distinct = new Map(choices);
  select.replaceChildren(...[...distinct].map(([value, text]) => new Option(text, value)));
  select.disabled = distinct.size < 2;
  if (distinct.has(wanted)) select.value = wanted;
  return select.value;
}

function chosenView() {
  let views = data.views;
  for (const [key, label] of [["floor", "floor"], ["network", "network"], ["band", "bandName"]]) {
    chosen[key] = offer(ui[key], views.map((view) => [String(view[key]), view[label]]), chosen[key]);
    views = views.filter((view) => String(view[key]) === chosen[key]);
  }
  return views[0];
}

// While one AP is shown, the other switches describe it, be it of a network or band that has no map.
function describeAp(ap, view) {
  const network = ap.network || (view.isEveryAp ? view.network : "Another network");
  const band = ap.band_ghz ? [ap.band_ghz, `${ap.band_ghz} GHz`] : [view.band, view.bandName];
  for (const [select, choice] of [[ui.network, [network, network]], [ui.band, band]]) {
    offer(select, [...[...select.options].map((option) => [option.value, option.text]), choice], choice[0]);
  }
  offer(ui.layer, [["", "This AP’s signal"]], "");
}

async function show() {
  const view = chosenView();
  const floor = data.floors[view.floor];
  const label = (ap) => [apName(ap), ap.network, ap.band_ghz && `${ap.band_ghz} GHz`].filter(Boolean).join(" · ");
  const rows = [...Object.keys(floor.aps), ...(data.aps[chosen.ap]?.serves_floor === view.floor ? [chosen.ap] : [])];
  chosen.ap = offer(ui.ap, [["", "Whole network"], ...rows.map((row) => [row, label(data.aps[row])])], chosen.ap);
  chosen.layer = offer(ui.layer, view.layers.map(({ name, title }) => [name, title]), chosen.layer);
  if (chosen.ap) describeAp(data.aps[chosen.ap], view);
  history.replaceState(chosen, "");

  const request = ++requests;
  ui.map.ariaBusy = true;
  const next = await (chosen.ap ? apScene(floor, chosen.ap) : networkScene(view, chosen.layer));
  const around = await (floor.backdrop ??= backdrop(floor));
  if (request !== requests) return;
  if (scene?.floor !== floor) camera = null;
  scene = { ...next, ...around, floor, aps: next.aps.filter((ap) => ap.position && ap.floor === view.floor) };
  ui.legend.replaceChildren(...scene.legend, swatch("#ffffff", "not surveyed"),
    ...(scene.aps.length ? [element("span", {}, "△ AP  ○ AP, position estimated")] : []));
  Object.assign(ui.note, { textContent: scene.note, hidden: !scene.note });
  draw();
  ui.map.ariaBusy = false;
}

function filter() {
  const wanted = ui.filter.value.trim().toLowerCase();
  // An address may be typed with colons, dashes, dots or nothing.
  const digits = /^[\da-f][\da-f:.\- ]*$/.test(wanted) && wanted.replace(/\W/g, "");
  for (const row of ui.inventory.querySelectorAll("tbody tr")) {
    const cells = [...row.cells].map((cell) => cell.textContent.toLowerCase());
    const matches = cells.some((text) => text.includes(wanted)) || (digits && cells[0].replaceAll(":", "").includes(digits));
    row.classList.toggle("filtered", !matches);
  }
}

ui.explorer.hidden = ui.filter.hidden = false;
ui.explorer.onchange = ({ target }) => {
  if (target.id in chosen) chosen[target.id] = target.value;
  if (target === ui.network || target === ui.band) chosen.ap = "";
  show();
};
ui.filter.oninput = filter;
ui.inventory.onclick = (event) => {
  const row = event.target.closest("[data-ap]")?.dataset.ap;
  if (row === undefined) return;
  Object.assign(chosen, { ap: row, floor: String(data.aps[row].serves_floor) });
  show();
};
ui.summary.onclick = (event) => {
  const link = event.target.closest("a");
  if (link) ui[link.hash.slice(1)].open = true;
};
addEventListener("beforeprint", () => {
  const folded = document.querySelectorAll("details:not([open])");
  folded.forEach((details) => (details.open = true));
  addEventListener("afterprint", () => folded.forEach((details) => (details.open = false)), { once: true });
});
for (const name of ["pageshow", "popstate"]) addEventListener(name, () => setTimeout(() => [filter(), show()]));
show();
