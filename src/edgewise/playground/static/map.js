// Points and lines on a canvas. Thousands of them glide between frames, which is too much for SVG.

import { BLANK, INK } from "./colours.js";
import { $, fill } from "./dom.js";

const [MARGIN, REACH, GLIDE_MS, MOST_ZOOM] = [16, 12, 160, 40];
const still = matchMedia("(prefers-reduced-motion: reduce)");

export class PointMap {
  /** `describe(k)` is the text over point k, and `pick(k)` is told of a click on it. */
  constructor(canvas, { describe, pick }) {
    Object.assign(this, { canvas, x: [], y: [], colours: [], lines: [], marked: [] });
    this.#home();
    new ResizeObserver(() => this.#redraw()).observe(canvas);
    let dragged = 0;
    canvas.onpointerdown = () => (dragged = 0);
    canvas.onpointerleave = () => ($("tip").hidden = true);
    canvas.ondblclick = () => this.#home();
    canvas.onpointermove = (event) => {
      if (event.buttons === 1) {
        dragged += Math.abs(event.movementX) + Math.abs(event.movementY);
        this.#view(this.zoom, this.left + event.movementX, this.top + event.movementY);
      }
      const k = event.buttons ? -1 : this.#nearest(event);
      canvas.style.cursor = k < 0 ? "" : "pointer";
      showTip(k < 0 ? null : describe(k), event);
    };
    canvas.onclick = (event) => {
      const k = this.#nearest(event);
      if (k >= 0 && dragged < 5) pick(k);
    };
    canvas.onwheel = (event) => {
      const zoom = Math.min(Math.max(this.zoom * Math.exp(-event.deltaY / 400), 1), MOST_ZOOM);
      if (zoom === this.zoom) return; // the page scrolls instead
      event.preventDefault();
      const about = (pointer, shift) => pointer - ((pointer - shift) * zoom) / this.zoom;
      this.#view(zoom, about(event.offsetX, this.left), about(event.offsetY, this.top));
    };
  }

  /** Moves the points there. With `stretch`, they fill the canvas even if that distorts them. */
  place({ x, y }, { glide = false, stretch = true } = {}) {
    const [across, down] = [x, y].map((values) => Math.max(...values.map(Math.abs), 0.01));
    const moving = glide && x.length === this.x.length && !still.matches;
    this.aspect = stretch ? null : across / down;
    this.goal = { x: x.map((value) => value / across), y: y.map((value) => value / down) };
    this.start = moving ? { x: this.x, y: this.y, time: performance.now() } : null;
    if (!moving) Object.assign(this, this.goal);
    if (!glide) this.#home();
    this.#redraw();
  }

  /** Sets any of `colours`, `marked` (points) and `lines` (groups of `pairs` with a `colour`). */
  style(values) {
    Object.assign(this, values);
    this.#redraw();
  }

  #home() {
    this.#view(1, 0, 0);
  }

  #view(zoom, left, top) {
    const within = (shift, size) => Math.min(Math.max(shift, size * (1 - zoom)), 0);
    this.style({ zoom, left: within(left, this.canvas.clientWidth), top: within(top, this.canvas.clientHeight) });
  }

  #redraw() {
    this.frame ||= requestAnimationFrame(() => {
      this.frame = 0;
      this.#glide();
      this.#draw();
    });
  }

  #glide() {
    if (!this.start) return;
    const share = Math.min((performance.now() - this.start.time) / GLIDE_MS, 1);
    for (const axis of "xy") this[axis] = this.start[axis].map((from, k) => from + share * (this.goal[axis][k] - from));
    if (share < 1) this.#redraw();
    else this.start = null;
  }

  #pixels() {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    let [across, down] = [width / 2 - MARGIN, height / 2 - MARGIN];
    if (this.aspect) [across, down] = [Math.min(across, down * this.aspect), Math.min(down, across / this.aspect)];
    return [
      this.x.map((value) => (width / 2 + value * across) * this.zoom + this.left),
      this.y.map((value) => (height / 2 + value * down) * this.zoom + this.top),
    ];
  }

  #nearest({ offsetX, offsetY }) {
    const [x, y] = this.#pixels();
    const distances = x.map((_, k) => Math.hypot(x[k] - offsetX, y[k] - offsetY));
    return distances.indexOf(Math.min(...distances, REACH));
  }

  #draw() {
    const { canvas } = this;
    const [pen, [x, y]] = [canvas.getContext("2d"), this.#pixels()];
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    pen.scale(devicePixelRatio, devicePixelRatio);

    const crowd = this.lines.reduce((total, { pairs }) => total + pairs.length, 1) / this.zoom;
    for (const { pairs, colour, strength } of this.lines) {
      const alpha = strength * Math.min(Math.max(14 / Math.sqrt(crowd), 0.08), 0.8);
      Object.assign(pen, { strokeStyle: colour, globalAlpha: alpha, lineWidth: crowd > 800 ? 0.5 : 1 });
      for (const [a, b] of pairs) {
        pen.beginPath();
        pen.moveTo(x[a], y[a]);
        pen.lineTo(x[b], y[b]);
        pen.stroke();
      }
    }

    const radius = Math.min(Math.max((this.aspect ? 40 : 60) / Math.sqrt(x.length), 1.8), 5) * this.zoom ** 0.35;
    const disc = (k, size, colour) => {
      pen.fillStyle = colour;
      pen.beginPath();
      pen.arc(x[k], y[k], size, 0, 2 * Math.PI);
      pen.fill();
    };
    pen.globalAlpha = 0.88;
    for (const blank of [true, false]) {
      x.forEach((_, k) => (this.colours[k] === BLANK) === blank && disc(k, radius, this.colours[k]));
    }
    pen.globalAlpha = 1;
    const { marked } = this;
    if (marked.length === 1) {
      for (const [more, colour] of [[5.5, INK], [3.8, "white"], [2, this.colours[marked[0]]]]) disc(marked[0], radius + more, colour);
    } else if (marked.length) {
      const [[left, right], [top, bottom]] = [x, y].map((axis) => [Math.min, Math.max].map((end) => end(...marked.map((k) => axis[k]))));
      Object.assign(pen, { strokeStyle: INK, lineWidth: 1.3 }).beginPath();
      pen.roundRect(left - 6, top - 6, right - left + 12, bottom - top + 12, 7);
      pen.stroke();
    }
  }
}

function showTip(text, { clientX, clientY }) {
  const tip = fill($("tip"), text);
  tip.hidden = text == null;
  Object.assign(tip.style, { left: `${clientX + 14}px`, top: `${clientY + 14}px` });
}
