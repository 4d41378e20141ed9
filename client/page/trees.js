// The two trees that the graph can draw. A branch finds its children only when it is wide enough
// to be seen, so the cost follows the screen and not the recording.

class Branch {
  constructor(model, selection, parent, symbol) {
    this.model = model;
    this.selection = selection;
    this.parent = parent;
    this.symbol = symbol; // an index; null at the root
    this.depth = parent ? parent.depth + 1 : 0;
    this.weight = 0;
    this.other = 0;
    this.found = null;
  }

  get children() {
    this.found ??= this.findChildren().filter((child) => child.weight > 0)
      .sort((left, right) => right.weight - left.weight || left.symbol - right.symbol);
    return this.found;
  }

  // The symbols that lead here, which find the same place after the filter has changed.
  get path() {
    const path = [];
    for (let branch = this; branch.parent; branch = branch.parent) {
      path.push(branch.symbol);
    }
    return path.reverse();
  }

  follow(path) {
    let branch = this;
    for (const symbol of path) {
      const child = branch.children.find((each) => each.symbol === symbol);
      if (!child) {
        break;
      }
      branch = child;
    }
    return branch;
  }
}

class CalleeBranch extends Branch {
  constructor(model, selection, parent = null, node = ROOT) {
    super(model, selection, parent, parent && model.symbol[node]);
    this.node = node;
    this.weight = selection.main.total[node];
    this.other = selection.other.total[node];
    this.self = selection.main.self[node];
  }

  findChildren() {
    const { firstChild, nextSibling } = this.model;
    const children = [];
    for (let node = firstChild[this.node]; node !== ROOT; node = nextSibling[node]) {
      children.push(new CalleeBranch(this.model, this.selection, this, node));
    }
    return children;
  }
}

// Holds the stacks that end in this chain of callers: each one's leaf, and its next node outwards.
class CallerBranch extends Branch {
  constructor(model, selection, parent = null, symbol = null) {
    super(model, selection, parent, symbol);
    this.leaves = [];
    this.next = [];
    for (let node = 1; !parent && node < model.size; node++) {
      if (selection.main.self[node] > 0 || selection.other.self[node] > 0) {
        this.add(node, node);
      }
    }
  }

  add(leaf, next) {
    this.weight += this.selection.main.self[leaf];
    this.other += this.selection.other.self[leaf];
    if (next !== ROOT) {
      this.leaves.push(leaf);
      this.next.push(next);
    }
  }

  findChildren() {
    const children = new Map();
    this.next.forEach((node, index) => {
      const symbol = this.model.symbol[node];
      let child = children.get(symbol);
      if (!child) {
        child = new CallerBranch(this.model, this.selection, this, symbol);
        children.set(symbol, child);
      }
      child.add(this.leaves[index], this.model.parent[node]);
    });
    this.leaves = null;
    this.next = null;
    return [...children.values()];
  }
}
