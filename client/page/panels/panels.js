// The lower part of the page: its tabs, their table, and the details beside it. A table is made
// again only when its rows change, so that it keeps its place and the reader's selection.

import { button, byId, setText } from "../dom.js";
import { printable } from "../format.js";
import { remembering } from "../tools.js";
import { EVENTS_PANEL } from "./events.js";
import { FUNCTIONS_PANEL } from "./functions.js";
import { STALLS_PANEL } from "./stalls.js";
import { Table } from "./table.js";

/** @import {Change} from "../address.js" */
/** @import {View} from "../view.js" */
/** @import {Listing} from "./table.js" */
/**
 * @template Row
 * @typedef {object} Panel
 * @property {(view: View) => string} title
 * @property {(view: View) => string} scope says what its figures are of
 * @property {(view: View) => unknown[]} inputs all that its listing depends on
 * @property {(view: View, change: Change) => Listing<Row>} listing
 * @property {(view: View, row: Row) => boolean} isSelected
 * @property {(view: View, change: Change) => HTMLElement[]} details
 */

/** @type {Panel<string>} */
const NOTES_PANEL = {
  title: ({ profile }) => `Notes (${profile.data.notes.length})`,
  scope: () => "",
  inputs: () => [],
  listing: ({ profile }) => ({
    rows: profile.data.notes,
    columns: [{ title: "Note", text: printable, style: "wraps" }],
  }),
  isSelected: () => false,
  details: () => [],
};

/** @type {Record<string, Panel<any>>} */
const PANELS = {
  functions: FUNCTIONS_PANEL,
  stalls: STALLS_PANEL,
  events: EVENTS_PANEL,
  notes: NOTES_PANEL,
};

/**
 * The keyboard's focus goes to what NEXT selects, if it was in what is replaced.
 * @param {HTMLElement} pane
 * @param {HTMLElement[]} children
 * @param {string} next
 */
function refill(pane, children, next) {
  const hadFocus = pane.contains(document.activeElement);
  pane.replaceChildren(...children);
  pane.scrollTop = 0;
  if (hadFocus) {
    /** @type {HTMLElement} */ (pane.querySelector(next) ?? pane).focus({ preventScroll: true });
  }
}

export class Panels {
  /**
   * @param {View} view
   * @param {Change} change
   * @param {string[]} tabs
   */
  constructor(view, change, tabs) {
    this.view = view;
    this.tabs = tabs;
    for (const tab of tabs) {
      const show = () => this.view.state.tab === tab || change({ tab, sort: "" });
      byId("tabs").append(Object.assign(button("", show), { id: `show-${tab}` }));
    }
    this.table = remembering(
      /** @type {(tab: string, key: string, ...inputs: unknown[]) => Table<unknown>} */ (
        (tab, key) => {
          const table = new Table(PANELS[tab].listing(this.view, change), {
            key,
            choose: (sort) => change({ sort }),
          });
          refill(byId("table"), [table.element], "[aria-sort] button");
          return table;
        }
      ),
    );
    this.showDetails = remembering(
      /** @type {(tab: string, ...inputs: unknown[]) => void} */ (
        (tab) => {
          const parts = PANELS[tab].details(this.view, change);
          byId("details").hidden = parts.length === 0;
          byId("details").classList.toggle("hint", parts.length === 1);
          refill(byId("details"), parts, "[aria-current=true]");
        }
      ),
    );
  }

  /** @param {View} view */
  show(view) {
    const { tab, sort, frames } = view.state;
    const panel = PANELS[tab];
    this.view = view;
    for (const name of this.tabs) {
      setText(`show-${name}`, PANELS[name].title(view));
      byId(`show-${name}`).setAttribute("aria-pressed", String(name === tab));
    }
    setText("scope", panel.scope(view));
    this.table(tab, sort, ...panel.inputs(view)).mark((row) => panel.isSelected(view, row));
    this.showDetails(
      tab,
      frames,
      view.selected,
      view.stall,
      view.interval,
      view.root,
      ...panel.inputs(view),
    );
  }
}
