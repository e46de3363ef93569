// The strip above the timeline: how busy the whole run is, where the findings lie, and which part is in view.

const OVERVIEW_BINS = 400;

class Overview extends Surface {
  constructor(canvas, run) {
    super(canvas);
    this.run = run;
    const bins = Math.min(OVERVIEW_BINS, run.extent), binOf = (time) => Math.floor((time * bins) / run.extent);
    const counts = new Float64Array(bins), steps = new Float64Array(bins);
    for (let time = 0; time < run.extent; time++) steps[binOf(time)]++;
    run.end.forEach((end, instruction) => (counts[binOf(end - 1)] += run.state[instruction] === DONE));
    const rates = counts.map((count, bin) => count / steps[bin]), highest = Math.max(...rates) || 1;
    this.activity = rates.map((rate) => rate / highest);
  }

  x(time) {
    return GUTTER + clamp(time / this.run.extent, 0, 1) * (this.width - GUTTER);
  }

  timeAt(x) {
    return clamp((x - GUTTER) / (this.width - GUTTER), 0, 1) * this.run.extent;
  }

  paint(state) {
    this.begin();
    const { run, height } = this, binWidth = (this.width - GUTTER) / this.activity.length;
    const left = this.x(state.from), width = Math.max(this.x(state.to) - left, 2);
    this.text("faint", "whole run", 12, height / 2);
    this.box("chosen", left, 0, width, height);
    this.activity.forEach((share, bin) => {
      this.box("barrier", GUTTER + bin * binWidth, height, binWidth + 0.5, -share * (height - 8));
    });
    this.outline("accent", left + 0.5, 0.5, width - 1, height - 1);
    for (const { instruction } of state.markers) {
      if (instruction !== null) this.disc("error", this.x(run.moment(instruction)), 6, 3);
    }
  }
}
