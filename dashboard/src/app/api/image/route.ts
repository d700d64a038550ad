import { imageType } from "@/lib/files";
import { ApiError } from "@/lib/api-error";
import { route } from "@/server/http";
import { serve } from "@/server/serve";

/** A run's file, for an img element, which runs no script. Opened by itself it is a download, and inert besides. */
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
