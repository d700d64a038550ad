// The browser's side of /api.
import { Problem, WRITE_HEADER, problemFrom } from "./problem";

const TIMEOUT_MS = 30_000;

/** The write secret is in localStorage, which unlike a cookie belongs to one port and is never sent unasked. */
const WRITE_SECRET = "runmoat.write-secret";

async function request(path: string, init?: RequestInit) {
  const response = await fetch(`/api${path}`, { ...init, signal: AbortSignal.timeout(TIMEOUT_MS) }).catch(() => {
    throw new Problem(0, "the dashboard's server cannot be reached", "Check your connection, and that it is running.");
  });
  if (!response.ok) throw problemFrom(response.status, await response.json().catch(() => null));
  return response;
}

export async function get<Data>(path: string) {
  return (await (await request(path)).json()) as Data;
}

/** Null for a file that is not text. */
export async function getText(path: string) {
  const content = new Uint8Array(await (await request(path)).arrayBuffer());
  try {
    return content.includes(0) ? null : new TextDecoder("utf-8", { fatal: true }).decode(content);
  } catch {
    return null;
  }
}

/** A body that is a string is JSON already. */
export async function send<Data>(method: "POST" | "PUT" | "DELETE", path: string, body: object | string = {}) {
  const response = await request(path, {
    method,
    headers: { [WRITE_HEADER]: localStorage.getItem(WRITE_SECRET) ?? "none" },
    body: typeof body === "string" ? body : JSON.stringify(body),
  });
  return (await response.json()) as Data;
}

export async function signIn(path: string, body: object) {
  const session = await send<{ write_secret: string }>("POST", path, body);
  sessionStorage.clear();
  localStorage.setItem(WRITE_SECRET, session.write_secret);
}

export async function signOut() {
  await send("DELETE", "/session");
  localStorage.removeItem(WRITE_SECRET);
  sessionStorage.clear();
}
