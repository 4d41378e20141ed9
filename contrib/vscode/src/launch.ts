// Turns the launch configuration that is selected under Run and Debug into a target.

import { existsSync } from "node:fs";
import { commands, debug, tasks, window } from "vscode";
import type { DebugConfiguration, WorkspaceFolder } from "vscode";

/** The argument of the server's `kperf.record`. */
export type Target =
  | { command: string[]; cwd?: string; env?: Record<string, string | null> }
  | { pid: number };

interface Launch extends DebugConfiguration {
  program?: string;
  args?: string[] | string;
  cwd?: string;
  env?: Record<string, string | null>;
  environment?: { name: string; value: string }[];
  envFile?: string;
  preLaunchTask?: string;
  processId?: string | number;
  python?: string | string[];
  pythonArgs?: string[];
  module?: string;
  runtimeExecutable?: string;
  runtimeArgs?: string[];
}

/** No call names the selected one. So it is started, and called off once it has been resolved. */
async function selected(): Promise<[Launch, WorkspaceFolder | undefined][]> {
  const found: [Launch, WorkspaceFolder | undefined][] = [];
  const catcher = debug.registerDebugConfigurationProvider("*", {
    resolveDebugConfigurationWithSubstitutedVariables: (folder, launch) =>
      void found.push([launch, folder]),
  });
  try {
    await commands.executeCommand("workbench.action.debug.run");
  } finally {
    catcher.dispose();
  }
  return found;
}

/** VS Code fills in variables only if the configuration's debugger is installed. */
function fillIn(launch: Launch, folder: WorkspaceFolder | undefined): Launch {
  const known: Record<string, string | undefined> = {
    "${workspaceFolder}": folder?.uri.fsPath,
    "${file}": window.activeTextEditor?.document.fileName,
  };
  return JSON.parse(JSON.stringify(launch), (_, value: unknown) =>
    typeof value === "string" ? value.replace(/\$\{\w+\}/g, (name) => known[name] ?? name) : value,
  ) as Launch;
}

async function runTask(name: string): Promise<void> {
  const task = (await tasks.fetchTasks()).find((each) =>
    [each.name, `${each.source}: ${each.name}`].includes(name),
  );
  if (!task) {
    throw new Error(`there is no task "${name}"; correct preLaunchTask`);
  }
  const status = await new Promise<number | undefined>((resolve, reject) => {
    let exitCode: number | undefined;
    const listeners = [
      tasks.onDidEndTaskProcess((event) => (exitCode ||= event.exitCode)),
      tasks.onDidEndTask(({ execution }) => {
        if (execution.task.name === task.name) {
          listeners.forEach((listener) => listener.dispose());
          resolve(exitCode);
        }
      }),
    ];
    tasks.executeTask(task).then(() => task.isBackground && resolve(0), reject);
  });
  if (status) {
    throw new Error(`the task "${name}" has failed with status ${status}`);
  }
}

function programOf(launch: Launch): string[] {
  const program = launch.program ? [launch.program] : [];
  if (/^(python|debugpy)$/.test(launch.type)) {
    const script = launch.module ? ["-m", launch.module] : program;
    return [launch.python ?? "python3", launch.pythonArgs ?? [], script].flat();
  }
  if (/^(pwa-)?node$/.test(launch.type)) {
    return [launch.runtimeExecutable ?? "node", launch.runtimeArgs ?? [], program].flat();
  }
  if (!launch.program) {
    throw new Error(`"${launch.name}" names no program; use "Profile a Command" instead`);
  }
  return program;
}

function targetOf(launch: Launch): Target {
  const { args = [], cwd, env, environment = [], envFile } = launch;
  if (launch.request === "attach") {
    if (!Number(launch.processId)) {
      throw new Error(`"${launch.name}" names no processId; use "Attach to a Process" instead`);
    }
    return { pid: Number(launch.processId) };
  }
  if (envFile && existsSync(envFile)) {
    void window.showWarningMessage("kperf: envFile is not read; put its variables in env");
  }
  const program = programOf(launch);
  const unknown = [program, args, cwd]
    .flat()
    .join(" ")
    .match(/\$\{.*?\}/);
  if (unknown && typeof args !== "string") {
    throw new Error(`${unknown[0]} needs the debugger for "${launch.type}"; install that`);
  }
  return {
    command:
      typeof args === "string"
        ? ["sh", "-c", `exec "$@" ${args}`, "sh", ...program]
        : [...program, ...args],
    cwd,
    env: { ...env, ...Object.fromEntries(environment.map(({ name, value }) => [name, value])) },
  };
}

/** Runs its preLaunchTask first. Undefined if the user has backed out. */
export async function prepareLaunch(): Promise<Target | undefined> {
  const [first, second] = await selected();
  if (second) {
    throw new Error("a compound has several programs; select one launch configuration");
  }
  if (!first) {
    return undefined;
  }
  const launch = fillIn(...first);
  const target = targetOf(launch);
  if (launch.preLaunchTask) {
    await runTask(launch.preLaunchTask);
  }
  return target;
}
