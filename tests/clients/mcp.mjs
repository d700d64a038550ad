// Drives a server with the official TypeScript SDK, and prints what it saw. Usage: mcp.mjs old|new ENTRY-AS-JSON
import * as current from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as OldClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as OldStdio } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as OldHttp } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

async function main(old, entry) {
  const about = { name: "test", version: "1" };
  const client = old
    ? new OldClient(about)
    : new current.Client(about, { versionNegotiation: { mode: { pin: "2026-07-28" } } });
  const [Stdio, Http] = old ? [OldStdio, OldHttp] : [StdioClientTransport, current.StreamableHTTPClientTransport];
  await client.connect(
    entry.url ? new Http(new URL(entry.url), { requestInit: { headers: entry.headers } }) : new Stdio(entry),
  );
  const run = (source, options) => {
    const call = { name: "run_code", arguments: { language: "bash", source } };
    return old ? client.callTool(call, undefined, options) : client.callTool(call, options);
  };

  const tools = (await client.listTools()).tools.map((tool) => tool.name);
  const stdout = (await run("echo hello")).structuredContent.stdout;
  const stopper = new AbortController();
  const cancelled = await run("sleep 9", { signal: stopper.signal, onprogress: () => stopper.abort() }).then(
    () => false,
    () => true,
  );
  await client.listTools();
  await run("true");
  await client.close();
  console.log(JSON.stringify({ tools, stdout, cancelled }));
}

main(process.argv[2] === "old", JSON.parse(process.argv[3]));
