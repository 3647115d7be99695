// Draws probes or allele sites, however many there are.

// Calls are drawn last, so that they cover the rest.
const LAYERS = ["neutral", "loss", "gain"];
// Up to this many points are drawn as shapes, and more are counted into pixels.
const MAX_SHAPES = 4000;

function pointsIn(points, view) {
  const [first, last] = [pointAt(points, view.left), pointAt(points, view.right)];
  const part = (array) => array.subarray(first, last);
  return { x: part(points.x), y: part(points.y), state: part(points.state), first };
}

function drawPoints(panel, points) {
  const { x, y, state } = points;
  if (x.length > MAX_SHAPES) return drawCrowd(panel, points);
  const radius = clamp(2 * (x.length / panel.chart.width) ** -0.2, 1.4, 3.5);
  for (const name of LAYERS) {
    for (let at = 0; at < x.length; at++) {
      if (STATES[state[at]] === name && !isNaN(y[at])) panel.dot(COLORS.lone[name], x[at], y[at], radius);
    }
  }
}

// Counts the points into pixels, each as a square of four, and shades the pixels by their counts.
function drawCrowd(panel, { x, y, state }) {
  const { chart } = panel;
  const [width, height] = [chart.width + 2, panel.height + 2];
  const counts = STATES.map(() => new Uint32Array(width * height));
  const beyondAxis = new Map();
  for (let at = 0; at < x.length; at++) {
    const column = Math.round(chart.across(x[at]) - MARGIN.left);
    if (y[at] >= panel.low && y[at] <= panel.high) {
      const layer = counts[state[at]];
      const cell = Math.round(panel.down(y[at]) - panel.top) * width + column;
      layer[cell]++, layer[cell + 1]++, layer[cell + width]++, layer[cell + width + 1]++;
    } else if (!isNaN(y[at])) beyondAxis.set(Math.sign(y[at]) * (column + 1), at);
  }
  const image = new ImageData(width, height);
  const channels = (color) => [1, 3, 5].map((at) => parseInt(color.slice(at, at + 2), 16));
  for (const name of LAYERS) {
    const layer = counts[STATES.indexOf(name)];
    const [lone, crowded] = [channels(COLORS.lone[name]), channels(COLORS.crowded[name])];
    const most = layer.reduce((a, b) => Math.max(a, b), 12);
    layer.forEach((count, cell) => {
      if (!count) return;
      const depth = Math.sqrt((count - 1) / most);
      for (let at = 0; at < 3; at++) image.data[4 * cell + at] = lone[at] + depth * (crowded[at] - lone[at]);
      image.data[4 * cell + 3] = 255;
    });
  }
  const sheet = element("canvas", { width, height });
  sheet.getContext("2d").putImageData(image, 0, 0);
  chart.pen.drawImage(sheet, MARGIN.left - 1, panel.top - 1);
  for (const at of beyondAxis.values()) panel.dot(COLORS.lone[STATES[state[at]]], x[at], y[at]);
}

// The place and the value of the point under the pointer, if there is one.
function describePoint(panel, points, meaning, pixel, top) {
  const { chart } = panel;
  const [first, last] = [pointAt(points, chart.xAt(pixel - 6)), pointAt(points, chart.xAt(pixel + 6))];
  let [nearest, distance] = [null, 6];
  for (let at = first; at < last; at++) {
    const down = panel.down(clamp(points.y[at], panel.low, panel.high));
    const away = Math.hypot(chart.across(points.x[at]) - pixel, down - top);
    if (away < distance) [nearest, distance] = [at, away];
  }
  if (nearest === null) return "";
  const { name, offset } = chromosomeAt(points.x[nearest]);
  return `${name}:${whole(points.x[nearest] - offset + 1)}\n${meaning} ${points.y[nearest].toFixed(2)}`;
}
