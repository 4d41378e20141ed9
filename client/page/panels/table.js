// A table whose rows can be sorted, and selected with the pointer or the keys.

import { button, element } from "../dom.js";
import { formatCount } from "../format.js";
import { descending } from "../tools.js";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => string} text
 * @property {(row: Row) => number} [value] it is then a number, by which the table can be sorted
 * @property {(row: Row) => number} [bar] from 0 to 1
 * @property {string} [style] its cells' class
 * @property {boolean} [isMinor] a narrow table does without it
 */
/**
 * @template Row
 * @typedef {object} Listing
 * @property {Column<Row>[]} columns
 * @property {Row[]} rows in their order until a heading is chosen
 * @property {string} [order] the title of the column that they are in descending order of
 * @property {number} [atFirst] how many rows are shown until more are asked for
 * @property {(row: Row) => void} [choose]
 * @property {boolean} [hasButtons] choosing replaces the table, so a click on its text must not
 * @property {(row: Row) => boolean} [isFaint]
 */
/**
 * `key` is a column's title, with a "-" before it for descending order, or "".
 * @typedef {{key: string, choose: (key: string) => void}} Sorting
 */

const ROWS_AT_ONCE = 200;

/** @template Row */
export class Table {
  /**
   * @param {Listing<Row>} listing
   * @param {Sorting} [sorting] without it the order is fixed
   */
  constructor(listing, sorting) {
    const { columns, rows, order } = listing;
    const sorted = columns.find(({ title }) => title === sorting?.key.replace(/^-/, ""));
    const value = sorted?.value;
    const key = value && sorting ? sorting.key : `-${order}`;
    this.listing = listing;
    /** @type {Row[]} */
    this.rows = value
      ? descending(rows, (row) => (key.startsWith("-") ? 1 : -1) * value(row))
      : rows;
    /** @type {Map<HTMLElement, Row>} */
    this.shown = new Map();
    /** @type {(row: Row) => boolean} */
    this.isSelected = () => false;
    this.body = element("tbody", "");
    const headings = columns.map((column) => headingOf(column, key, sorting));
    this.element = element(
      "table",
      "",
      element("thead", "", element("tr", "", ...headings)),
      this.body,
    );
    this.showMore(listing.atFirst);
  }

  /** @returns {HTMLElement[]} */
  showMore(count = ROWS_AT_ONCE) {
    const { size } = this.shown;
    const lines = this.rows.slice(size, size + count).map((row) => this.makeLine(row));
    this.body.append(...lines);
    this.element.deleteTFoot();
    const left = this.rows.length - this.shown.size;
    if (left > 0) {
      const more = button(`Show more of the other ${formatCount(left)}`, () =>
        this.showMore()[0].focus(),
      );
      const cell = this.element.createTFoot().insertRow().insertCell();
      cell.colSpan = this.listing.columns.length;
      cell.append(more);
    }
    this.mark(this.isSelected);
    return lines;
  }

  /**
   * Tab reaches one row, and the arrows the others.
   * @param {(row: Row) => boolean} isSelected
   */
  mark(isSelected) {
    const lines = this.listing.choose ? [...this.shown] : [];
    const [reached] = lines.find(([, row]) => isSelected(row)) ?? lines[0] ?? [];
    this.isSelected = isSelected;
    for (const [line, row] of lines) {
      line.setAttribute("aria-current", String(isSelected(row)));
      line.tabIndex = line === reached ? 0 : -1;
    }
  }

  /** @param {Row} row */
  makeLine(row) {
    const { columns, choose, hasButtons, isFaint } = this.listing;
    const line = element(
      "tr",
      isFaint?.(row) ? "faint" : "",
      ...columns.map((column) => cellOf(column, row)),
    );
    this.shown.set(line, row);
    if (choose && hasButtons) {
      const opener = button("→", () => choose(row));
      line.insertCell().append(Object.assign(opener, { title: "Select it", tabIndex: -1 }));
    } else if (choose) {
      line.addEventListener("click", () => {
        // Selecting a name in order to copy it is no click.
        if (!getSelection()?.containsNode(line, true) || getSelection()?.isCollapsed) {
          choose(row);
        }
      });
    }
    line.addEventListener("keydown", (event) => pressOnLine(event, line, () => choose?.(row)));
    return line;
  }
}

/**
 * @param {KeyboardEvent} event
 * @param {HTMLElement} line
 * @param {() => void} choose
 */
function pressOnLine(event, line, choose) {
  if (event.key === "Enter" || event.key === " ") {
    choose();
  } else if (event.key === "ArrowDown" || event.key === "ArrowUp") {
    const next = event.key === "ArrowDown" ? line.nextElementSibling : line.previousElementSibling;
    /** @type {HTMLElement | null} */ (next)?.focus();
  } else {
    return;
  }
  event.preventDefault();
}

/**
 * @template Row
 * @param {Column<Row>} column
 * @param {string} key
 * @param {Sorting} [sorting]
 */
function headingOf({ title, value, isMinor }, key, sorting) {
  const turn = () => sorting?.choose(key === `-${title}` ? title : `-${title}`);
  const heading = element(
    "th",
    value ? "number" : "",
    value && sorting ? button(title, turn) : title,
  );
  heading.classList.toggle("minor", Boolean(isMinor));
  if (sorting && key.replace(/^-/, "") === title) {
    heading.setAttribute("aria-sort", key === title ? "ascending" : "descending");
  }
  return heading;
}

/**
 * @template Row
 * @param {Column<Row>} column
 * @param {Row} row
 */
function cellOf({ text, value, bar, style, isMinor }, row) {
  const cell = element("td", style ?? (value ? "number" : ""), text(row));
  cell.classList.toggle("minor", Boolean(isMinor));
  if (/name|module/.test(cell.className)) {
    cell.title = text(row);
  }
  if (bar) {
    cell.classList.add("bar");
    cell.style.setProperty("--share", `${100 * (bar(row) || 0)}%`);
  }
  return cell;
}
