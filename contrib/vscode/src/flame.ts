// The page of `kperfctl export`, in a panel. A click in its graph opens the source.

import { ViewColumn, window } from "vscode";
import type { WebviewPanel } from "vscode";
import type { Location } from "vscode-languageclient";
import type { Server } from "./server";

const BRIDGE = `<style>body { padding: 0 }</style><script>{
  const editor = acquireVsCodeApi();
  addEventListener("kperf-source", (event) => editor.postMessage(event.detail));
}</script>`;

export async function reveal(server: Server, location: Location): Promise<void> {
  const { uri, range } = (await server.client()).protocol2CodeConverter.asLocation(location);
  const viewColumn = window.visibleTextEditors.find((each) => each.viewColumn)?.viewColumn;
  await window.showTextDocument(uri, {
    selection: range.with({ end: range.start }),
    viewColumn: viewColumn ?? ViewColumn.Beside,
  });
}

export class FlameGraph {
  private panel: WebviewPanel | undefined;

  constructor(private readonly server: Server) {
    server.shown.event(() => this.panel && this.draw().catch(() => this.panel?.dispose()));
  }

  async show(): Promise<void> {
    await this.draw();
    this.panel?.reveal();
  }

  private async draw(): Promise<void> {
    const { html } = await this.server.execute<{ html: string }>("kperf.page");
    const end = html.lastIndexOf("</body>");
    (this.panel ??= this.createPanel()).webview.html =
      html.slice(0, end) + BRIDGE + html.slice(end);
  }

  private createPanel(): WebviewPanel {
    const panel = window.createWebviewPanel("kperf.flame", "Flame graph", ViewColumn.Beside, {
      enableScripts: true,
      retainContextWhenHidden: true,
      localResourceRoots: [],
    });
    panel.onDidDispose(() => (this.panel = undefined));
    // A library's frame is clicked to zoom, so its lack of source is no cause for a dialogue.
    panel.webview.onDidReceiveMessage((place: object) =>
      this.server.execute<Location>("kperf.locate", place).then(
        (location) => reveal(this.server, location),
        (error: Error) => window.setStatusBarMessage(`kperf: ${error.message}`, 5000),
      ),
    );
    return panel;
  }
}
