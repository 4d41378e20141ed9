// Text and elements. A name from the recording only ever becomes a text node or canvas text.
"use strict";

const byId = (id) => document.getElementById(id);

function element(tag, text = "", className = "") {
  const made = document.createElement(tag);
  made.textContent = text;
  made.className = className;
  return made;
}

function themeColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

// Sizes a canvas for the screen's density, clears it, and returns its context in CSS pixels.
function prepareCanvas(canvas, width, height) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.textBaseline = "middle";
  return context;
}

// Control characters, and those that turn the direction of text, are shown by their codes.
function printable(text) {
  return text.replace(/[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g, (character) => {
    const code = character.charCodeAt(0).toString(16).padStart(2, "0");
    return (code.length > 2 ? "\\u" : "\\x") + code;
  });
}

function formatDuration(nanoseconds) {
  const units = ["ns", "µs", "ms", "s"];
  let value = nanoseconds;
  let unit = 0;
  for (; value >= 999.5 && unit + 1 < units.length; unit++) {
    value /= 1000;
  }
  return `${value < 999.5 ? Number(value.toPrecision(3)) : Math.round(value)} ${units[unit]}`;
}

function formatInstant(nanoseconds) {
  return `${(nanoseconds / 1e9).toFixed(3)} s`;
}

function formatWeight(measure, weight) {
  if ((measure.is_time || measure.is_duration) && weight > 0) {
    return formatDuration(weight);
  }
  return Math.round(weight).toLocaleString("en");
}

function formatChange(measure, change) {
  return ["−", "", "+"][Math.sign(change) + 1] + formatWeight(measure, Math.abs(change));
}

function formatShare(part, whole) {
  return `${(whole > 0 ? (100 * part) / whole : 0).toFixed(1)}%`;
}
