// The tables under the graph.

const TABLE_ROWS_MAX = 200;

// A column has a title and text(item). With value(item) it is a number that sorts the table, and
// with share(item) it has a bar.
class Table {
  constructor(id, sortedBy, onClick) {
    this.table = byId(id);
    this.sortedBy = sortedBy;
    this.onClick = onClick;
  }

  show(columns, items) {
    const order = columns.find((column) => column.title === this.sortedBy) ?? columns[0];
    const sorted = [...items].sort((left, right) => order.value(right) - order.value(left));
    this.table.replaceChildren();
    this.table.createTHead().insertRow().append(...columns.map((column) =>
      this.makeHeading(column, column === order, () => this.show(columns, items))));
    const body = this.table.createTBody();
    for (const item of sorted.slice(0, TABLE_ROWS_MAX)) {
      const row = body.insertRow();
      row.className = "acts";
      row.append(...columns.map((column) => this.makeCell(column, item)));
      row.addEventListener("click", () => this.onClick(item, row));
    }
    if (sorted.length > TABLE_ROWS_MAX) {
      const cell = element("td", `and ${sorted.length - TABLE_ROWS_MAX} more`, "faint");
      cell.colSpan = columns.length;
      body.insertRow().append(cell);
    }
  }

  makeHeading(column, isSorted, redraw) {
    const heading = element("th", column.title, column.value ? "number sorts" : "");
    if (isSorted) {
      heading.setAttribute("aria-sort", "descending");
    }
    if (column.value) {
      heading.addEventListener("click", () => {
        this.sortedBy = column.title;
        redraw();
      });
    }
    return heading;
  }

  makeCell(column, item) {
    const cell = element("td", column.text(item), column.value ? "number" : column.className);
    if (column.share) {
      cell.classList.add("bar");
      cell.style.setProperty("--share", column.share(item));
    }
    if (column.className === "name") {
      cell.title = cell.textContent;
    }
    return cell;
  }
}

function weightColumn(title, value, measure, format = formatWeight) {
  return { title, value, text: (item) => format(measure, value(item)) };
}

function shareColumn(title, value, whole) {
  const share = (item) => formatShare(value(item), whole);
  return { title, value, text: share, share };
}

function profileColumns({ main, other }, measure) {
  const self = (symbol) => main.symbolSelf[symbol];
  const total = (symbol) => main.symbolTotal[symbol];
  const off = (symbol) => other.symbolTotal[symbol];
  const split = [
    weightColumn("On-CPU", (symbol) => total(symbol) - off(symbol), measure),
    weightColumn("Off-CPU", off, measure),
  ];
  return [
    shareColumn("Self %", self, main.sum),
    weightColumn("Self", self, measure),
    shareColumn("Total %", total, main.sum),
    weightColumn("Total", total, measure),
    ...(other.sum > 0 ? split : []),
  ];
}

function comparisonColumns(before, after, measure) {
  const change = (key) => (symbol) => after[key][symbol] - before[key][symbol];
  return [
    weightColumn("Self change", change("symbolSelf"), measure, formatChange),
    weightColumn("Self before", (symbol) => before.symbolSelf[symbol], measure),
    weightColumn("Self after", (symbol) => after.symbolSelf[symbol], measure),
    weightColumn("Total change", change("symbolTotal"), measure, formatChange),
  ];
}

function nameColumns(model) {
  return [
    { title: "Function", text: (symbol) => model.symbols[symbol].name, className: "name" },
    { title: "Module", text: (symbol) => model.symbols[symbol].module, className: "faint" },
  ];
}

function stallColumns(model) {
  const innermost = (stall) => {
    const stack = model.stackOf(stall.node);
    const own = stack.filter((symbol) => symbol.kind !== "kernel");
    return (own.length > 0 ? own : stack).slice(0, 6).map((symbol) => symbol.name).join(" ← ");
  };
  const words = (title, key) => ({ title, text: (stall) => printable(stall[key] ?? "") });
  return [
    weightColumn("Duration", (stall) => stall.duration, STALL_MEASURE),
    weightColumn("Blocked", (stall) => stall.blocked, STALL_MEASURE),
    weightColumn("Runnable", (stall) => stall.runnable, STALL_MEASURE),
    { title: "Ended", value: (stall) => -stall.time, text: (stall) => formatInstant(stall.time) },
    { title: "Thread", text: (stall) => model.threadLabel(stall.thread) },
    words("Syscall", "syscall"),
    words("Woken by", "waker"),
    words("CPU held by", "hog"),
    { title: "Where", text: innermost, className: "name" },
  ];
}

function toggleStallStacks(model, stall, row) {
  if (row.nextElementSibling?.querySelector(".stacks")) {
    row.nextElementSibling.remove();
    return;
  }
  const list = (title, node) =>
    element("div", [title, ...model.stackOf(node).map((symbol) => symbol.name)].join("\n"));
  const stacks = element("div", "", "stacks");
  stacks.append(list("Stalled in", stall.node));
  if (stall.waker_node) {
    stacks.append(list("Woken from", stall.waker_node));
  }
  const cell = row.parentElement.insertRow(row.sectionRowIndex + 1).insertCell();
  cell.colSpan = row.cells.length;
  cell.append(stacks);
}
