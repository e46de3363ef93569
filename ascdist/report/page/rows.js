// Which rows the timeline has, top to bottom, under the filter, the folding and the chosen finding.

const AXIS_HEIGHT = 22;
const ROW_HEIGHTS = { chip: 24, core: 24, lane: 22, marker: 22, counter: 26, unstarted: 20, gap: 6 };
const CHIP_HEIGHT = 230;

/** Words that name cores or pipes choose lanes; any other word picks out instructions. */
class Filter {
  constructor(run, text) {
    const pipeNames = new Set(["S", "V", "M", "MTE1", "MTE2", "MTE3", "FIX", "AIC_MTE2", "AIC_FIX"]);
    const words = text.toLowerCase().split(/[\s,]+/).filter(Boolean);
    const isCore = (word) => /^ai([cv*][\d.*]*)?$/.test(word), isPipe = (word) => pipeNames.has(word.toUpperCase());
    // `aiv3` means both AIVs of block 3, and `aiv` every AIV.
    const pattern = (word) => word.replaceAll(".", "\\.").replace(/\*+/g, ".*") + (/\d$/.test(word) ? "(\\..)?$" : "");
    this.cores = words.filter(isCore).map((word) => new RegExp(`^${pattern(word)}`));
    this.pipes = words.filter(isPipe).map((word) => word.toUpperCase());
    const others = words.filter((word) => !isCore(word) && !isPipe(word));
    this.dimmed = run.steps.map((step) => {
      const about = [step.title, step.detail, ...step.frames.map((frame) => run.place(frame))].join(" ").toLowerCase();
      return !others.every((word) => about.includes(word));
    });
  }

  hasCore(core) {
    return !this.cores.length || this.cores.some((pattern) => pattern.test(core.name));
  }

  hasLane(lane) {
    return !this.pipes.length || this.pipes.includes(lane.pipe);
  }
}

class Rows {
  constructor(run, state) {
    this.list = [];
    this.height = 0;
    /** For each lane, where its middle is; NaN if it is not shown. */
    this.laneMiddles = new Float64Array(run.lanes.length).fill(NaN);
    this.shownCores = 0;
    if (run.cores.length) this.addChip(run, state);
    const markers = state.markers.filter((marker) => marker.instruction !== null);
    const named = new Set(markers.map((marker) => run.laneOf(marker.instruction).core));
    const wanted = (core) => state.filter.hasCore(core) && core.lanes.some((lane) => state.filter.hasLane(lane));
    const folded = new Map();
    const shown = run.cores.filter(wanted).filter((core) => {
      const standIn = folded.get(core.leader);
      if (!standIn) folded.set(core.leader, []);
      else if (state.fold && !state.unfolded.has(core.leader) && !named.has(core)) return !standIn.push(core);
      return true;
    });
    for (const core of shown) {
      this.addCore(run, state, core, folded.get(core.leader) ?? [], markers);
      folded.delete(core.leader);
    }
    this.bottoms = this.list.map((row) => row.top + row.height);
  }

  add(type, fields, height = ROW_HEIGHTS[type]) {
    this.list.push({ type, top: this.height, height, ...fields });
    this.height += height;
  }

  addChip(run, state) {
    this.add("chip", { open: state.chipOpen });
    if (!state.chipOpen) return;
    const used = run.seats.map((cores, physical) => ({ cores, physical })).filter(({ cores }) => cores.length);
    const height = clamp(Math.floor(CHIP_HEIGHT / used.length), 2, 18);
    const labelEvery = [1, 6, 12].find((rows) => rows * height >= 13);
    this.add("gap");
    used.forEach((seat, rank) => this.add("seat", { ...seat, labelled: rank % labelEvery === 0 }, height));
    for (const blocks of run.unstarted) this.add("unstarted", blocks);
    this.add("gap");
  }

  addCore(run, state, core, hidden, markers) {
    const open = !state.collapsed.has(core);
    this.shownCores++;
    this.add("core", { core, hidden, open });
    if (!open) return;
    for (const lane of core.lanes.filter((lane) => state.filter.hasLane(lane))) {
      this.laneMiddles[run.laneNumbers[lane.first]] = this.height + ROW_HEIGHTS.lane / 2;
      this.add("lane", { lane });
      for (const marker of markers) if (run.laneOf(marker.instruction) === lane) this.add("marker", { marker });
    }
    if (state.counters) for (const counter of core.counters) this.add("counter", { counter, core });
  }

  between(top, bottom) {
    const count = this.list.length;
    return this.list.slice(firstAbove(this.bottoms, 0, count, top), firstAbove(this.bottoms, 0, count, bottom) + 1);
  }

  at(y) {
    return this.between(y, y)[0];
  }
}
