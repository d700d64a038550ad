import { createContext, use } from "react";
import { type Query, address } from "@/lib/address";
import type { Me, Role } from "@/lib/types";

export const ViewerContext = createContext<Me | null>(null);

/** Who is signed in. Pages use it only to hide controls; the database enforces permissions. */
export function useViewer() {
  const me = use(ViewerContext);
  if (!me) throw new Error("useViewer is for pages inside the workspace");
  return { ...me.principal, has: (...roles: Role[]) => roles.some((role) => me.roles.includes(role)) };
}

/** Makes addresses under /api for links and images. Like the page's other requests, they name the viewer. */
export function useApiLink() {
  const viewer = useViewer().id;
  return (path: string, query?: Query) => address(`/api${path}`, { ...query, viewer });
}
