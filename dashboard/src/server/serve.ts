import "server-only";
import { headers } from "next/headers";
import { ApiError, VIEWER_HEADER, WRITE_HEADER, errorFromResponse } from "@/lib/api-error";
import { readCookie } from "./cookies";
import { query } from "./database";
import { PRINCIPAL_HEADER, REFUSAL_HEADER } from "./gate";

interface Answer {
  status: number;
  headers: Record<string, string>;
  body: Buffer<ArrayBuffer> | null;
}

/** main.js sets this header, replacing any that the client sent. */
export async function clientAddress() {
  return (await headers()).get("x-runmoat-client");
}

/** Whose share of the database's connections this request uses. Those who are not signed in have one between them. */
export async function asker() {
  return (await headers()).get(PRINCIPAL_HEADER) || "strangers";
}

/** Has the database answer a request as the viewer. It alone decides what the viewer may see and do. */
export async function serve(method: string, path: string, search: URLSearchParams, body: Buffer | null = null) {
  const [status, refusal] = (await headers()).get(REFUSAL_HEADER)?.split(" ") ?? [];
  if (refusal) throw errorFromResponse(Number(status), JSON.parse(decodeURIComponent(refusal)));
  const request = {
    method,
    path,
    query: Object.fromEntries(search),
    // Only a request that the gate has counted against its principal may act as that principal.
    secret: (await headers()).get(PRINCIPAL_HEADER) ? await readCookie("session") : undefined,
    write_secret: (await headers()).get(WRITE_HEADER),
    viewer: (await headers()).get(VIEWER_HEADER) ?? search.get("viewer"),
    client: await clientAddress(),
  };
  const [answer] = await query<Answer>(await asker(), "select * from runmoat_dashboard.serve($1, $2)", [request, body]);
  if (!answer) throw new ApiError(500, "the database gave no answer");
  return answer;
}
