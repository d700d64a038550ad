import { type NextRequest, NextResponse } from "next/server";
import { settings } from "@/server/settings";

/** Lets a page run only the scripts that came with it, and reach only this server and the bridge. */
export function proxy(request: NextRequest) {
  const nonce = btoa(crypto.randomUUID());
  const policy = [
    "default-src 'self'",
    `script-src 'nonce-${nonce}' 'strict-dynamic'`,
    "style-src 'self' 'unsafe-inline'", // xterm.js and CodeMirror write style sheets
    "img-src 'self' data:",
    `connect-src 'self' ${connectSource(new URL(settings().socketUrl))}`,
    "object-src 'none'",
    "base-uri 'none'",
    "form-action 'self'",
    "frame-ancestors 'none'",
  ].join("; ");
  const headers = new Headers(request.headers);
  headers.set("content-security-policy", policy);
  headers.set("x-runmoat-nonce", nonce);
  headers.set("x-runmoat-page", request.nextUrl.pathname + request.nextUrl.search);
  return NextResponse.next({ request: { headers }, headers: { "content-security-policy": policy } });
}

/** A Content-Security-Policy cannot name an IPv6 address. */
function connectSource(url: URL) {
  return url.hostname.startsWith("[") ? url.origin.replace(url.hostname, "*") : url.origin;
}

export const config = { matcher: "/((?!api/|_next/static/).*)" };
