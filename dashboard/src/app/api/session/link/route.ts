import { z } from "zod";
import { readJson, route } from "@/server/http";
import { signInByLink } from "@/server/sign-in";

export const POST = route(async (request) => {
  const { code } = await readJson(request, z.object({ code: z.string().max(200) }));
  return Response.json({ write_secret: await signInByLink(code) });
});
