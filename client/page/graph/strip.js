// The time strip: weight over time, with stalls and gaps marked. Dragging over it selects a range.

import { rangeState } from "../address.js";
import { find, prepareCanvas, themeColour } from "../dom.js";
import { remembering } from "../tools.js";
import { OFF_CPU } from "./colours.js";
import { levelsOf } from "./levels.js";

/** @import {Change} from "../address.js" */
/** @import {Range} from "../data/filter.js" */
/** @import {Interval} from "../data/profile.js" */
/** @import {View} from "../view.js" */

const COLUMN_WIDTH = 3;
const AXIS_HEIGHT = 15;
const MARK_HEIGHT = 5;
const TICK_SPACING = 110;
const GAP_LABEL_MARGIN = 3;
const GAP_LABEL = "no data";
const SMALL_FONT = "10px system-ui, sans-serif";
const SHORTEST_DRAG = 3;
/** The keys move a range by this part of the recording. */
const KEY_STEPS = 20;
const NO_RANGE = { from: "", to: "" };

export class Strip {
  /**
   * @param {View} view
   * @param {Change} change
   */
  constructor(view, change) {
    const {
      entries,
      data: { recording },
    } = view.profile;
    this.view = view;
    this.change = change;
    this.canvas = find("strip", HTMLCanvasElement);
    this.canvas.hidden = view.profile.isComparison || recording.last <= recording.first;
    this.first = recording.first;
    this.span = Math.max(recording.last - this.first + 1000, 1);
    /** @type {[number, number] | null} */
    this.drag = null;
    this.levels = remembering(
      /** @type {(hasBucket: View["hasBucket"], hasThread: View["hasThread"], most: number) =>
        ReturnType<levelsOf>} */
      (
        (hasBucket, hasThread, most) =>
          levelsOf(
            entries.filter(({ bucket }) => hasBucket(bucket) && hasThread(bucket.thread)),
            this.first,
            this.span,
            most,
          )
      ),
    );
    this.canvas.addEventListener("pointerdown", (event) => {
      this.drag = event.button === 0 ? [event.offsetX, event.offsetX] : null;
      this.canvas.setPointerCapture(event.pointerId);
    });
    this.canvas.addEventListener("pointermove", (event) => this.dragTo(event.offsetX));
    this.canvas.addEventListener("pointerup", (event) => this.drop(event.offsetX));
    this.canvas.addEventListener("keydown", (event) => this.pressKey(event));
  }

  get width() {
    return this.canvas.clientWidth;
  }

  /** @param {number} time */
  xOf(time) {
    return ((time - this.first) / this.span) * this.width;
  }

  /** @returns {Range | null} */
  get range() {
    if (!this.drag) {
      return this.view.range;
    }
    const [from, to] = [Math.min(...this.drag), Math.max(...this.drag)].map(
      (x) => this.first + this.span * Math.min(Math.max(x / this.width, 0), 1),
    );
    return Math.abs(this.drag[1] - this.drag[0]) < SHORTEST_DRAG ? null : { from, to };
  }

  /** @param {number} x */
  dragTo(x) {
    if (this.drag) {
      this.drag[1] = x;
      this.draw();
    }
  }

  /** @param {number} x */
  drop(x) {
    if (this.drag) {
      this.dragTo(x);
      const { range } = this;
      this.drag = null;
      this.change(range ? rangeState(range.from, range.to) : NO_RANGE);
    }
  }

  /** @param {KeyboardEvent} event */
  pressKey(event) {
    const direction = Number(event.key === "ArrowRight") - Number(event.key === "ArrowLeft");
    const { first, span, range } = this;
    const step = span / KEY_STEPS;
    if (event.key === "Delete" || event.key === "Backspace") {
      this.change(NO_RANGE);
    } else if (direction !== 0 && !event.altKey) {
      const grown = range ? range.to - range.from + (event.shiftKey ? direction * step : 0) : step;
      const length = Math.min(grown > step / 2 ? grown : (grown + step) / 2, span);
      const moved = range ? range.from + (event.shiftKey ? 0 : direction * step) : first;
      const from = Math.max(Math.min(moved, first + span - length), first);
      this.change(rangeState(from, from + length), "range");
    }
  }

  /** @param {View} view */
  show(view) {
    this.view = view;
    this.draw();
  }

  draw() {
    if (this.width === 0) {
      return;
    }
    const { profile, hasThread, stall, interval } = this.view;
    const floor = this.canvas.clientHeight - AXIS_HEIGHT;
    const context = prepareCanvas(this.canvas, this.width, this.canvas.clientHeight);
    context.fillStyle = themeColour("panel");
    context.fillRect(0, 0, this.width, floor);
    this.drawColumns(context, floor);
    this.drawGaps(context, floor);
    context.fillStyle = themeColour("stall");
    for (const each of profile.stalls) {
      if (!each.wait.idleReason && hasThread(each.thread)) {
        this.mark(context, each, MARK_HEIGHT - 1);
      }
    }
    this.drawAxis(context, floor);
    this.drawRange(context, floor);
    const selected = stall ?? interval;
    if (selected) {
      context.fillStyle = themeColour("accent");
      this.mark(context, selected, MARK_HEIGHT);
      context.globalAlpha = 0.35;
      this.mark(context, selected, floor);
    }
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Interval} interval
   * @param {number} height
   */
  mark(context, { end, duration }, height) {
    const left = this.xOf(end - duration);
    context.fillRect(left, 0, Math.max(this.xOf(end) - left, 2), height);
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {number} floor
   */
  drawColumns(context, floor) {
    const { hasBucket, hasThread } = this.view;
    const { on, off } = this.levels(hasBucket, hasThread, this.width / COLUMN_WIDTH);
    const tallest = on.reduce((top, weight, column) => Math.max(top, weight + off[column]), 1);
    const scale = (floor - MARK_HEIGHT) / tallest;
    const onColour = themeColour("on-cpu");
    const edge = (/** @type {number} */ column) => Math.round((column * this.width) / on.length);
    on.forEach((weight, column) => {
      const [x, width] = [edge(column), edge(column + 1) - edge(column)];
      context.fillStyle = onColour;
      context.fillRect(x, floor, width, -weight * scale);
      context.fillStyle = OFF_CPU;
      context.fillRect(x, floor - weight * scale, width, -off[column] * scale);
    });
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {number} floor
   */
  drawGaps(context, floor) {
    context.font = SMALL_FONT;
    const labelWidth = context.measureText(GAP_LABEL).width;
    for (const { from, to } of this.view.profile.clock.gaps) {
      const left = Math.round(this.xOf(from));
      const width = Math.max(Math.round(this.xOf(to)) - left, 2);
      context.fillStyle = themeColour("no-data");
      context.fillRect(left, 0, width, floor);
      if (width >= labelWidth + 2 * GAP_LABEL_MARGIN) {
        context.fillStyle = themeColour("ink");
        context.fillText(GAP_LABEL, left + (width - labelWidth) / 2, floor / 2 + 3);
      }
    }
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {number} floor
   */
  drawAxis(context, floor) {
    const ticks = this.view.profile.clock.ticks((this.span * TICK_SPACING) / this.width);
    context.fillStyle = themeColour("faint");
    context.font = SMALL_FONT;
    for (const { time, label } of ticks) {
      const x = Math.round(this.xOf(time));
      if (x + 4 + context.measureText(label).width < this.width) {
        context.fillRect(x, floor, 1, 5);
        context.fillText(label, x + 4, floor + 9);
      }
    }
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {number} floor
   */
  drawRange(context, floor) {
    const { range } = this;
    if (!range) {
      return;
    }
    const [left, right] = [this.xOf(range.from), this.xOf(range.to)];
    context.globalAlpha = 0.7;
    context.fillStyle = themeColour("paper");
    context.fillRect(0, 0, left, floor);
    context.fillRect(right, 0, this.width - right, floor);
    context.globalAlpha = 1;
    context.strokeStyle = themeColour("accent");
    context.strokeRect(left + 0.5, 0.5, right - left - 1, floor - 1);
  }
}
