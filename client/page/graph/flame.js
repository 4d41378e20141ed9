// The flame graph: a canvas that covers only the rows in view, with its pointer and its keys.

import { byId, element, find, prepareCanvas, setText, themeColour } from "../dom.js";
import { describeBranch } from "../words.js";
import { layOut, zoomOf } from "./layout.js";
import { Painter, ROW_HEIGHT } from "./paint.js";

/** @import {Change} from "../address.js" */
/** @import {Branch} from "../data/branch.js" */
/** @import {View} from "../view.js" */
/** @import {Box} from "./layout.js" */

/** Rows are laid out this far below those in view, which is how far one can scroll at once. */
const ROWS_AHEAD = 100;
/** After a zoom, this many of its callers are in view. */
const CALLERS_IN_VIEW = 4;

export class Flame {
  /**
   * @param {View} view
   * @param {Change} change
   */
  constructor(view, change) {
    this.view = view;
    this.change = change;
    this.scroller = byId("graph");
    this.canvas = find("flame", HTMLCanvasElement);
    /** @type {Box[]} */
    this.boxes = [];
    /** @type {Branch | null} */
    this.cursor = null;
    /** @type {MouseEvent | null} */
    this.pointer = null;
    this.scroller.addEventListener("keydown", (event) => this.pressKey(event));
    for (const type of ["scroll", "focus", "blur"]) {
      this.scroller.addEventListener(type, () => this.draw());
    }
    this.canvas.addEventListener("click", (event) => this.choose(this.boxAt(event), true));
    this.canvas.addEventListener("mousemove", (event) => this.hover(event));
    this.canvas.addEventListener("mouseleave", () => this.hover(null));
  }

  /** @param {View} view */
  show(view) {
    const hasMoved = !this.cursor || view.trail !== this.view.trail;
    this.view = view;
    if (hasMoved) {
      this.cursor = view.trail[view.trail.length - 1];
      this.scrollTo((view.trail.length - 1 - CALLERS_IN_VIEW) * ROW_HEIGHT);
    }
    this.draw();
  }

  /**
   * The graph is first made tall enough.
   * @param {number} top
   */
  scrollTo(top) {
    this.arrange(top);
    this.scroller.scrollTop = top;
  }

  /** @param {number} top */
  arrange(top) {
    const { clientWidth, clientHeight } = this.scroller;
    const { trail } = this.view;
    const lastRow = Math.max((top + clientHeight) / ROW_HEIGHT, trail.length) + ROWS_AHEAD;
    this.boxes = layOut(trail, clientWidth, lastRow);
    const rows = (this.boxes.at(-1)?.row ?? 0) + 1;
    byId("graph-extent").style.height = `${Math.max(rows * ROW_HEIGHT, clientHeight)}px`;
    this.canvas.style.height = `${clientHeight}px`;
  }

  draw() {
    this.arrange(this.scroller.scrollTop);
    const { clientWidth: width, clientHeight: height, scrollTop: top } = this.scroller;
    const context = prepareCanvas(this.canvas, width, height);
    const painter = new Painter(context, this.view);
    const inView = this.boxes.filter(
      ({ row }) => (row + 1) * ROW_HEIGHT > top && row * ROW_HEIGHT < top + height,
    );
    context.translate(0, -top);
    painter.paint(inView, this.cursorBox());
    if (this.boxes.length === 0) {
      context.fillStyle = themeColour("faint");
      context.textAlign = "center";
      context.fillText("No samples here.", width / 2, height / 2);
    }
    this.showTooltip();
  }

  /** There is one only while the keyboard is in use here. */
  cursorBox() {
    return this.scroller.matches(":focus-visible")
      ? (this.boxes.find((box) => box.branch === this.cursor) ??
          this.boxes[this.view.trail.length - 1])
      : undefined;
  }

  /** @param {MouseEvent} event */
  boxAt({ clientX, clientY }) {
    const { left, top } = this.canvas.getBoundingClientRect();
    const x = clientX - left;
    const row = Math.floor((clientY - top + this.scroller.scrollTop) / ROW_HEIGHT);
    // A box that is narrower than the pointer's step still has its pixel.
    return this.boxes.findLast(
      (box) => box.row === row && x >= Math.floor(box.x) && x < box.x + box.width,
    );
  }

  /**
   * @param {Box | undefined} box
   * @param {boolean} zooms
   */
  choose(box, zooms) {
    if (box) {
      const { entity, hottestLine } = box.branch;
      if (hottestLine) {
        // An editor that shows the page listens for this.
        const detail = { file: hottestLine.file, line: hottestLine.line };
        dispatchEvent(new CustomEvent("kperf-source", { detail }));
      }
      this.change({
        function: entity?.files.size ? entity.id : "",
        ...(this.view.state.tab !== "functions" && { tab: "functions", sort: "" }),
        ...(zooms && { zoom: zoomOf(box) }),
      });
    }
  }

  /** @param {MouseEvent | null} event */
  hover(event) {
    this.pointer = event;
    this.showTooltip();
  }

  showTooltip() {
    const { pointer } = this;
    const tooltip = byId("tooltip");
    const box = pointer ? this.boxAt(pointer) : this.cursorBox();
    this.canvas.style.cursor = box ? "pointer" : "";
    tooltip.hidden = !box;
    if (!box) {
      return;
    }
    const lines = describeBranch(this.view, box.branch);
    tooltip.replaceChildren(...lines.map((line) => element("div", "", line)));
    setText("spoken", pointer ? "" : lines.join(", "));
    const { left, top } = this.canvas.getBoundingClientRect();
    const x = pointer?.clientX ?? left + box.x;
    const y = pointer?.clientY ?? top + (box.row + 0.5) * ROW_HEIGHT - this.scroller.scrollTop;
    /** @type {(wanted: number, room: number) => string} */
    const within = (wanted, room) => `${Math.max(Math.min(wanted, room - 8), 0)}px`;
    tooltip.style.left = within(x + 14, innerWidth - tooltip.offsetWidth);
    tooltip.style.top = within(y + 18, innerHeight - tooltip.offsetHeight);
  }

  /**
   * Where KEY leads from FROM: FROM itself at an edge, and null if it is no arrow.
   * @param {Box} from
   * @param {string} key
   */
  neighbour(from, key) {
    const beside = this.boxes[this.boxes.indexOf(from) + (key === "ArrowLeft" ? -1 : 1)];
    switch (key) {
      case "ArrowLeft":
      case "ArrowRight":
        return beside?.row === from.row ? beside : from;
      case "ArrowUp":
        return from.parent ?? from;
      case "ArrowDown":
        return this.boxes.find((box) => box.parent === from) ?? from;
      default:
        return null;
    }
  }

  /** @param {KeyboardEvent} event */
  pressKey(event) {
    const from = this.boxes.find((box) => box.branch === this.cursor) ?? this.cursorBox();
    if (!from || event.altKey || event.ctrlKey || event.metaKey) {
      return;
    }
    const to = this.neighbour(from, event.key);
    if (to) {
      const { scrollTop, clientHeight } = this.scroller;
      const top = to.row * ROW_HEIGHT;
      this.cursor = to.branch;
      this.pointer = null;
      this.scrollTo(Math.min(Math.max(scrollTop, top + ROW_HEIGHT - clientHeight), top));
      this.draw();
    } else if (event.key === "Enter" || event.key === " ") {
      this.choose(from, event.key === "Enter");
    } else {
      return;
    }
    event.preventDefault();
  }
}
