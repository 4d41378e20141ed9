// Draws a tree as a flame graph, on a canvas that covers only the rows in view.

const ROW_HEIGHT = 18;
const NARROWEST_BOX = 1;
const NARROWEST_LABEL = 26;
const LABEL_MAX = 400;
const ROWS_AHEAD = { CalleeBranch: Infinity, CallerBranch: 8 };
const FLAME_INK = "#1c2128";

function hashOf(text) {
  let hash = 0;
  for (let at = 0; at < Math.min(text.length, LABEL_MAX); at++) {
    hash = Math.imul(hash ^ text.charCodeAt(at), 0x9e3779b1);
  }
  return (hash >>> 8) / 2 ** 24;
}

// A module's functions have like hues, and a function has the same colour wherever it is.
function symbolColour({ name, module, kind }) {
  const lightness = 66 + 12 * hashOf(`${name} `);
  if (kind === "user") {
    return `hsl(${8 + 16 * hashOf(module) + 24 * hashOf(name)} 88% ${lightness}%)`;
  }
  return kind === "kernel" ? `hsl(264 52% ${lightness + 9}%)` : themeColour("made-up");
}

function changeColour(before, after) {
  const change = (after - before) / Math.max(before, after);
  const strength = Math.min(1, 1.5 * Math.abs(change));
  return `hsl(${change > 0 ? 4 : 213} ${82 * Math.sqrt(strength)}% ${88 - 19 * strength}%)`;
}

class Flame {
  // DESCRIBE(branch) gives the lines of a tooltip.
  constructor(model, describe) {
    this.model = model;
    this.describe = describe;
    this.scroller = byId("graph");
    this.canvas = byId("flame");
    this.boxes = [];
    this.zoom = [];
    this.matches = null;
    this.showsBefore = false;
    this.scroller.addEventListener("scroll", () => this.draw());
    this.canvas.addEventListener("click", (event) => this.zoomTo(this.boxAt(event)?.branch));
    this.canvas.addEventListener("mousemove", (event) => this.hover(event));
    this.canvas.addEventListener("mouseleave", () => this.endHover());
  }

  show(root) {
    this.root = root;
    this.focus = root.follow(this.zoom);
    this.draw();
  }

  zoomTo(branch) {
    if (branch) {
      this.zoom = branch.path;
      this.focus = branch;
      this.endHover();
      this.draw();
    }
  }

  // Finds the boxes in rows FIRST to LAST, and returns how many rows there are to scroll through.
  layOut(width, first, last) {
    const limit = last + ROWS_AHEAD[this.root.constructor.name];
    const scale = width / this.focus.weight;
    const pending = this.focus.weight > 0 ? [{ branch: this.focus, x: 0, width }] : [];
    let rows = 0;
    this.boxes = [];
    for (let branch = this.focus.parent; branch; branch = branch.parent) {
      this.boxes.push({ branch, x: 0, width });
    }
    while (pending.length > 0) {
      const box = pending.pop();
      const { depth } = box.branch;
      rows = Math.max(rows, depth + 1);
      if (depth >= first && depth <= last) {
        this.boxes.push(box);
      }
      if (depth < limit && !box.isCrowd) {
        this.layOutChildren(box, scale, pending);
      }
    }
    return rows;
  }

  // The children too narrow to draw become one box, so that they do not look like self time.
  layOutChildren(box, scale, pending) {
    let { x } = box;
    let crowd = null;
    for (const branch of box.branch.children) {
      const width = branch.weight * scale;
      if (width >= NARROWEST_BOX) {
        pending.push({ branch, x, width });
        x += width;
      } else {
        crowd ??= { branch, x, width: 0, isCrowd: true, count: 0 };
        crowd.width += width;
        crowd.count++;
      }
    }
    if (crowd?.width >= NARROWEST_BOX) {
      pending.push(crowd);
    }
  }

  draw() {
    const { clientWidth: width, clientHeight: height, scrollTop } = this.scroller;
    const first = Math.floor(scrollTop / ROW_HEIGHT);
    const rows = this.layOut(width, first, first + Math.ceil(height / ROW_HEIGHT));
    byId("graph-extent").style.height = `${Math.max(rows * ROW_HEIGHT, height)}px`;
    this.canvas.style.height = `${height}px`;
    const context = prepareCanvas(this.canvas, width, height);
    const [plain, off, match] = ["made-up", "off-cpu", "match"].map(themeColour);
    context.font = "12px system-ui, sans-serif";
    for (const box of this.boxes) {
      box.y = box.branch.depth * ROW_HEIGHT - scrollTop;
      this.drawBox(context, box, { plain, off, match });
    }
    if (rows === 0) {
      context.fillStyle = themeColour("faint");
      context.textAlign = "center";
      context.fillText("No samples here.", width / 2, height / 2);
    }
  }

  colourOf({ branch, isCrowd }, colours) {
    const symbol = this.model.symbols[branch.symbol];
    if (isCrowd) {
      return colours.plain;
    }
    if (this.matches?.[branch.symbol]) {
      return colours.match;
    }
    if (this.model.before) {
      const pair = this.showsBefore ? [branch.weight, branch.other] : [branch.other, branch.weight];
      return changeColour(...pair);
    }
    return symbol ? (symbol.colour ??= symbolColour(symbol)) : colours.plain;
  }

  drawBox(context, box, colours) {
    const { branch, x, y } = box;
    const width = box.width > 3 ? box.width - 1 : box.width;
    const isMatch = !box.isCrowd && this.matches?.[branch.symbol];
    const isFaded = branch.depth < this.focus.depth || (this.matches && !isMatch);
    context.globalAlpha = isFaded || box.isCrowd ? 0.55 : 1;
    const splits = !this.model.before && !isMatch && !box.isCrowd;
    const offWidth = splits ? (width * branch.other) / branch.weight : 0;
    context.fillStyle = this.colourOf(box, colours);
    context.fillRect(x, y, width - offWidth, ROW_HEIGHT - 1);
    if (offWidth > 0) {
      context.fillStyle = colours.off;
      context.fillRect(x + width - offWidth, y, offWidth, ROW_HEIGHT - 1);
    }
    context.globalAlpha = 1;
    if (width >= NARROWEST_LABEL) {
      this.drawLabel(context, this.labelOf(box), x + 4, y + ROW_HEIGHT / 2, width - 7);
    }
  }

  labelOf({ branch, isCrowd, count }) {
    return isCrowd ? `${count} narrow frames` : this.model.symbols[branch.symbol]?.name ?? "all";
  }

  drawLabel(context, name, x, y, room) {
    let text = name.slice(0, LABEL_MAX);
    const needed = context.measureText(text).width;
    if (needed > room) {
      text = `${text.slice(0, Math.max(1, Math.floor((text.length * (room - 10)) / needed)))}…`;
    }
    context.fillStyle = FLAME_INK;
    context.fillText(text, x, y, room);
  }

  boxAt({ offsetX: x, offsetY: y }) {
    return this.boxes.find((box) =>
      x >= box.x && x < box.x + box.width && y >= box.y && y < box.y + ROW_HEIGHT);
  }

  endHover() {
    byId("tooltip").hidden = true;
  }

  hover(event) {
    const box = this.boxAt(event);
    const tooltip = byId("tooltip");
    this.canvas.style.cursor = box ? "pointer" : "";
    tooltip.hidden = !box;
    if (!box) {
      return;
    }
    const details = box.isCrowd ? ["Click for the widest."] : this.describe(box.branch);
    tooltip.replaceChildren(...[this.labelOf(box), ...details].map((line) => element("div", line)));
    const left = Math.min(event.clientX + 14, innerWidth - tooltip.offsetWidth - 8);
    const top = Math.min(event.clientY + 18, innerHeight - tooltip.offsetHeight - 8);
    tooltip.style.left = `${Math.max(left, 0)}px`;
    tooltip.style.top = `${Math.max(top, 0)}px`;
  }
}
