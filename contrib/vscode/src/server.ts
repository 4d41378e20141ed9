// The language server: started when it is first needed, and again after a change of its settings.

import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { EventEmitter, StatusBarAlignment, window, workspace } from "vscode";
import type { ExtensionContext } from "vscode";
import { ExecuteCommandRequest, LanguageClient, State } from "vscode-languageclient/node";

export class Server {
  isRecording = false;
  /** Fires when a recording has been read to its end, or taken away. */
  readonly shown = new EventEmitter<void>();
  private readonly output = window.createOutputChannel("kperf");
  private readonly stopButton = window.createStatusBarItem(StatusBarAlignment.Left);
  private starting: Promise<LanguageClient> | undefined;

  constructor(context: ExtensionContext) {
    this.stopButton.text = "$(debug-stop) Stop profiling";
    this.stopButton.command = "kperf.stopRecording";
    context.subscriptions.push(this.shown, this.output, this.stopButton);
  }

  client(): Promise<LanguageClient> {
    const start = (): Promise<LanguageClient> => this.start();
    this.starting =
      this.starting?.then((client) => (client.state === State.Stopped ? start() : client), start) ??
      start();
    return this.starting;
  }

  async execute<Result>(command: string, argument: object = {}): Promise<Result> {
    const client = await this.client();
    return client.sendRequest(ExecuteCommandRequest.type, { command, arguments: [argument] });
  }

  /** Returns whether it was running. */
  async stop(): Promise<boolean> {
    const client = await this.starting?.catch(() => undefined);
    this.starting = undefined;
    await client?.dispose();
    return client !== undefined;
  }

  private async start(): Promise<LanguageClient> {
    const settings = workspace.getConfiguration("kperf");
    const [command = "kperfctl", ...args] = settings.get<string[]>("server", []);
    await promisify(execFile)(command, [...args, "--version"]).catch((cause: Error) => {
      throw new Error(`${cause.message}; install kperfd, or correct the setting kperf.server`);
    });
    const client = new LanguageClient(
      "kperf",
      { command, args },
      {
        documentSelector: [{ scheme: "file" }],
        initializationOptions: { paths: settings.get("paths") },
        outputChannel: this.output,
        middleware: {
          handleWorkDoneProgress: (token, progress, next) => {
            if (String(token).startsWith("kperf/Recording/")) {
              this.setRecording(progress.kind !== "end");
            }
            next(token, progress);
          },
        },
      },
    );
    client.onDidChangeState(() => this.setRecording(false));
    client.onNotification("$/kperf/shown", () => this.shown.fire());
    await client.start();
    return client;
  }

  private setRecording(isRecording: boolean): void {
    this.isRecording = isRecording;
    this.stopButton[isRecording ? "show" : "hide"]();
  }
}
