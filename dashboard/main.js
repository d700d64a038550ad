// The entry point of a built dashboard. "runmoat dashboard" runs it. It has a server of its own, in place of Next's, to
// learn its port before the pages do, to tell them each client's true address, and to stop as the other processes do.
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer, get } from "node:http";
import { createServer as createSocketServer } from "node:net";
import { fileURLToPath } from "node:url";

const DRAIN_MS = 3000;
// Longer than a load balancer keeps an idle connection. If we closed one just as it sent a request, it would answer 502.
const KEEP_ALIVE_MS = 1_000_000;
const folder = fileURLToPath(new URL(".", import.meta.url));

/** @type {(message: string, hint: string) => never} */
function fail(message, hint) {
  console.error(`runmoat: ${message}\nhint: ${hint}`);
  process.exit(1);
}

/** @param {string} message */
function log(message) {
  console.error(JSON.stringify({ time: new Date().toISOString(), level: "info", process: "dashboard", message }));
}

/** @param {string} address */
async function listen(address) {
  const [, host, port] = /^(.+):(\d{1,5})$/.exec(address) ?? [];
  if (!host || Number(port) > 65535) fail(`dashboard_listen is "${address}"`, "Give HOST:PORT, as in 127.0.0.1:7421.");
  const server = createServer({ requestTimeout: 60_000, headersTimeout: 20_000, keepAliveTimeout: KEEP_ALIVE_MS });
  server.maxConnections = 4096;
  server.timeout = 60_000; // for a client that stops reading its answer
  await once(server.listen(Number(port), host.replace(/^\[|\]$/g, "")), "listening").catch((error) =>
    fail(`could not listen on ${address}: ${error.message}`, "Set dashboard_listen to a free address."),
  );
  return { server, host, port: /** @type {import("node:net").AddressInfo} */ (server.address()).port };
}

/** @param {number} port */
async function prepare(port) {
  const { config } = JSON.parse(readFileSync(`${folder}.next/required-server-files.json`, "utf8"));
  Object.assign(process.env, { NODE_ENV: "production", __NEXT_PRIVATE_STANDALONE_CONFIG: JSON.stringify(config) });
  process.chdir(folder);
  console.log = () => undefined; // Next's remarks on its progress are not JSON
  const { default: next } = await import("next");
  const app = next({ dir: folder, hostname: "localhost", port, quiet: true });
  await app.prepare();
  return app.getRequestHandler();
}

const [major = 0, minor = 0] = process.versions.node.split(".").map(Number);
if (major * 1000 + minor < 20_009)
  fail(`Node.js ${process.version} is too old`, "Name 20.9 or later in the setting node.");

const { server, host, port } = await listen(process.env.RUNMOAT_DASHBOARD_LISTEN ?? "");
process.env.RUNMOAT_DASHBOARD_URL ||= `http://${host}:${port}`;
const prepared = prepare(port);
// Next runs src/instrumentation.ts before it answers its first request. That checks the settings and the database, and
// sets runmoatGate (src/server/gate.ts), for which every request waits but one for the sign-in page.
const shared = /** @type {{ runmoatGate?: typeof import("./src/server/gate").gate }} */ (globalThis);
const started = once(get(`http://${host}:${port}/sign-in`), "response").then(([first]) => once(first.resume(), "end"));
server.on("request", async (request, response) => {
  request.headers["x-runmoat-client"] = request.socket.remoteAddress?.replace(/^::ffff:|%.*$/g, "");
  const handle = await prepared;
  if (request.method !== "GET" || request.url !== "/sign-in") await started;
  await (shared.runmoatGate ? shared.runmoatGate(request, response, handle) : handle(request, response));
});
await started;

for (const signal of ["SIGTERM", "SIGINT"]) {
  process.on(signal, () => {
    server.close(() => process.exit(0));
    setTimeout(() => process.exit(0), DRAIN_MS);
  });
}
const url = process.env.RUNMOAT_DASHBOARD_URL.replace(/\/$/, "");
log(`the dashboard is ready: ${url}`);
// worker/common/health.h describes both of these.
if (process.env.RUNMOAT_READY_FILE) writeFileSync(process.env.RUNMOAT_READY_FILE, url);
if (process.env.RUNMOAT_HEALTH_FD) {
  createSocketServer((client) => {
    client.on("error", () => undefined);
    client.end(JSON.stringify({ detail: url, problem: null }), () => client.destroy());
  }).listen({ fd: Number(process.env.RUNMOAT_HEALTH_FD) });
}
