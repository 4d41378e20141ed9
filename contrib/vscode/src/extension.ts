// The commands. Each asks the user what it must, and leaves the rest to the server.

import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { userInfo } from "node:os";
import { promisify } from "node:util";
import { commands, window, workspace } from "vscode";
import type { ExtensionContext, Memento } from "vscode";
import { WorkspaceSymbolRequest } from "vscode-languageclient";
import type { SymbolInformation } from "vscode-languageclient";
import { FlameGraph, reveal } from "./flame";
import { prepareLaunch } from "./launch";
import type { Target } from "./launch";
import { Server } from "./server";

let running: Server | undefined;

async function record(server: Server, target: Target | undefined): Promise<void> {
  const options = workspace.getConfiguration("kperf").get<string[]>("options", []);
  if (target) {
    await server.execute("kperf.record", { ...target, ...(options.length > 0 && { options }) });
  }
}

async function profileCommand(server: Server, memory: Memento, asks: boolean): Promise<void> {
  const value = memory.get<string>("command");
  const prompt = "A shell command, to run in the workspace's folder";
  const line = asks || !value ? await window.showInputBox({ prompt, value }) : value;
  if (line) {
    await memory.update("command", line);
    await memory.update("launches", false);
    await workspace.saveAll();
    await record(server, { command: ["sh", "-c", line] });
  }
}

async function profileLaunch(server: Server, memory: Memento): Promise<void> {
  await memory.update("launches", true);
  await workspace.saveAll();
  await record(server, await prepareLaunch());
}

function toggle(server: Server, memory: Memento): Promise<void> {
  const hasLaunch = workspace.getConfiguration("launch").get<object[]>("configurations")?.length;
  if (server.isRecording) {
    return server.execute("kperf.stop");
  }
  return memory.get("launches", Boolean(hasLaunch))
    ? profileLaunch(server, memory)
    : profileCommand(server, memory, false);
}

async function attach(server: Server): Promise<void> {
  const words = ["-u", String(userInfo().uid), "-o", "pid=,pcpu=,args=", "--sort=-pcpu"];
  const { stdout } = await promisify(execFile)("ps", words, { maxBuffer: Infinity });
  const items = [...stdout.matchAll(/^ *(\d+) +(\S+) (.*)$/gm)].map(([, pid, cpu, label = ""]) => ({
    label,
    description: `pid ${pid}, ${cpu}% CPU`,
    pid: Number(pid),
  }));
  const chosen = await window.showQuickPick(items, { matchOnDescription: true });
  await record(server, chosen && { pid: chosen.pid });
}

async function openRecording(server: Server): Promise<void> {
  const defaultUri = workspace.workspaceFolders?.[0]?.uri;
  const [uri] = (await window.showOpenDialog({ defaultUri, title: "Open a Recording" })) ?? [];
  if (uri) {
    await server.execute("kperf.open", { path: uri.fsPath });
  }
}

/** VS Code's own list of symbols would sort them by name. */
async function showFunctions(server: Server): Promise<void> {
  const client = await server.client();
  const symbols = await client.sendRequest(WorkspaceSymbolRequest.type, { query: "" });
  const items = (symbols as SymbolInformation[]).map(({ name, containerName, location }) => ({
    label: name,
    description: containerName,
    location,
  }));
  if (items.length === 0) {
    throw new Error("no function here has samples; record, or open a recording");
  }
  const chosen = await window.showQuickPick(items);
  if (chosen) {
    await reveal(server, chosen.location);
  }
}

/** A message's Markdown link could run a command, and may come from a name in a recording. */
function reporting(action: () => Promise<unknown>): () => Promise<unknown> {
  return () =>
    action().catch((error: Error) => {
      void window.showErrorMessage(`kperf: ${error.message.replaceAll("](", "] (")}`);
    });
}

export function activate(context: ExtensionContext): void {
  const server = (running = new Server(context));
  const flameGraph = new FlameGraph(server);
  const memory = context.workspaceState;
  const actions: Record<string, () => Promise<unknown>> = {
    "kperf.toggle": () => toggle(server, memory),
    "kperf.profileCommand": () => profileCommand(server, memory, true),
    "kperf.profileLaunch": () => profileLaunch(server, memory),
    "kperf.attach": () => attach(server),
    "kperf.stopRecording": () => server.execute("kperf.stop"),
    "kperf.openRecording": () => openRecording(server),
    "kperf.showFlameGraph": () => flameGraph.show(),
    "kperf.showFunctions": () => showFunctions(server),
  };
  const start = reporting(() => server.client());
  const restart = reporting(async () => (await server.stop()) && server.client());
  const watcher = workspace.createFileSystemWatcher("**/profile.kperf");
  context.subscriptions.push(
    ...Object.entries(actions).map(([name, run]) => commands.registerCommand(name, reporting(run))),
    watcher,
    watcher.onDidCreate(start),
    workspace.onDidChangeConfiguration(
      (event) =>
        ["kperf.server", "kperf.paths"].some((name) => event.affectsConfiguration(name)) &&
        restart(),
    ),
  );
  if (workspace.workspaceFolders?.some(({ uri }) => existsSync(`${uri.fsPath}/profile.kperf`))) {
    void start();
  }
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}
