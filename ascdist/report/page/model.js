// The run, as page_data.py packs it. An instruction is a place in the columns `step`, `start`, `end` and `state`.

const DONE = 0, STUCK = 1, UNREACHED = 2;

/** The first place in [first, last) at which an ascending column exceeds a value. */
function firstAbove(column, first, last, value) {
  while (first < last) {
    const middle = (first + last) >>> 1;
    if (column[middle] > value) last = middle;
    else first = middle + 1;
  }
  return first;
}

const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

class Run {
  static async unpack(data) {
    const bytes = Uint8Array.from(atob(data.block), (character) => character.charCodeAt(0));
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
    const values = new Int32Array(await new Response(stream).arrayBuffer());
    for (let place = 1; place < values.length; place++) values[place] += values[place - 1];
    let taken = 0;
    const columns = data.columns.map(([name, length]) => [name, values.subarray(taken, (taken += length))]);
    return new Run({ ...data, ...Object.fromEntries(columns) });
  }

  constructor(data) {
    Object.assign(this, data);
    this.severalLaunches = Object.keys(this.launches).length > 1;
    this.lanes = [];
    this.laneNumbers = new Int32Array(this.step.length);
    this.seats = this.physical.map(() => []);
    this.extent = Math.max(this.horizon, 1);
    for (const step of this.steps) {
      // Ever shorter labels for a narrow box, whose colour already tells a set from a wait.
      const [verb, ...object] = step.title.split(",")[0].split(" ");
      step.names = [step.title, step.title.split(",")[0], object.join(" "), verb, verb.replace(/^data_|_data$/, "")].filter(Boolean);
    }
    for (const core of this.cores) {
      core.leader = this.cores[core.leader];
      this.seats[core.physical].push(core);
      core.lanes.forEach((lane, rank) => {
        this.laneNumbers.fill(this.lanes.length, lane.first, lane.last);
        this.lanes.push(Object.assign(lane, { core, rank }));
        this.extent = Math.max(this.extent, this.end[lane.last - 1] + Math.sign(lane.omitted));
      });
    }
    this.releasers = new Int32Array(this.step.length).fill(-1);
    this.waiter.forEach((waiter, arrow) => (this.releasers[waiter] = this.sender[arrow]));
  }

  laneOf(instruction) {
    return this.lanes[this.laneNumbers[instruction]];
  }

  stepOf(instruction) {
    return this.steps[this.step[instruction]];
  }

  /** Where a marker attaches: the middle of an instruction's last step, or of the first in which nothing moves. */
  moment(instruction) {
    return this.state[instruction] === STUCK ? this.lastStep + 0.5 : this.end[instruction] - 0.5;
  }

  /** When an instruction stops being blocked. Work never is. */
  passed(instruction) {
    if (this.state[instruction] === STUCK) return this.end[instruction];
    return this.stepOf(instruction).category === "work" ? this.start[instruction] : this.end[instruction] - 1;
  }

  /** The same instruction on the core that stands for this one's, or -1 if it ran at another time there. */
  twinOf(instruction) {
    const lane = this.laneOf(instruction);
    const other = lane.core.leader.lanes[lane.rank];
    const twin = other.first + instruction - lane.first;
    return twin < other.last && this.end[twin] === this.end[instruction] ? twin : -1;
  }

  place([file, line]) {
    return `${this.files[file].path.split("/").pop()}:${line}`;
  }

  launchTitle(launch) {
    return `${this.launches[launch].title}, stream ${this.streams[this.launches[launch].stream]}`;
  }

  /** The lines of an instruction's tooltip. */
  describe(instruction) {
    const step = this.stepOf(instruction), lane = this.laneOf(instruction);
    const start = this.start[instruction], end = this.end[instruction], releaser = this.releasers[instruction];
    const blocked = step.category === "work" || end - start < 2 ? "" : `, blocked for ${counted(end - start - 1, "step")}`;
    const when = [`step ${end - 1}${blocked}`, `from step ${start}, never done`, "never reached"][this.state[instruction]];
    const lines = [step.title, `${lane.core.name} ${lane.pipe}, ${when}`, step.detail];
    if (releaser >= 0) {
      const from = this.laneOf(releaser), frame = this.stepOf(releaser).frames[0];
      lines.push(`released by ${from.core.name} ${from.pipe}${frame ? ` at ${this.place(frame)}` : ""}`);
    }
    return [...lines, step.frames.map((frame) => this.place(frame)).join(", called from ")].filter(Boolean);
  }
}
