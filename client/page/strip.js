// The time strip: weight over time, with the stalls marked. Dragging over it selects a range.

const STRIP_COLUMN = 3;
const STRIP_AXIS_HEIGHT = 15;
const STRIP_MARK_HEIGHT = 4;
const STRIP_TICK_SPACING = 110;
const SHORTEST_DRAG = 3;

class Strip {
  // ON_RANGE is called when `range` has become {from, to}, or null.
  constructor(model, onRange) {
    this.model = model;
    this.canvas = byId("strip");
    this.first = model.recording.first;
    this.span = Math.max(model.recording.last - this.first + 1000, 1);
    this.range = null;
    this.dragStart = null;
    this.canvas.addEventListener("pointerdown", (event) => {
      this.dragStart = event.offsetX;
      this.canvas.setPointerCapture(event.pointerId);
    });
    this.canvas.addEventListener("pointermove", (event) => this.drag(event));
    this.canvas.addEventListener("pointerup", (event) => {
      this.drag(event);
      this.dragStart = null;
      onRange();
    });
  }

  get width() {
    return this.canvas.clientWidth;
  }

  timeAt(x) {
    return this.first + this.span * Math.min(Math.max(x / this.width, 0), 1);
  }

  xOf(time) {
    return ((time - this.first) / this.span) * this.width;
  }

  drag({ offsetX }) {
    if (this.dragStart === null) {
      return;
    }
    const [left, right] = [Math.min(this.dragStart, offsetX), Math.max(this.dragStart, offsetX)];
    const isClick = right - left < SHORTEST_DRAG;
    this.range = isClick ? null : { from: this.timeAt(left), to: this.timeAt(right) };
    this.draw();
  }

  // A column spans several samples at least, or a steady load would look like a comb.
  countColumns(filter) {
    const { is_time: isTime, unit = 0 } = filter.measure;
    const most = Math.min(this.width / STRIP_COLUMN, isTime ? this.span / (5 * unit) : Infinity);
    return Math.max(Math.floor(most), 20);
  }

  // A wait is spread over the columns that it covers, as a change of level at each end.
  show(filter) {
    const count = this.countColumns(filter);
    const step = this.span / count;
    const place = (time) => Math.min(Math.max((time - this.first) / step, 0), count - 1e-9);
    const on = new Float64Array(count);
    const off = new Float64Array(count);
    const rise = new Float64Array(count + 1);
    const addEdge = (position, sign) => {
      off[Math.floor(position)] += sign * step * (1 - (position % 1));
      rise[Math.floor(position) + 1] += sign * step;
    };
    this.model.forEachEntry(this.model.recording, filter, (bucket, end, weight, length) => {
      if (length > 0) {
        addEdge(place(end - length), 1);
        addEdge(place(end), -1);
      } else {
        (bucket.off ? off : on)[Math.floor(place(end))] += weight;
      }
    });
    for (let column = 0, level = 0; column < count; column++) {
      level += rise[column];
      off[column] += level;
    }
    this.columns = { on, off };
    this.stalls = this.model.stalls.filter((stall) => filter.acceptsThread(stall.thread));
    this.draw();
  }

  draw() {
    const floor = this.canvas.clientHeight - STRIP_AXIS_HEIGHT;
    const context = prepareCanvas(this.canvas, this.width, this.canvas.clientHeight);
    context.fillStyle = themeColour("panel");
    context.fillRect(0, 0, this.width, floor);
    this.drawColumns(context, floor);
    context.fillStyle = themeColour("stall");
    for (const { time, duration } of this.stalls) {
      const left = this.xOf(time - duration);
      context.fillRect(left, 0, Math.max(this.xOf(time) - left, 1), STRIP_MARK_HEIGHT - 1);
    }
    this.drawAxis(context, floor);
    if (this.range) {
      this.drawRange(context, floor);
    }
  }

  drawColumns(context, floor) {
    const { on, off } = this.columns;
    const tallest = on.reduce((most, weight, column) => Math.max(most, weight + off[column]), 1);
    const scale = (floor - STRIP_MARK_HEIGHT) / tallest;
    const [onColour, offColour] = ["on-cpu", "off-cpu"].map(themeColour);
    const edge = (column) => Math.round((column * this.width) / on.length);
    on.forEach((weight, column) => {
      const [x, width] = [edge(column), edge(column + 1) - edge(column)];
      context.fillStyle = onColour;
      context.fillRect(x, floor, width, -weight * scale);
      context.fillStyle = offColour;
      context.fillRect(x, floor - weight * scale, width, -off[column] * scale);
    });
  }

  drawAxis(context, floor) {
    const least = (this.span * STRIP_TICK_SPACING) / this.width;
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * [1, 2, 5, 10].find((factor) => factor * power >= least);
    const digits = Math.max(0, 9 - Math.floor(Math.log10(step)));
    context.fillStyle = themeColour("faint");
    context.font = "10px system-ui, sans-serif";
    for (let tick = Math.ceil(this.first / step); this.xOf(tick * step) < this.width - 40; tick++) {
      const x = Math.round(this.xOf(tick * step));
      context.fillRect(x, floor, 1, 5);
      context.fillText(`${((tick * step) / 1e9).toFixed(digits)} s`, x + 4, floor + 9);
    }
  }

  drawRange(context, floor) {
    const [left, right] = [this.xOf(this.range.from), this.xOf(this.range.to)];
    context.globalAlpha = 0.7;
    context.fillStyle = themeColour("paper");
    context.fillRect(0, 0, left, floor);
    context.fillRect(right, 0, this.width - right, floor);
    context.globalAlpha = 1;
    context.strokeStyle = themeColour("accent");
    context.strokeRect(left + 0.5, 0.5, right - left - 1, floor - 1);
  }
}
