// What the reader has chosen to see, and what lies under the pointer.

const STEP_WIDTH = { readable: 72, most: 220 }; // pixels

class View {
  constructor(run, scroller) {
    Object.assign(this, { run, scroller });
    this.painter = new Painter(document.getElementById("timeline"), run);
    this.overview = new Overview(document.getElementById("overview"), run);
    this.state = {
      from: 0,
      to: run.extent,
      filter: new Filter(run, ""),
      fold: true,
      arrows: true,
      counters: true,
      chipOpen: run.streams.length > 1 || run.unstarted.length > 0,
      unfolded: new Set(),
      collapsed: new Set(),
      finding: null,
      markers: [],
      chosen: null,
    };
    this.update();
  }

  get plotWidth() {
    return Math.max(this.scroller.clientWidth - GUTTER, 1);
  }

  update(changes = {}) {
    this.rows = new Rows(this.run, Object.assign(this.state, changes));
    this.redraw();
  }

  /** However many events ask, the canvas is painted once a frame. */
  redraw() {
    this.fitSpacer();
    this.frame ||= requestAnimationFrame(() => this.paint());
  }

  fitSpacer() {
    const beyond = this.rows.height + AXIS_HEIGHT + ROW_HEIGHTS.gap - this.scroller.clientHeight;
    document.getElementById("spacer").style.height = `${Math.max(beyond, 0)}px`;
  }

  paint() {
    this.frame = 0;
    const tooDense = this.painter.paint(this.state, this.rows, this.scroller.scrollTop);
    this.overview.paint(this.state);
    const cores = `${this.rows.shownCores.toLocaleString("en")} of ${counted(this.run.cores.length, "core")} shown`;
    const hint = tooDense ? "zoom in for arrows (Ctrl+wheel)" : "drag to pan, Ctrl+wheel to zoom";
    const status = document.getElementById("status"), text = `${cores} · ${hint}`;
    if (status.textContent !== text) status.textContent = text;
  }

  /** Shows `span` steps, with `time` at `fraction` of the width. */
  showRange(time, fraction, span) {
    const whole = this.run.extent * 1.02;
    span = clamp(span, Math.min(this.plotWidth / STEP_WIDTH.most, whole), whole);
    const from = clamp(time - fraction * span, 0, whole - span);
    Object.assign(this.state, { from, to: from + span });
    this.redraw();
  }

  zoom(factor, fraction = 0.5) {
    const { from, to } = this.state;
    this.showRange(from + fraction * (to - from), fraction, (to - from) / factor);
  }

  pan(pixels) {
    const { from, to } = this.state;
    this.showRange(from + (pixels * (to - from)) / this.plotWidth, 0, to - from);
  }

  fit() {
    this.showRange(0, 0, Infinity);
  }

  /** Brings instructions into view, as close up as lets them all be seen. */
  reveal(instructions) {
    const { run, scroller } = this;
    if (!instructions.length) return this.fit();
    for (const instruction of instructions) this.state.collapsed.delete(run.laneOf(instruction).core);
    this.update();
    const times = instructions.map((at) => run.moment(at)), first = Math.min(...times), last = Math.max(...times);
    this.showRange((first + last) / 2, 0.5, Math.max((last - first) * 1.4, this.plotWidth / STEP_WIDTH.readable));
    const middles = instructions.map((at) => this.rows.laneMiddles[run.laneNumbers[at]]).filter(Number.isFinite);
    const room = scroller.clientHeight - AXIS_HEIGHT, top = Math.min(...middles), bottom = Math.max(...middles) + 40;
    if (middles.length) scroller.scrollTop = bottom < room ? 0 : bottom - top < room - 60 ? (top + bottom - room) / 2 : top - 60;
  }

  showFinding(finding) {
    const markers = (finding?.sites ?? []).map((site, rank) => ({ ...site, number: String(rank + 1) }));
    this.update({ finding, markers, chosen: null });
    if (!finding) return;
    const differs = ({ frames }) => String(frames) !== String(markers[0].frames);
    showSources(this.run, [markers[0], markers.find(differs)].filter(Boolean));
    this.reveal(markers.map((marker) => marker.instruction).filter((instruction) => instruction !== null));
    // A hang for want of cores shows in the occupancy, which is at the top.
    if (finding.kind === "deadlock" && this.run.unstarted.length) {
      this.fit();
      this.scroller.scrollTop = 0;
    }
  }

  showSite(rank) {
    const marker = this.state.markers[rank];
    showSources(this.run, [marker]);
    this.update({ chosen: marker.instruction });
    if (marker.instruction !== null) this.reveal([marker.instruction]);
  }

  /** The row at a point of the canvas, the time there, and the instruction if there is one. */
  hit(x, y) {
    const { run, state } = this, row = y > AXIS_HEIGHT ? this.rows.at(y - AXIS_HEIGHT + this.scroller.scrollTop) : null;
    const time = x < GUTTER ? NaN : state.from + ((x - GUTTER) * (state.to - state.from)) / this.plotWidth;
    const at = row?.lane ? firstAbove(run.end, row.lane.first, row.lane.last, time) : -1;
    const instruction = at >= 0 && at < row.lane.last && run.start[at] <= time ? at : null;
    return { row, time, instruction, onLink: Boolean(row?.link) && x >= row.link[0] && x <= row.link[1] };
  }

  click(x, y) {
    const { row, instruction, onLink } = this.hit(x, y), { state } = this;
    const toggle = (set, member) => set.delete(member) || set.add(member);
    if (row?.type === "marker") return this.showSite(state.markers.indexOf(row.marker));
    if (row?.type === "chip") state.chipOpen = !state.chipOpen;
    else if (onLink) toggle(state.unfolded, row.core.leader);
    else if (row?.type === "core") toggle(state.collapsed, row.core);
    else state.chosen = instruction;
    if (instruction !== null) showSources(this.run, [this.run.stepOf(instruction)]);
    this.update();
  }

  describe({ row, time, instruction }) {
    const { run } = this;
    if (instruction !== null) return run.describe(instruction);
    if (row?.type === "counter" && time >= 0) {
      const { counter } = row, at = firstAbove(run.time, counter.first, counter.last, time);
      return [`${counter.name} = ${at > counter.first ? run.count[at - 1] : 0}`, `on ${row.core.name}; at most ${counter.peak} in this schedule`];
    }
    const core = row?.cores?.find(({ seated }) => seated[0] <= time && time < seated[1]);
    if (!core) return [];
    const until = core.seated[1] > run.lastStep ? "and never leaves" : `to ${core.seated[1]}`;
    return [`block ${core.block} of ${run.launchTitle(core.launch)}`, `holds ${run.physical[core.physical]} from step ${core.seated[0]} ${until}`];
  }
}
