// Figures and names as text.

/** @typedef {{isDuration: boolean}} Unit */

const NAME_SHORT_ENOUGH = 60;

/**
 * Control characters, and those that turn the direction of text, are shown by their codes.
 * @param {string} text
 */
export function printable(text) {
  return text.replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, (character) => {
    const code = character.charCodeAt(0).toString(16).padStart(2, "0");
    return (code.length > 2 ? "\\u" : "\\x") + code;
  });
}

/**
 * A long name loses its template arguments.
 * @param {string} name
 */
export function shortened(name) {
  if (name.length <= NAME_SHORT_ENOUGH) {
    return name;
  }
  let depth = 0;
  const short = name.replace(/operator(?:<=>|<<|>>|[<>])|->|./gs, (part) => {
    depth -= Number(part === ">");
    const kept = depth > 0 ? "" : part === "<" ? "<…" : part;
    depth += Number(part === "<");
    return kept;
  });
  return depth === 0 ? short : name;
}

/** @param {number} nanoseconds */
export function formatDuration(nanoseconds) {
  const units = ["ns", "µs", "ms", "s", "min", "h"];
  const ratios = [1000, 1000, 1000, 60, 60];
  let value = nanoseconds;
  let unit = 0;
  for (; value >= 999.5 && unit < ratios.length; unit++) {
    value /= ratios[unit];
  }
  const rounded = value < 999.5 ? Number(value.toPrecision(3)) : Math.round(value);
  return rounded > 0 ? `${rounded} ${units[unit]}` : "0";
}

/**
 * Of a stretch of time, which from a minute on is in its two largest units: "2h 5m".
 * @param {number} nanoseconds
 */
export function formatLength(nanoseconds) {
  const sizes = [86400e9, 3600e9, 60e9, 1e9];
  const unit = sizes.findIndex((size) => nanoseconds >= size);
  if (unit < 0 || unit === sizes.length - 1) {
    return formatDuration(nanoseconds);
  }
  const [large, small] = sizes.slice(unit);
  const rounded = nanoseconds + small / 2;
  const rest = Math.floor((rounded % large) / small);
  const text = `${Math.floor(rounded / large)}${"dhms"[unit]}`;
  return rest > 0 ? `${text} ${rest}${"dhms"[unit + 1]}` : text;
}

/** @param {number} count */
export function formatCount(count) {
  return Math.round(count).toLocaleString("en");
}

/**
 * @param {number} count
 * @param {string} one
 * @param {string} [many]
 */
export function counted(count, one, many = `${one}s`) {
  return `${formatCount(count)} ${count === 1 ? one : many}`;
}

/**
 * @param {Unit} unit
 * @param {number} weight
 */
export function formatWeight(unit, weight) {
  return unit.isDuration ? formatDuration(weight) : formatCount(weight);
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function formatShare(part, whole) {
  return `${(whole > 0 ? (100 * part) / whole : 0).toFixed(1)}%`;
}

/**
 * @param {Unit} unit
 * @param {number} part
 * @param {number} whole
 */
export function formatPart(unit, part, whole) {
  return `${formatWeight(unit, part)} (${formatShare(part, whole)})`;
}

/** @param {number} change */
function signOf(change) {
  return ["−", "", "+"][Math.sign(change) + 1];
}

/**
 * @param {Unit} unit
 * @param {number} change
 */
export function formatChange(unit, change) {
  return signOf(change) + formatWeight(unit, Math.abs(change));
}

/**
 * @param {number} before
 * @param {number} after
 */
export function formatGrowth(before, after) {
  if (before === 0 && after > 0) {
    return "new";
  }
  return signOf(after - before) + formatShare(Math.abs(after - before), before);
}

/**
 * @param {Unit} unit
 * @param {number} before
 * @param {number} after
 */
export function formatComparison(unit, before, after) {
  return (
    `${formatWeight(unit, before)} → ${formatWeight(unit, after)} ` +
    `(${formatChange(unit, after - before)}, ${formatGrowth(before, after)})`
  );
}
