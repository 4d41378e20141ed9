// The table of functions; and the callers, callees and lines of the one that is selected.

import { Marks } from "../data/search.js";
import { button, element } from "../dom.js";
import { formatWeight } from "../format.js";
import { descending } from "../tools.js";
import { describeAmount, describeScope, describeSplit } from "../words.js";
import { amountColumns, numberColumn, prominence, shareColumn } from "./columns.js";
import { placeOf, remark, section } from "./details.js";

/** @import {Entity, Frame} from "../data/profile.js" */
/** @import {Row} from "../data/tally.js" */
/** @import {View} from "../view.js" */
/** @import {Panel} from "./panels.js" */
/** @import {Column} from "./table.js" */

/** @type {(column: Column<Row<Entity>>) => Column<Row<Entity>>} */
const minor = (column) => ({ ...column, isMinor: true });

/**
 * A function that only its file has matched says which.
 * @param {View} view
 * @returns {Column<Row<Entity>>[]}
 */
function nameColumns({ search, profile }) {
  /** @type {(row: Row<Entity>) => string} */
  const nameOf = ({ key: { name, shortName, files } }) => {
    const file =
      search && !search.test(name) && [...files].find((each) => each && search.test(each));
    return file ? `${shortName} in ${file.replace(/.*\//, "")}` : shortName;
  };
  const module = minor({ title: "Module", text: ({ key }) => key.module, style: "module faint" });
  return [
    { title: "Function", text: nameOf, style: "name" },
    ...(profile.isComparison ? [] : [module]),
  ];
}

/**
 * @param {View} view
 * @returns {Column<Row<Entity>>[]}
 */
function figureColumns(view) {
  const {
    measure,
    profile,
    tally: { whole },
  } = view;
  const format = (/** @type {number} */ value) => formatWeight(measure, value);
  /** @type {Column<Row<Entity>>[]} */
  const self = amountColumns(view, "Self", (row) => row.self, whole);
  /** @type {Column<Row<Entity>>[]} */
  const total = amountColumns(view, "Total", (row) => row.total, whole);
  if (profile.isComparison) {
    return [
      shareColumn("Size", (row) => prominence(view, row.self), Math.max(whole.weight, whole.other)),
      ...self,
      minor(numberColumn("Self before", (row) => row.self.other, format)),
      minor(numberColumn("Self after", (row) => row.self.weight, format)),
      total[0],
      minor(total[1]),
    ];
  }
  return whole.other === 0 || measure.isOfStalls
    ? [...self, ...total]
    : [
        ...self,
        ...total,
        minor(numberColumn("On-CPU", (row) => row.total.weight - row.total.other, format)),
        minor(numberColumn("Off-CPU", (row) => row.total.other, format)),
      ];
}

/**
 * The keys of the state that select ENTITY, and zoom into its largest call.
 * @param {View} view
 * @param {Entity} entity
 */
export function revealing({ root, profile }, entity) {
  return { function: entity.id, zoom: root.wayTo(new Marks(profile.tree, [entity])).join(".") };
}

/**
 * @param {View} view
 * @param {Row<Entity>} own
 */
function lineSection(view, own) {
  const { sources } = view.profile;
  const rows = descending(view.tally.lines(own.key), (row) => prominence(view, row.total));
  const files = [...new Set(rows.map(({ key }) => key.file))];
  const used = files.flatMap((file) => sources.get(file) ?? []);
  /** @type {Column<Row<Frame>>[]} */
  const columns = [
    ...amountColumns(view, "Total", (/** @type {Row<Frame>} */ row) => row.total, own.total),
    amountColumns(view, "Self", (/** @type {Row<Frame>} */ row) => row.self, own.total)[
      view.profile.isComparison ? 0 : 1
    ],
    {
      title: "Line",
      text: ({ key }) => placeOf(key).replace(/.*\//, ""),
      style: used.length > 0 ? "" : "rest",
    },
  ];
  if (used.length > 0) {
    columns.push({
      title: "Source",
      text: ({ key }) => sources.get(key.file)?.lines.get(key.line) ?? "",
      style: "wraps code",
    });
  }
  const [shown] = section("Lines", { rows, columns });
  shown?.append(
    ...files.map((file) => {
      const source = sources.get(file);
      const origin =
        source && source.found !== file && !file.endsWith(`/${source.found}`)
          ? `, with the text of ${source.found}`
          : "";
      return remark(
        file + origin + (source?.isDoubtful ? ", which may have changed since it ran" : ""),
      );
    }),
  );
  return shown ?? remark("Its samples have no source lines.");
}

/** @type {Panel<Row<Entity>>} */
export const FUNCTIONS_PANEL = {
  title: () => "Functions",
  scope: describeScope,
  inputs: ({ functions, marks }) => [functions, marks],
  isSelected: ({ selected }, row) => row.key === selected,

  listing(view, change) {
    const { functions, marks, profile } = view;
    const found = functions.filter(({ key }) => !marks || marks.entities.has(key));
    const byTotal = descending(found, (row) => prominence(view, row.total));
    return {
      rows: descending(byTotal, (row) => prominence(view, row.self)),
      order: profile.isComparison ? "Size" : "Self %",
      columns: [...figureColumns(view), ...nameColumns(view)],
      choose: ({ key }) => change({ function: key.id }),
    };
  },

  details(view, change) {
    const { selected, functions, tally } = view;
    if (!selected) {
      return [remark("Select a function for its callers, its callees and its lines.")];
    }
    const own = functions.find(({ key }) => key === selected);
    const head = [
      element("h2", "", selected.name),
      element(
        "p",
        "faint",
        `${selected.module} `,
        button("Zoom to its largest call", () => change(revealing(view, selected))),
      ),
    ];
    if (!own) {
      return [...head, remark("It has no samples in this view.")];
    }
    /** @type {(title: string, which: "callers" | "callees") => HTMLElement[]} */
    const calls = (title, which) =>
      section(title, {
        rows: descending(tally.calls(selected, which), (row) => prominence(view, row.total)),
        columns: [
          ...amountColumns(view, "Total", (/** @type {Row<Entity>} */ row) => row.total, own.total),
          ...nameColumns({ ...view, search: null }),
        ],
        choose: ({ key }) => change({ function: key.id }),
        hasButtons: true,
      });
    const split = describeSplit(view, own.total);
    const figures =
      `Total ${describeAmount(view, own.total, tally.whole)}, ` +
      `self ${describeAmount(view, own.self, tally.whole)}` +
      (split && `; ${split}`);
    return [
      ...head,
      element("p", "", figures),
      lineSection(view, own),
      ...calls("Callers", "callers"),
      ...calls("Callees", "callees"),
    ];
  },
};
