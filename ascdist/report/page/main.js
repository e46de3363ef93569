// Wires the page's controls to the view.

const byId = (id) => document.getElementById(id);

function showTooltip(lines, event) {
  const tooltip = byId("tooltip");
  tooltip.hidden = !lines.length;
  if (tooltip.hidden) return;
  tooltip.replaceChildren(...lines.map((line) => element("div", "", line)));
  tooltip.style.left = "0";
  tooltip.style.top = `${Math.min(event.clientY + 16, innerHeight - tooltip.offsetHeight - 8)}px`;
  tooltip.style.left = `${Math.min(event.clientX + 12, innerWidth - tooltip.offsetWidth - 8)}px`;
}

/** Tells a click from a drag. `dragged` gets the event, the press, and the event before. */
function trackPointer(canvas, { clicked, dragged, hovered }) {
  let press = null, last = null;
  canvas.onpointerdown = (event) => {
    if (event.button) return;
    press = last = event;
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    if (!press) return hovered?.(event);
    if (last === press && Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY) < 4) return;
    dragged(event, press, last);
    last = event;
  };
  canvas.onpointerup = (event) => {
    if (press && last === press) clicked(event);
    press = null;
  };
  canvas.onpointercancel = () => (press = null);
  canvas.onpointerleave = () => showTooltip([]);
}

function wireTimeline(view) {
  const canvas = byId("timeline"), { scroller, overview, state } = view;
  trackPointer(canvas, {
    clicked: (event) => view.click(event.offsetX, event.offsetY),
    dragged: (event, press, last) => {
      showTooltip([]);
      scroller.scrollTop -= event.clientY - last.clientY;
      view.pan(last.clientX - event.clientX);
    },
    hovered: (event) => {
      const hit = view.hit(event.offsetX, event.offsetY);
      canvas.style.cursor = hit.instruction !== null || ["core", "chip", "marker"].includes(hit.row?.type) ? "pointer" : "grab";
      showTooltip(view.describe(hit), event);
    },
  });
  const overviewTime = (event) => overview.timeAt(event.clientX - overview.canvas.getBoundingClientRect().left);
  trackPointer(overview.canvas, {
    clicked: (event) => view.showRange(overviewTime(event), 0.5, state.to - state.from),
    dragged: (event, press) => {
      const [one, other] = [event, press].map(overviewTime);
      view.showRange((one + other) / 2, 0.5, Math.abs(one - other));
    },
  });
  canvas.onwheel = (event) => {
    showTooltip([]);
    const fraction = clamp((event.offsetX - GUTTER) / view.plotWidth, 0, 1);
    if (event.ctrlKey || event.metaKey) view.zoom(Math.exp(-clamp(event.deltaY, -40, 40) / 100), fraction);
    else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) view.pan(event.deltaX || event.deltaY);
    else return;
    event.preventDefault();
  };
  scroller.onscroll = () => view.redraw();
  new ResizeObserver(() => view.redraw()).observe(scroller);
  matchMedia("(prefers-color-scheme: dark)").onchange = () => view.redraw();
}

function wireControls(view) {
  const zoomIn = () => view.zoom(2), zoomOut = () => view.zoom(0.5), fit = () => view.fit();
  const left = () => view.pan(-view.plotWidth / 5), right = () => view.pan(view.plotWidth / 5);
  const keys = { w: zoomIn, s: zoomOut, a: left, d: right, f: fit, ArrowLeft: left, ArrowRight: right };
  byId("zoom-in").onclick = zoomIn;
  byId("zoom-out").onclick = zoomOut;
  byId("fit").onclick = fit;
  byId("filter").oninput = ({ target }) => view.update({ filter: new Filter(view.run, target.value) });
  for (const option of ["fold", "arrows", "counters"]) {
    byId(option).onchange = ({ target }) => view.update({ [option]: target.checked });
  }
  document.onkeydown = (event) => {
    if (event.target !== byId("filter") && !event.ctrlKey && !event.metaKey && !event.altKey) keys[event.key]?.();
  };
}

function wireFindings(view) {
  const cards = [...document.querySelectorAll(".finding")], sites = [...document.querySelectorAll(".site")];
  const mark = (chosen) => sites.forEach((site) => (site.ariaCurrent = site === chosen ? "true" : null));
  const open = (chosen) => {
    for (const card of cards) card.open = card === chosen;
    mark(null);
    view.showFinding(chosen ? view.run.findings[chosen.dataset.finding] : null);
  };
  for (const card of cards) {
    card.firstElementChild.onclick = (event) => {
      event.preventDefault();
      open(card.open ? null : card);
    };
  }
  for (const site of sites) {
    site.onclick = () => {
      mark(site);
      view.showSite(Number(site.dataset.site));
    };
  }
  for (const reason of document.querySelectorAll(".reason")) {
    reason.onclick = () => showSources(view.run, [{ frames: view.run.reasons[reason.dataset.reason] }]);
  }
  open(cards[0]);
}

const ready = Run.unpack(JSON.parse(byId("data").textContent)).then((run) => {
  const view = new View(run, byId("scroller"));
  wireTimeline(view);
  wireControls(view);
  view.fit();
  wireFindings(view);
  return view;
});
