import { imageType } from "@/lib/files";
import { ApiError } from "@/lib/api-error";
import { route } from "@/server/http";
import { serve } from "@/server/serve";

/** Serves a run's file to an img element, where an SVG's scripts do not run. Opened directly, it is a download. */
export const GET = route(async (request) => {
  const search = new URL(request.url).searchParams;
  const type = imageType(search.get("path") ?? "");
  if (!type) throw new ApiError(400, "that is not the name of an image");
  const { status, headers, body } = await serve("GET", "/dashboard/file", search);
  return new Response(body, {
    status,
    headers: status === 200 ? { "Content-Type": type, "Content-Disposition": "attachment" } : headers,
  });
});
