// Draws the rows in view. What is drawn for a lane is bounded by its width in pixels, not by its instructions.

const GUTTER = 128;
const MOST_ARROWS = 900;
const ARROWS_FROM = 2.5; // pixels a step
const DENSE_COLUMN = 3; // pixels
const DENSE_STACK = ["work", "set", "wait", "barrier", "dropped", "blocked", "stuck"];
const STREAM_COLOURS = 6;
const UNORDERED_KINDS = ["race", "same-pipe-hazard", "cache-hazard"];

class Painter extends Surface {
  constructor(canvas, run) {
    super(canvas);
    this.run = run;
  }

  x(time) {
    return GUTTER + (time - this.from) * this.scale;
  }

  /** The edges of a span of time, cut to what is in view. */
  edges(start, end) {
    return [Math.max(this.x(start), GUTTER), Math.min(this.x(end), this.width + 2)];
  }

  /** Returns whether arrows were left out for being too dense. */
  paint(state, rows, scrollTop) {
    this.begin();
    const { pen, width, height } = this;
    Object.assign(this, { state, rows, from: state.from, to: state.to, shift: AXIS_HEIGHT - scrollTop });
    this.scale = (width - GUTTER) / (state.to - state.from);
    const visible = rows.between(scrollTop, scrollTop + height), ticks = this.ticks();
    const each = (painters) => visible.forEach((row) => painters[row.type]?.call(this, row, row.top + this.shift));
    for (const tick of ticks) this.box("grid", Math.round(this.x(tick)), 0, 1, height);
    each({ lane: this.lane, counter: this.counter, seat: this.seat, unstarted: this.unstarted });
    each({ core: this.coreHeading, chip: this.chipHeading });
    pen.save();
    pen.beginPath();
    pen.rect(GUTTER, 0, width, height);
    pen.clip();
    const tooDense = state.arrows && !this.arrows();
    this.emphasis();
    each({ marker: this.marker });
    pen.restore();
    each({ lane: this.laneLabel, counter: this.counterLabel, seat: this.seatLabel, unstarted: this.unstartedLabel });
    this.axis(ticks);
    if (!rows.shownCores) {
      const reason = this.run.step.length ? "No core or pipe matches the filter." : "No instruction was recorded.";
      this.text("faint", reason, GUTTER, rows.height + this.shift + 24);
    }
    return tooDense;
  }

  ticks() {
    const wanted = Math.max(1, 90 / this.scale), power = 10 ** Math.floor(Math.log10(wanted));
    const interval = power * [1, 2, 5, 10].find((multiple) => power * multiple >= wanted);
    const ticks = [], last = Math.min(this.to, this.run.lastStep);
    for (let tick = Math.max(0, Math.ceil(this.from / interval)) * interval; tick <= last; tick += interval) ticks.push(tick);
    return ticks;
  }

  axis(ticks) {
    const middle = AXIS_HEIGHT / 2, { horizon, lastStep, extent } = this.run;
    this.box("paper", 0, 0, this.width, AXIS_HEIGHT);
    this.box("rule", 0, AXIS_HEIGHT - 1, this.width, 1);
    this.text("faint", "steps, not cycles", 12, middle);
    for (const tick of ticks) {
      this.box("rule", Math.round(this.x(tick)), 6, 1, AXIS_HEIGHT - 6);
      this.text("faint", tick.toLocaleString("en"), this.x(tick) + 4, middle);
    }
    if (horizon > lastStep && this.to > lastStep) {
      const [left, right] = this.edges(lastStep, horizon);
      if (right > left) this.box("error-wash", left, 0, right - left, AXIS_HEIGHT - 1);
      this.fitted("error", ["nothing moves again", "stopped"], left + 2, right, middle, 600);
      if (extent > horizon) this.fitted("faint", ["never reached"], this.edges(horizon, 0)[0] + 2, this.width, middle);
    }
  }

  heading(open, y, height) {
    const { pen } = this, middle = y + height / 2;
    this.box("panel", 0, y, this.width, height);
    this.box("rule", 0, y - 1, this.width, 1);
    pen.fillStyle = this.theme("faint");
    pen.beginPath();
    for (const [dx, dy] of open ? [[-4, -2], [4, -2], [0, 3]] : [[-2, -4], [-2, 4], [3, 0]]) pen.lineTo(15 + dx, middle + dy);
    pen.fill();
    return middle;
  }

  chipHeading(row, y) {
    const middle = this.heading(row.open, y, row.height);
    this.text("ink", "Physical cores", 26, middle, 600);
    let x = GUTTER + 4;
    this.run.streams.forEach((name, stream) => {
      this.box(`stream-${stream % STREAM_COLOURS}`, x, middle - 5, 10, 10);
      x = this.text("faint", `stream ${name}`, x + 14, middle) + 14;
    });
  }

  coreHeading(row, y) {
    const { core, hidden } = row, middle = this.heading(row.open, y, row.height);
    let x = Math.max(this.text(core.stuck ? "error" : "ink", core.name, 26, middle, 600) + 10, GUTTER + 4);
    if (this.run.severalLaunches) {
      this.box(this.streamColour(core.launch), x, middle - 5, 10, 10);
      x = this.text("faint", `${this.run.launchTitle(core.launch)}, on ${this.run.physical[core.physical]}`, x + 14, middle) + 14;
    }
    const range = hidden.length > 2 ? `${hidden[0].name} … ${hidden.at(-1).name}` : hidden.map(({ name }) => name).join(", ");
    const refold = this.state.fold && this.state.unfolded.has(core) ? "fold the cores that are alike" : "";
    const link = hidden.length ? `+ ${hidden.length.toLocaleString("en")} alike: ${range}` : refold;
    row.link = link && [x, this.text("accent", link, x, middle)];
  }

  streamColour(launch) {
    return `stream-${this.run.launches[launch].stream % STREAM_COLOURS}`;
  }

  seat(row, y) {
    const height = row.height - (row.height > 3 ? 1 : 0);
    let drawnTo = -1;
    for (const core of row.cores) {
      const [left, right] = this.edges(...core.seated);
      if (right < GUTTER || left > this.width || Math.abs(right - drawnTo) < 1) continue;
      drawnTo = right;
      this.box(this.streamColour(core.launch), left, y, Math.max(right - left - 1, 1), height);
      if (height < 12) continue;
      if (core.seated[1] > this.run.lastStep) this.hatch(...this.edges(this.run.lastStep, core.seated[1]), y, height);
      const block = `block ${core.block}`, launch = this.run.launchTitle(core.launch);
      this.fitted("ink", [`${block} of ${launch}`, block], left + 2, right, y + height / 2);
    }
  }

  unstarted(row, y) {
    const [left, right] = this.edges(0, this.run.horizon);
    if (right <= left) return;
    this.pen.setLineDash([4, 3]);
    this.outline("error", left + 0.5, y + 2.5, right - left - 1, row.height - 3);
    this.pen.setLineDash([]);
    this.box(this.streamColour(row.launch), left + 5, y + 6, 10, 10);
    this.text("error", row.text, left + 20, y + row.height / 2 + 1);
  }

  hatch(left, right, y, height) {
    if (right <= left) return;
    const { pen } = this, slant = Math.min(height, right - left);
    Object.assign(pen, { strokeStyle: this.theme("error"), lineWidth: 1, globalAlpha: 0.35 });
    pen.beginPath();
    for (let x = left; x + slant <= right; x += 7) {
      pen.moveTo(x, y + height);
      pen.lineTo(x + slant, y);
    }
    pen.stroke();
    pen.globalAlpha = 1;
  }

  lane({ lane, height }, top) {
    const { run, pen } = this, y = top + 2;
    if (this.scale < 2) return this.denseLane(lane, y, height - 4);
    for (let at = firstAbove(run.end, lane.first, lane.last, this.from); at < lane.last && run.start[at] < this.to; at++) {
      pen.globalAlpha = this.state.filter.dimmed[run.step[at]] ? 0.2 : 1;
      this.instruction(at, y, height - 4);
    }
    pen.globalAlpha = 1;
    const [end] = this.edges(run.end[lane.last - 1], 0);
    if (lane.omitted) this.text("faint", `+${lane.omitted.toLocaleString("en")}`, end + 4, top + height / 2);
  }

  instruction(at, y, height) {
    const { run } = this, step = run.stepOf(at), middle = y + height / 2, gap = this.scale > 5 ? 1 : 0;
    const [left, edge] = this.edges(run.start[at], run.end[at]), right = edge - gap;
    const { names } = step;
    if (run.state[at] === UNREACHED) {
      this.outline("barrier", left + 1.5, y + 0.5, right - left - 2, height - 1);
      return this.fitted("faint", names, left + 1, right, middle);
    }
    if (run.state[at] === STUCK) {
      this.box("stuck", left, y, right - left, height);
      return this.fitted("ink", [`${step.title}: never done`, ...names], left, right, middle, 600);
    }
    const passed = clamp(this.x(run.passed(at)), left, right);
    if (passed > left) this.box("blocked", left, y, passed - left, height);
    this.box(step.category, passed, y, right - passed, height);
    this.fitted("ink", names, left, right, middle);
  }

  /** With several steps to a pixel, each column shows how its time divides among the categories. */
  denseLane(lane, y, height) {
    const { run } = this, columns = Math.ceil((this.width - GUTTER) / DENSE_COLUMN), perStep = this.scale / DENSE_COLUMN;
    const shares = Object.fromEntries(DENSE_STACK.map((colour) => [colour, new Float32Array(columns)]));
    const spread = (into, start, end) => {
      const left = Math.max((start - this.from) * perStep, 0), right = Math.min((end - this.from) * perStep, columns);
      for (let column = left | 0; column < right; column++) into[column] += Math.min(right, column + 1) - Math.max(left, column);
    };
    for (let at = firstAbove(run.end, lane.first, lane.last, this.from); at < lane.last && run.start[at] < this.to; at++) {
      if (run.state[at] === UNREACHED || this.state.filter.dimmed[run.step[at]]) continue;
      const passed = run.passed(at), stuck = run.state[at] === STUCK;
      if (passed > run.start[at]) spread(stuck ? shares.stuck : shares.blocked, run.start[at], passed);
      if (!stuck) spread(shares[run.stepOf(at).category], passed, run.end[at]);
    }
    const filled = new Float32Array(columns);
    for (const colour of DENSE_STACK) {
      this.pen.fillStyle = this.theme(colour);
      shares[colour].forEach((share, column) => {
        const top = y + height * (1 - (filled[column] += share));
        if (share > 0) this.pen.fillRect(GUTTER + column * DENSE_COLUMN, top, DENSE_COLUMN, share * height);
      });
    }
  }

  counter({ counter, height }, top) {
    const { run } = this, floor = top + height - 2, unit = (height - 6) / Math.max(counter.peak, 2);
    let at = Math.max(counter.first, firstAbove(run.time, counter.first, counter.last, this.from) - 1);
    this.box("grid", GUTTER, floor, this.width, 1);
    const bar = (value, left, width) => {
      if (value <= 0) return;
      const over = value > run.counterLimit, tall = value * unit;
      this.box(over ? "stuck" : "counter", left, floor - tall, width, tall);
      this.box(over ? "error" : "cross-arrow", left, floor - tall, width, 1);
      if (width > 16) this.text("ink", String(value), left + 3, floor - 6 - (tall > 12 ? 0 : tall));
    };
    while (at < counter.last && run.time[at] < this.to) {
      // Changes within one pixel are drawn there as their highest value; the last of them is the one that stays.
      const next = firstAbove(run.time, at + 1, counter.last, run.time[at] + Math.floor(1 / this.scale));
      const [left, right] = this.edges(run.time[at], next < counter.last ? run.time[next] : run.horizon);
      const highest = run.count.subarray(at, next).reduce((one, other) => Math.max(one, other));
      if (this.scale < 1 && run.time[at] >= this.from) bar(highest, left, 1);
      bar(run.count[next - 1], left, Math.max(right - left, 0));
      at = next;
    }
  }

  /** Where an instruction is drawn, vertically. One on a folded core is taken to its twin. NaN if it is not shown. */
  middleOf(instruction) {
    const middles = this.rows.laneMiddles, own = middles[this.run.laneNumbers[instruction]];
    return (Number.isNaN(own) ? middles[this.run.laneNumbers[this.run.twinOf(instruction)]] : own) + this.shift;
  }

  /** Returns false if there are too many to read. */
  arrows() {
    const { run } = this, chosen = [];
    if (this.scale < ARROWS_FROM) return !run.waiter.length;
    for (let arrow = 0; arrow < run.waiter.length && chosen.length <= MOST_ARROWS; arrow++) {
      const waiter = run.waiter[arrow], sender = run.sender[arrow];
      if (run.end[waiter] < this.from || run.end[sender] > this.to + 1) continue;
      const y = this.rows.laneMiddles[run.laneNumbers[waiter]] + this.shift, inView = (y) => y > 0 && y < this.height;
      if (Number.isNaN(y) || this.state.filter.dimmed[run.step[waiter]]) continue;
      if (inView(y) || (inView(this.middleOf(sender)) && Math.abs(y) < 2 * this.height)) chosen.push(waiter);
    }
    if (chosen.length > MOST_ARROWS) return false;
    this.pen.globalAlpha = clamp(this.scale / 24, 0.3, 0.7);
    for (const waiter of chosen) this.arrow(waiter);
    this.pen.globalAlpha = 1;
    return true;
  }

  arrow(waiter, colour, thickness = 1) {
    const { run, pen } = this, sender = run.releasers[waiter], inset = Math.min(6, this.scale / 2);
    const toX = this.x(run.passed(waiter)) + inset, toMiddle = this.middleOf(waiter), senderMiddle = this.middleOf(sender);
    // From a lane that is not shown, only the arrow's head is drawn.
    const hidden = Number.isNaN(senderMiddle), way = hidden || senderMiddle <= toMiddle ? 1 : -1;
    const toY = toMiddle - way * (ROW_HEIGHTS.lane / 2 - 3), fromX = hidden ? toX : this.x(run.end[sender]) - inset;
    const fromY = hidden ? toY - 9 : senderMiddle + way * 6, bend = way * clamp(Math.abs(toY - fromY) / 2, 8, 40);
    const head = clamp(this.scale / 4, 2, 3);
    colour ??= run.laneOf(sender).core === run.laneOf(waiter).core ? "arrow" : "cross-arrow";
    Object.assign(pen, { strokeStyle: this.theme(colour), lineWidth: thickness });
    pen.beginPath();
    pen.moveTo(fromX, fromY);
    pen.bezierCurveTo(fromX, fromY + bend, toX, toY - bend, toX, toY);
    pen.stroke();
    this.disc(colour, fromX, fromY, hidden ? 0 : head - 1);
    pen.beginPath();
    for (const [dx, dy] of [[0, 3], [-head, -2], [head, -2]]) pen.lineTo(toX + dx, toY + way * dy);
    pen.fill();
  }

  /** Rings the finding's sites, joins those that nothing orders, and picks out the chosen instruction. */
  emphasis() {
    const { run, pen, state } = this, reach = ROW_HEIGHTS.lane / 2 - 1.5;
    const ring = (instruction, colour) => {
      const [left, right] = this.edges(run.start[instruction], run.end[instruction]);
      if (right >= left) this.outline(colour, left - 0.5, this.middleOf(instruction) - reach, right - left, 2 * reach, 2);
    };
    const sites = state.markers.map((marker) => marker.instruction).filter((instruction) => instruction !== null);
    if (UNORDERED_KINDS.includes(state.finding?.kind) && sites.length > 1) {
      Object.assign(pen, { strokeStyle: this.theme("error"), lineWidth: 1.5 });
      pen.setLineDash([5, 4]);
      pen.beginPath();
      const [upper, lower] = sites.slice(0, 2).sort((one, other) => this.middleOf(one) - this.middleOf(other));
      pen.moveTo(this.x(run.moment(upper)), this.middleOf(upper) + reach + ROW_HEIGHTS.marker / 2);
      pen.lineTo(this.x(run.moment(lower)), this.middleOf(lower) - reach);
      pen.stroke();
      pen.setLineDash([]);
    }
    for (const instruction of sites) ring(instruction, "error");
    if (state.chosen === null) return;
    if (!sites.includes(state.chosen)) ring(state.chosen, "accent");
    run.waiter.forEach((waiter, arrow) => {
      const touches = waiter === state.chosen || run.sender[arrow] === state.chosen;
      if (touches && !Number.isNaN(this.middleOf(waiter))) this.arrow(waiter, "accent", 2);
    });
  }

  /** A site's number and label, on a row of their own so that they hide nothing. */
  marker({ marker, height }, y) {
    const { run } = this, middle = y + height / 2;
    const x = clamp(this.x(run.moment(marker.instruction)), GUTTER + 10, this.width - 10);
    const outside = run.end[marker.instruction] < this.from ? "← " : run.start[marker.instruction] > this.to ? "→ " : "";
    const room = Math.max(x - GUTTER, this.width - x) - 18;
    const label = this.shortened(outside + marker.label, room, 600), width = this.measure(label, 600) + 6;
    const fitsRight = x + 10 + width < this.width, left = fitsRight || x - GUTTER < this.width - x ? x + 10 : x - 10 - width;
    if (label) this.box("paper", left, middle - 7, width, 14);
    this.text("error", label, left + 3, middle, 600);
    this.disc("error", x, middle, 8.5);
    this.text("on-strong", marker.number, x - this.measure(marker.number, 600) / 2, middle, 600);
  }

  label(colour, text, row, y) {
    this.text(colour, this.shortened(text, GUTTER - 30), 26, y + row.height / 2);
  }

  laneLabel(row, y) {
    this.label("ink", row.lane.pipe, row, y);
  }

  counterLabel(row, y) {
    const colour = row.counter.peak > this.run.counterLimit ? "error" : "cross-arrow";
    this.label(colour, row.counter.name, row, y);
  }

  seatLabel(row, y) {
    if (row.labelled) this.label("faint", this.run.physical[row.physical], row, y);
  }

  unstartedLabel(row, y) {
    this.label("error", "no core", row, y);
  }
}
