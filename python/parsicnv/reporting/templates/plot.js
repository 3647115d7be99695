// Draws probes, segments and probabilities on a canvas.

const { plain: PLAIN, dark: DARK, lone: LONE, crowded: CROWDED } = CONSTANTS.colors;
const [MUTED, RULE, SHADE, MARK] = ["#5c636e", "#b4b9c0", "#f3f4f6", "#e69f00"];
const AXES = CONSTANTS.axes;
const LAYERS = ["neutral", "loss", "gain"];
const MARGIN = { left: 52, right: 10, top: 8, bottom: 38 };
const MAX_SHAPES = 4000;
const ODDS_HEIGHT = 64;

const shortName = (name) => name.replace(/^chr(?=\w{1,5}$)/i, "");

function contextOf(canvas, width = canvas.clientWidth, height = canvas.clientHeight) {
  Object.assign(canvas, { width: Math.max(width, 1) * devicePixelRatio, height: height * devicePixelRatio });
  const pen = canvas.getContext("2d", { willReadFrequently: true });
  pen.scale(devicePixelRatio, devicePixelRatio);
  return Object.assign(pen, { font: "12px system-ui, sans-serif", textBaseline: "middle" });
}

function roundTicks(low, high, count) {
  const power = 10 ** Math.floor(Math.log10((high - low) / count));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((size) => (high - low) / size <= count);
  const first = Math.ceil(low / step);
  return Array.from(
    { length: Math.floor(high / step) - first + 1 },
    (_, at) => +((first + at) * step).toPrecision(12),
  );
}

// A sample's calls as a strip, for the table of samples.
function drawOverview(canvas, summary) {
  const [width, height] = [400, 16];
  const pen = contextOf(canvas, width, height);
  const fill = (color, left, right, top, size) => {
    pen.fillStyle = color;
    pen.fillRect(
      (left / summary.length) * width,
      top,
      Math.max(((right - left) / summary.length) * width, 0.8),
      size,
    );
  };
  summary.chromosomes.forEach(({ offset, length }, at) =>
    fill(at % 2 ? "#e6e8eb" : SHADE, offset, offset + length, 0, height),
  );
  for (const { state, left, right } of summary.calls) {
    // Thousands of tiny calls would pass for one large one.
    pen.globalAlpha = right - left < summary.length / width ? clamp(100 / summary.calls.length, 0.02, 1) : 1;
    fill(PLAIN[state], left, right, state === "gain" ? 0 : height / 2, height / 2);
  }
}

class Plot {
  // `onSelect(from, to)` hears of a drag, and of a click with both the same.
  constructor(canvas, onSelect) {
    this.canvas = canvas;
    let pressed = null;
    canvas.onpointerdown = (event) => {
      pressed = event.offsetX;
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => {
      if (pressed !== null) this.highlight({ left: this.xAt(pressed), right: this.xAt(event.offsetX) });
      else if (this.sample) canvas.title = this.describe(event.offsetX, event.offsetY);
    };
    canvas.onpointercancel = () => (pressed = null);
    canvas.onpointerup = (event) => {
      if (pressed === null) return;
      const ends = [pressed, Math.abs(event.offsetX - pressed) < 4 ? pressed : event.offsetX];
      pressed = null;
      onSelect(this.xAt(Math.min(...ends)), this.xAt(Math.max(...ends)));
    };
  }

  // `view` has a `left` and a `right`, and a `chromosome` unless it is the genome.
  draw(sample, view) {
    const pen = contextOf(this.canvas);
    const hasOdds = view.chromosome && sample.percents;
    const floor = this.canvas.clientHeight - MARGIN.bottom;
    Object.assign(this, {
      sample,
      view,
      pen,
      floor,
      first: probeAt(sample, view.left),
      last: probeAt(sample, view.right),
    });
    this.width = Math.max(this.canvas.clientWidth - MARGIN.left - MARGIN.right, 1);
    this.height = floor - MARGIN.top - (hasOdds ? ODDS_HEIGHT + 12 : 0);
    this.segments = sample.segments.filter(({ left, right }) => left < view.right && right > view.left);
    [this.low, this.high] = this.range();
    if (view.chromosome) this.drawPositions();
    else this.drawChromosomes();
    this.drawLevels();
    if (this.last - this.first > MAX_SHAPES) this.drawCrowd();
    else this.drawProbes();
    this.drawSegments();
    if (hasOdds) this.drawOdds();
    this.drawn = pen.getImageData(0, 0, this.canvas.width, this.canvas.height);
  }

  highlight(span) {
    this.pen.putImageData(this.drawn, 0, 0);
    if (!span) return;
    const [left, right] = [span.left, span.right]
      .map((x) => this.across(clamp(x, this.view.left, this.view.right)))
      .sort((a, b) => a - b);
    const box = [left - 3, MARGIN.top, right - left + 6, this.floor - MARGIN.top];
    Object.assign(this.pen, { fillStyle: `${MARK}12`, strokeStyle: `${MARK}aa` });
    this.pen.fillRect(...box);
    this.pen.strokeRect(...box);
  }

  across(x) {
    return MARGIN.left + ((x - this.view.left) / (this.view.right - this.view.left)) * this.width;
  }

  down(level) {
    return MARGIN.top + ((this.high - level) / (this.high - this.low)) * this.height;
  }

  xAt(pixel) {
    return (
      this.view.left + clamp((pixel - MARGIN.left) / this.width, 0, 1) * (this.view.right - this.view.left)
    );
  }

  // Holds every segment and nearly every probe. What lies beyond is a triangle at the edge.
  range() {
    const stride = Math.floor((this.last - this.first) / AXES.most_values) + 1;
    const ordered = this.sample.level
      .subarray(this.first, this.last)
      .filter((level, at) => at % stride === 0 && !isNaN(level))
      .sort();
    const skipped = Math.floor(ordered.length * AXES.tail);
    let low = Math.min(ordered[skipped] ?? 0, -AXES.least_reach);
    let high = Math.max(ordered.at(-1 - skipped) ?? 0, AXES.least_reach);
    for (const { log2 } of this.segments) [low, high] = [Math.min(low, log2), Math.max(high, log2)];
    [low, high] = [Math.max(low, AXES.lowest), Math.min(high, AXES.highest)];
    return [low - AXES.margin * (high - low), high + AXES.margin * (high - low)];
  }

  box(color, ...place) {
    this.pen.fillStyle = color;
    this.pen.fillRect(...place);
  }

  text(text, x, y, textAlign = "center") {
    Object.assign(this.pen, { fillStyle: MUTED, textAlign }).fillText(text, x, y);
  }

  dot(color, x, level, radius) {
    const { pen } = this;
    const [left, top] = [this.across(x), this.down(clamp(level, this.low, this.high))];
    const inward = level > this.high ? 1 : level < this.low ? -1 : 0;
    pen.fillStyle = color;
    pen.beginPath();
    if (inward)
      [
        [0, 0],
        [-3, 5],
        [3, 5],
      ].forEach(([dx, dy]) => pen.lineTo(left + dx, top + inward * dy));
    else pen.arc(left, top, radius, 0, 2 * Math.PI);
    pen.fill();
  }

  drawChromosomes() {
    const reached = [0, 0];
    const wide = this.sample.chromosomes.filter(({ length }) => length > this.sample.length * AXES.narrowest_chromosome);
    wide.forEach(({ name, offset, length }, at) => {
      const [left, right] = [this.across(offset), this.across(offset + length)];
      if (at % 2) this.box(SHADE, left, MARGIN.top, right - left, this.height);
      const short = shortName(name);
      const [middle, half] = [(left + right) / 2, this.pen.measureText(short).width / 2 + 1];
      const line = reached.findIndex((end) => middle - half > end);
      if (line < 0) return;
      this.text(short, middle, this.floor + 12 + 14 * line);
      reached[line] = middle + half;
    });
    if (!wide.length)
      this.text(
        `${whole(this.sample.chromosomes.length)} sequences`,
        this.across(this.sample.length / 2),
        this.floor + 14,
      );
  }

  drawPositions() {
    const { chromosome, left, right } = this.view;
    const [unit, size] = AXES.units.find(([, , leastSpan]) => right - left > leastSpan);
    for (const position of roundTicks(
      left - chromosome.offset,
      right - chromosome.offset,
      Math.max(this.width / 85, 2),
    )) {
      const x = this.across(chromosome.offset + position);
      this.box(RULE, Math.round(x), this.floor, 1, 4);
      this.text((position / size).toLocaleString("en"), x, this.floor + 13);
    }
    this.text(
      `position on chromosome ${shortName(chromosome.name)} (${unit})`,
      MARGIN.left + this.width / 2,
      this.floor + 30,
    );
  }

  drawLevels() {
    for (const level of roundTicks(this.low, this.high, 7))
      this.text(level, MARGIN.left - 6, this.down(level), "right");
    this.box(RULE, MARGIN.left, Math.round(this.down(0)), this.width, 1);
    this.box(RULE, MARGIN.left - 1, MARGIN.top, 1, this.floor - MARGIN.top);
    this.box(RULE, MARGIN.left, this.floor, this.width, 1);
    this.pen.save();
    this.pen.rotate(-Math.PI / 2);
    this.text("log₂ ratio", -MARGIN.top - this.height / 2, 9);
    this.pen.restore();
  }

  drawProbes() {
    const { x, level, state } = this.sample;
    const radius = clamp(2 * ((this.last - this.first) / this.width) ** -0.2, 1.4, 3.5);
    for (const name of LAYERS) {
      for (let at = this.first; at < this.last; at++) {
        if (STATES[state[at]] === name && !isNaN(level[at])) this.dot(LONE[name], x[at], level[at], radius);
      }
    }
  }

  // Counts the probes into pixels, each as a square of four, and shades those by their counts.
  drawCrowd() {
    const { x, level, state } = this.sample;
    const [width, height] = [this.width + 2, this.height + 2];
    const counts = STATES.map(() => new Uint32Array(width * height));
    const beyond = new Map();
    for (let at = this.first; at < this.last; at++) {
      const column = Math.round(this.across(x[at]) - MARGIN.left);
      if (level[at] >= this.low && level[at] <= this.high) {
        const [layer, cell] = [
          counts[state[at]],
          Math.round(this.down(level[at]) - MARGIN.top) * width + column,
        ];
        layer[cell]++, layer[cell + 1]++, layer[cell + width]++, layer[cell + width + 1]++;
      } else if (!isNaN(level[at])) beyond.set(Math.sign(level[at]) * (column + 1), at);
    }
    const image = new ImageData(width, height);
    const channels = (color) => [1, 3, 5].map((at) => parseInt(color.slice(at, at + 2), 16));
    for (const name of LAYERS) {
      const [layer, lone, crowded] = [
        counts[STATES.indexOf(name)],
        channels(LONE[name]),
        channels(CROWDED[name]),
      ];
      const most = layer.reduce((a, b) => Math.max(a, b), 12);
      layer.forEach((count, cell) => {
        if (!count) return;
        const depth = Math.sqrt((count - 1) / most);
        for (let at = 0; at < 3; at++)
          image.data[4 * cell + at] = lone[at] + depth * (crowded[at] - lone[at]);
        image.data[4 * cell + 3] = 255;
      });
    }
    const sheet = element("canvas", { width, height });
    sheet.getContext("2d").putImageData(image, 0, 0);
    this.pen.drawImage(sheet, MARGIN.left - 1, MARGIN.top - 1);
    for (const at of beyond.values()) this.dot(LONE[STATES[state[at]]], x[at], level[at]);
  }

  // A call too short for a line is a dot; of several on one pixel, one is drawn.
  drawSegments() {
    const radius = clamp(6 * this.segments.length ** -0.16, 1, 3);
    const dotted = new Set();
    for (const { left, right, log2, state } of this.segments) {
      const [from, to] = [Math.max(left, this.view.left), Math.min(right, this.view.right)];
      const [start, end, y] = [this.across(from), this.across(to), this.down(log2)];
      const [thickness, pixel] = [state === "neutral" ? 1.5 : 3, Math.round(start) * 4096 + Math.round(y)];
      if (end - start > 3 && log2 > this.low && log2 < this.high)
        this.box(DARK[state], start, y - thickness / 2, end - start, thickness);
      else if (state !== "neutral" && !dotted.has(pixel)) {
        dotted.add(pixel);
        this.dot(DARK[state], (from + to) / 2, log2, radius);
      }
    }
  }

  drawOdds() {
    const [half, middle] = [ODDS_HEIGHT / 2, this.floor - ODDS_HEIGHT / 2 - 3];
    for (const [name, sign] of [
      ["gain", -1],
      ["loss", 1],
    ]) {
      const highest = new Uint8Array(this.width + 1);
      for (let at = this.first; at < this.last; at++) {
        const column = Math.round(this.across(this.sample.x[at]) - MARGIN.left);
        highest[column] = Math.max(highest[column], this.sample.percents[name][at]);
      }
      highest.forEach((percent, column) =>
        this.box(PLAIN[name], MARGIN.left + column - 1, middle, 2, (sign * half * percent) / 100),
      );
      this.text(`p ${name}`, MARGIN.left - 6, middle + (sign * half) / 2, "right");
    }
    this.box(RULE, MARGIN.left, middle, this.width, 1);
    this.box(RULE, MARGIN.left, MARGIN.top + this.height, this.width, 1);
    this.pen.clearRect(MARGIN.left - 1, MARGIN.top + this.height + 1, 1, 8);
  }

  // The probe under the pointer, if any.
  describe(pixel, top) {
    const { x, level, state } = this.sample;
    let [best, distance] = [null, 6];
    for (
      let at = probeAt(this.sample, this.xAt(pixel - 6)), end = probeAt(this.sample, this.xAt(pixel + 6));
      at < end;
      at++
    ) {
      const away = Math.hypot(
        this.across(x[at]) - pixel,
        this.down(clamp(level[at], this.low, this.high)) - top,
      );
      if (away < distance) [best, distance] = [at, away];
    }
    if (best === null) return "";
    const { name, offset } = chromosomeAt(this.sample, x[best]);
    return `${name}:${whole(x[best] - offset + 1)}\nlog₂ ratio ${level[best].toFixed(2)}, ${STATES[state[best]]}`;
  }
}
