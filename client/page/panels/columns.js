// The columns of figures that several tables have.

import {
  formatChange,
  formatDuration,
  formatGrowth,
  formatShare,
  formatWeight,
} from "../format.js";

/** @import {Amount} from "../data/tally.js" */
/** @import {View} from "../view.js" */
/** @import {Column} from "./table.js" */

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number} value
 * @param {(value: number) => string} [format]
 * @returns {Column<Row>}
 */
export function numberColumn(title, value, format = formatDuration) {
  return { title, value, text: (row) => (Number.isNaN(value(row)) ? "" : format(value(row))) };
}

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number} value
 * @param {number} whole
 * @returns {Column<Row>}
 */
export function shareColumn(title, value, whole) {
  return {
    title,
    value,
    text: (row) => formatShare(value(row), whole),
    bar: (row) => value(row) / whole,
  };
}

/**
 * A share of WHOLE and the weight; or in a comparison, the change and what that is of the weight.
 * @template Row
 * @param {View} view
 * @param {string} title
 * @param {(row: Row) => Amount} amountOf
 * @param {Amount} whole
 * @returns {Column<Row>[]}
 */
export function amountColumns({ profile, measure }, title, amountOf, whole) {
  const weight = (/** @type {Row} */ row) => amountOf(row).weight;
  const before = (/** @type {Row} */ row) => amountOf(row).other;
  if (!profile.isComparison) {
    return [
      shareColumn(`${title} %`, weight, whole.weight),
      numberColumn(title, weight, (value) => formatWeight(measure, value)),
    ];
  }
  return [
    numberColumn(
      `${title} change`,
      (row) => weight(row) - before(row),
      (value) => formatChange(measure, value),
    ),
    {
      title: `${title} ±%`,
      value: (row) => weight(row) / before(row) - 1 || 0,
      text: (row) => formatGrowth(before(row), weight(row)),
    },
  ];
}

/**
 * What puts an amount first: its weight, or in a comparison the size of its change.
 * @param {View} view
 * @param {Amount} amount
 */
export function prominence({ profile }, { weight, other }) {
  return profile.isComparison ? Math.abs(weight - other) : weight;
}
