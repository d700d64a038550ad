import { z } from "zod";
import { readJson, route } from "@/server/http";
import { finishOidc } from "@/server/oidc";
import { signInAs } from "@/server/sign-in";

export const POST = route(async (request) => {
  const { search } = await readJson(request, z.object({ search: z.string() }));
  return Response.json({ write_secret: await signInAs(await finishOidc(search)) });
});
