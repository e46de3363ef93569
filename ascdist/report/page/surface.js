// A canvas at the screen's own resolution, with the page's colours.

class Surface {
  constructor(canvas) {
    Object.assign(this, { canvas, pen: canvas.getContext("2d") });
  }

  begin() {
    const { canvas, pen } = this, ratio = devicePixelRatio, style = getComputedStyle(canvas), known = {};
    this.width = canvas.clientWidth;
    this.height = canvas.clientHeight;
    const width = Math.round(this.width * ratio), height = Math.round(this.height * ratio);
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    pen.setTransform(ratio, 0, 0, ratio, 0, 0);
    pen.textBaseline = "middle";
    this.theme = (name) => (known[name] ??= style.getPropertyValue(`--${name}`));
    this.box("paper", 0, 0, this.width, this.height);
  }

  box(colour, x, y, width, height) {
    this.pen.fillStyle = this.theme(colour);
    this.pen.fillRect(x, y, width, height);
  }

  outline(colour, x, y, width, height, thickness = 1) {
    Object.assign(this.pen, { strokeStyle: this.theme(colour), lineWidth: thickness });
    this.pen.strokeRect(x, y, width, height);
  }

  measure(text, weight = 400) {
    if (this.weight !== weight || !this.pen.font.includes("11px")) this.pen.font = `${weight} 11px ${this.theme("sans")}`;
    this.weight = weight;
    return this.pen.measureText(text).width;
  }

  /** Returns where the text ends. */
  text(colour, text, x, y, weight = 400) {
    const width = this.measure(text, weight);
    this.pen.fillStyle = this.theme(colour);
    this.pen.fillText(text, x, y + 0.5);
    return x + width;
  }

  /** Writes the first of the texts that fits between two edges, if any does. */
  fitted(colour, texts, left, right, y, weight = 400) {
    const text = right - left > 22 && texts.find((text) => this.measure(text, weight) + 6 <= right - left);
    if (text) this.text(colour, text, left + 3, y, weight);
  }

  shortened(text, room, weight = 400) {
    const width = this.measure(text, weight);
    return width <= room ? text : `${text.slice(0, Math.max(0, (text.length * room) / width - 3))}…`;
  }

  disc(colour, x, y, radius) {
    this.pen.fillStyle = this.theme(colour);
    this.pen.beginPath();
    this.pen.arc(x, y, radius, 0, 2 * Math.PI);
    this.pen.fill();
  }
}
