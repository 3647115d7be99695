// A canvas with tracks above one another along a part of the genome.

const { colors: COLORS, axes: AXES } = RULES;
const MARGIN = { left: 58, right: 10, top: 8, bottom: 38 };
const TRACK_GAP = 12;

function contextOf(canvas, width, height) {
  canvas.style.height = `${height}px`;
  Object.assign(canvas, { width: Math.max(width, 1) * devicePixelRatio, height: height * devicePixelRatio });
  const pen = canvas.getContext("2d", { willReadFrequently: true });
  pen.scale(devicePixelRatio, devicePixelRatio);
  return Object.assign(pen, { font: "12px system-ui, sans-serif", textBaseline: "middle" });
}

function roundTicks(low, high, count) {
  const power = 10 ** Math.floor(Math.log10((high - low) / count));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((size) => (high - low) / size <= count);
  const first = Math.ceil(low / step);
  const length = Math.floor(high / step) - first + 1;
  return Array.from({ length }, (_, at) => +((first + at) * step).toPrecision(12));
}

// The room of one track, with its y-axis.
class Panel {
  constructor(chart, top, height) {
    Object.assign(this, { chart, top, height });
  }

  // Sets the range of the y-axis, and draws it.
  scale(low, high, label, ticks = roundTicks(low, high, this.height / 32), format = String) {
    Object.assign(this, { low, high });
    const { chart } = this;
    for (const tick of ticks) chart.text(format(tick), MARGIN.left - 6, this.down(tick), "right");
    chart.box(COLORS.rule, MARGIN.left - 1, this.top, 1, this.height);
    chart.pen.save();
    chart.pen.rotate(-Math.PI / 2);
    chart.text(label, -this.top - this.height / 2, 8);
    chart.pen.restore();
  }

  down(value) {
    return this.top + ((this.high - value) / (this.high - this.low)) * this.height;
  }

  rule(value, color = COLORS.rule) {
    if (value < this.low || value > this.high) return;
    this.chart.box(color, MARGIN.left, Math.round(this.down(value)), this.chart.width, 1);
  }

  // A line along a span, at least two pixels long.
  line(color, span, value, thickness) {
    const [start, end] = this.chart.pixelsOf(span);
    const length = Math.max(end - start, 2);
    this.chart.box(color, (start + end - length) / 2, this.down(value) - thickness / 2, length, thickness);
  }

  // A value beyond the axis is a triangle at its edge.
  dot(color, x, value, radius) {
    const { pen } = this.chart;
    const [left, top] = [this.chart.across(x), this.down(clamp(value, this.low, this.high))];
    const inward = value > this.high ? 5 : value < this.low ? -5 : 0;
    pen.fillStyle = color;
    pen.beginPath();
    if (inward) {
      pen.moveTo(left, top);
      pen.lineTo(left - 3, top + inward);
      pen.lineTo(left + 3, top + inward);
    } else pen.arc(left, top, radius, 0, 2 * Math.PI);
    pen.fill();
  }
}

class Chart {
  // `onSelect(from, to)` hears of a drag, and of a click with both the same.
  constructor(canvas, onSelect) {
    this.canvas = canvas;
    let pressed = null;
    canvas.onpointerdown = (event) => {
      pressed = event.offsetX;
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = ({ offsetX, offsetY }) => {
      if (pressed !== null) this.highlight({ left: this.xAt(pressed), right: this.xAt(offsetX) });
      else canvas.title = this.describe(offsetX, offsetY);
    };
    canvas.onpointercancel = () => (pressed = null);
    canvas.onpointerup = (event) => {
      if (pressed === null) return;
      const ends = [pressed, Math.abs(event.offsetX - pressed) < 4 ? pressed : event.offsetX];
      pressed = null;
      onSelect(this.xAt(Math.min(...ends)), this.xAt(Math.max(...ends)));
    };
  }

  // `view` is a span, or the genome. A track has a `height` and a `draw(panel)`, and may have a
  // `describe(panel, pixel, top)` that tells what lies under the pointer.
  draw(view, tracks) {
    let top = MARGIN.top;
    this.tracks = tracks.filter(Boolean).map((track) => {
      const panel = new Panel(this, top, track.height);
      top += track.height + TRACK_GAP;
      return { ...track, panel };
    });
    this.view = view;
    this.floor = top - TRACK_GAP;
    this.width = Math.max(this.canvas.clientWidth - MARGIN.left - MARGIN.right, 1);
    this.pen = contextOf(this.canvas, this.canvas.clientWidth, this.floor + MARGIN.bottom);
    if (view.chromosome) this.drawPositions();
    else this.drawChromosomes();
    this.box(COLORS.rule, MARGIN.left, this.floor, this.width, 1);
    for (const { draw, panel } of this.tracks) draw(panel);
    this.drawn = this.pen.getImageData(0, 0, this.canvas.width, this.canvas.height);
  }

  highlight(span) {
    this.pen.putImageData(this.drawn, 0, 0);
    if (!span) return;
    const [left, right] = this.pixelsOf(span).sort((a, b) => a - b);
    const box = [left - 3, MARGIN.top, right - left + 6, this.floor - MARGIN.top];
    Object.assign(this.pen, { fillStyle: `${COLORS.highlight}12`, strokeStyle: `${COLORS.highlight}aa` });
    this.pen.fillRect(...box);
    this.pen.strokeRect(...box);
  }

  describe(pixel, top) {
    const track = this.tracks?.find(({ panel }) => top >= panel.top && top <= panel.top + panel.height);
    return track?.describe?.(track.panel, pixel, top) ?? "";
  }

  across(x) {
    return MARGIN.left + ((x - this.view.left) / (this.view.right - this.view.left)) * this.width;
  }

  // The pixels of the two ends of a span, as far as it is in view.
  pixelsOf({ left, right }) {
    return [left, right].map((x) => this.across(clamp(x, this.view.left, this.view.right)));
  }

  xAt(pixel) {
    const share = clamp((pixel - MARGIN.left) / this.width, 0, 1);
    return this.view.left + share * (this.view.right - this.view.left);
  }

  box(color, ...place) {
    this.pen.fillStyle = color;
    this.pen.fillRect(...place);
  }

  text(text, x, y, textAlign = "center", fillStyle = COLORS.muted) {
    Object.assign(this.pen, { fillStyle, textAlign }).fillText(text, x, y);
  }

  // Shades every other chromosome, and names those that have room on one of two lines.
  drawChromosomes() {
    const lineEnds = [0, 0];
    const wide = CHROMOSOMES.filter(({ length }) => length > GENOME.right * AXES.narrowest_chromosome);
    wide.forEach((chromosome, at) => {
      const [left, right] = this.pixelsOf(wholeChromosome(chromosome));
      if (at % 2) {
        for (const { panel } of this.tracks)
          this.box(COLORS.shade, left, panel.top, right - left, panel.height);
      }
      const name = shortName(chromosome.name);
      const [middle, halfWidth] = [(left + right) / 2, this.pen.measureText(name).width / 2 + 1];
      const line = lineEnds.findIndex((end) => middle - halfWidth > end);
      if (line < 0) return;
      this.text(name, middle, this.floor + 12 + 14 * line);
      lineEnds[line] = middle + halfWidth;
    });
    if (wide.length) return;
    this.text(`${whole(CHROMOSOMES.length)} sequences`, this.across(GENOME.right / 2), this.floor + 14);
  }

  drawPositions() {
    const { chromosome, left, right } = this.view;
    const [unit, size] = AXES.units.find(([, , leastSpan]) => right - left > leastSpan);
    const { offset } = chromosome;
    for (const position of roundTicks(left - offset, right - offset, Math.max(this.width / 85, 2))) {
      const x = this.across(offset + position);
      this.box(COLORS.rule, Math.round(x), this.floor, 1, 4);
      this.text((position / size).toLocaleString("en"), x, this.floor + 13);
    }
    const label = `position on chromosome ${shortName(chromosome.name)} (${unit})`;
    this.text(label, MARGIN.left + this.width / 2, this.floor + 30);
  }
}
