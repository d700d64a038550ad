import "server-only";
import { headers } from "next/headers";
import { ApiError, VIEWER_HEADER, WRITE_HEADER } from "@/lib/api-error";
import { readCookie } from "./cookies";
import { query } from "./database";

interface Answer {
  status: number;
  headers: Record<string, string>;
  body: Buffer<ArrayBuffer> | null;
}

/** main.js sets this header, replacing any that the client sent. */
export async function clientAddress() {
  return (await headers()).get("x-runmoat-client");
}

/** Has the database answer a request as the viewer. It alone decides what the viewer may see and do. */
export async function serve(method: string, path: string, search: URLSearchParams, body: Buffer | null = null) {
  const request = {
    method,
    path,
    query: Object.fromEntries(search),
    secret: await readCookie("session"),
    write_secret: (await headers()).get(WRITE_HEADER),
    viewer: (await headers()).get(VIEWER_HEADER) ?? search.get("viewer"),
    client: await clientAddress(),
  };
  const [answer] = await query<Answer>("select * from runmoat_dashboard.serve($1, $2)", [request, body]);
  if (!answer) throw new ApiError(500, "the database gave no answer");
  return answer;
}
