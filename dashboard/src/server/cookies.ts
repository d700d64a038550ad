import "server-only";
import { cookies } from "next/headers";
import { settings } from "./settings";

type Purpose = "session" | "oidc";

const isSecure = () => settings().url.startsWith("https:");

/** A browser shares cookies among a host's ports, so a cookie's name includes the dashboard's port. */
export const cookieName = (purpose: Purpose) =>
  `${isSecure() ? "__Host-" : ""}runmoat-${purpose}-${new URL(settings().url).port || "0"}`;

export async function readCookie(purpose: Purpose) {
  return (await cookies()).get(cookieName(purpose))?.value;
}

export async function writeCookie(purpose: Purpose, value: string, expires: Date) {
  (await cookies()).set(cookieName(purpose), value, { httpOnly: true, sameSite: "lax", secure: isSecure(), expires });
}

export const clearCookie = (purpose: Purpose) => writeCookie(purpose, "", new Date(0));
