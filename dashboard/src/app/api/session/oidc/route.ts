import { route } from "@/server/http";
import { beginOidc } from "@/server/oidc";

export const POST = route(async () => Response.json({ url: await beginOidc() }));
