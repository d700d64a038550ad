import { route } from "@/server/http";
import { signOut } from "@/server/sessions";

export const DELETE = route(async () => {
  await signOut();
  return Response.json({});
});
