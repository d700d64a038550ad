import { route } from "@/server/http";
import { signOut } from "@/server/sign-in";

export const DELETE = route(async () => {
  await signOut();
  return Response.json({});
});
