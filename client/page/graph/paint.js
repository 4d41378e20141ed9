// Draws boxes on a canvas.

import { themeColour } from "../dom.js";
import { branchLabel } from "../words.js";
import { INK, MATCH, OFF_CPU, PLAIN, UNMATCHED, changeColour, entityColour } from "./colours.js";

/** @import {View} from "../view.js" */
/** @import {Box} from "./layout.js" */

export const ROW_HEIGHT = 18;
const NARROWEST_LABEL = 26;
const NARROWEST_MATCH = 2;
const LABEL_MAX = 400;

export class Painter {
  /**
   * @param {CanvasRenderingContext2D} context
   * @param {View} view
   */
  constructor(context, view) {
    this.context = context;
    this.view = view;
    context.font = "12px system-ui, sans-serif";
  }

  /**
   * @param {Box[]} boxes
   * @param {Box | undefined} cursor the box that has the keyboard's focus
   */
  paint(boxes, cursor) {
    const { marks, selected } = this.view;
    boxes.forEach((box) => this.fill(box));
    for (const box of boxes) {
      const hidden = marks && box.isClosed ? box.branch.sizeTowards(marks) / box.branch.size : 0;
      if (hidden > 0) {
        this.rectangle(MATCH, box, 0, Math.max(hidden * box.width, NARROWEST_MATCH));
      }
      this.label(box);
      if (selected && box.branch.entity === selected) {
        this.outline(box, INK, 1.5);
      }
    }
    if (cursor) {
      this.outline(cursor, themeColour("paper"), 5);
      this.outline(cursor, themeColour("accent"), 3);
    }
  }

  /**
   * @param {string} colour
   * @param {Box} box
   * @param {number} offset
   * @param {number} width
   */
  rectangle(colour, { x, row }, offset, width) {
    this.context.fillStyle = colour;
    this.context.fillRect(x + offset, row * ROW_HEIGHT, width, ROW_HEIGHT - 1);
  }

  /** @param {Box} box */
  fill(box) {
    const { marks, profile, measure } = this.view;
    const { entity, amount } = box.branch;
    const width = box.width > 3 ? box.width - 1 : box.width;
    if (marks && marks.entities.size > 0) {
      this.rectangle(entity && marks.entities.has(entity) ? MATCH : UNMATCHED, box, 0, width);
    } else if (profile.isComparison) {
      this.rectangle(changeColour(amount.other, amount.weight), box, 0, width);
    } else {
      const offWidth =
        entity?.module && !measure.isOfStalls ? (width * amount.other) / amount.weight : 0;
      this.rectangle(entity ? entityColour(entity) : PLAIN, box, 0, width - offWidth);
      this.rectangle(OFF_CPU, box, width - offWidth, offWidth);
    }
  }

  /** @param {Box} box */
  label({ branch, x, row, width }) {
    if (width < NARROWEST_LABEL) {
      return;
    }
    const room = width - 7;
    let text = branchLabel(branch).slice(0, LABEL_MAX);
    const needed = this.context.measureText(text).width;
    if (needed > room) {
      text = `${text.slice(0, Math.max(1, Math.floor((text.length * (room - 10)) / needed)))}…`;
    }
    this.context.fillStyle = INK;
    this.context.fillText(text, x + 4, (row + 0.5) * ROW_HEIGHT, room);
  }

  /**
   * @param {Box} box
   * @param {string} colour
   * @param {number} thickness
   */
  outline({ x, row, width }, colour, thickness) {
    this.context.strokeStyle = colour;
    this.context.lineWidth = thickness;
    this.context.strokeRect(x + 1, row * ROW_HEIGHT + 1, Math.max(width - 3, 1), ROW_HEIGHT - 3);
  }
}
