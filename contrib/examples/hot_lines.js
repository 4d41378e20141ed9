#!/usr/bin/env node
// Usage: node hot_lines.js PID [SECONDS]
// Prints a running process's hottest source lines once a second.
// It needs `npm install vscode-jsonrpc`, and uses $KPERF_SOCKET or the system service.
"use strict";

const net = require("net");
const { setTimeout: sleep } = require("timers/promises");
const rpc = require("vscode-jsonrpc/node");

async function connect() {
  const socket = net.connect(process.env.KPERF_SOCKET || "/run/kperf/kperfd.sock");
  await require("events").once(socket, "connect");
  const connection = rpc.createMessageConnection(
    new rpc.SocketMessageReader(socket),
    new rpc.SocketMessageWriter(socket),
  );
  connection.listen();
  return { socket, connection };
}

/** @param {{self: number, file?: string, line?: number, function: string}[]} rows */
function show(rows) {
  const all = rows.reduce((sum, row) => sum + row.self, 0);
  for (const row of rows.filter((each) => each.line && each.self > 0).slice(0, 5)) {
    const share = ((100 * row.self) / all).toFixed(1).padStart(5);
    // Names come from the target, so they are quoted before they reach a terminal.
    console.log(
      `${share}%  ${JSON.stringify(`${row.file}:${row.line}`)} in ` + JSON.stringify(row.function),
    );
  }
  console.log();
}

/**
 * @param {number} pid
 * @param {number} seconds
 */
async function main(pid, seconds) {
  const { socket, connection } = await connect();
  let ended = false;
  connection.onNotification("session.ended", () => {
    ended = true;
  });
  try {
    const { session } = await connection.sendRequest("session.create", {
      config: {
        target: { pids: [pid] },
        actions: [{ id: 1, samplers: ["ustack"] }],
        timers: [{ period: "1ms", action: 1 }],
      },
    });
    await connection.sendRequest("session.start", { session });
    for (let round = 0; round < seconds && !ended; round++) {
      await sleep(1000);
      show((await connection.sendRequest("profile.get", { session, by: "line" })).rows);
    }
    await connection.sendRequest("session.stop", { session });
    await connection.sendRequest("session.destroy", { session });
  } finally {
    connection.dispose();
    socket.end();
  }
}

const [pid, seconds = 5] = process.argv.slice(2).map(Number);
if (!Number.isInteger(pid) || !(seconds > 0)) {
  console.error("Usage: node hot_lines.js PID [SECONDS]");
  process.exit(2);
}
main(pid, seconds).catch((error) => {
  console.error(error.data ? `${error.data.name}: ${error.message}` : error.message);
  process.exitCode = 1;
});
