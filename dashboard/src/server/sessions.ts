import "server-only";
import { OTHER_ACCOUNT, Problem, problemFrom } from "@/lib/problem";
import { clearCookie, readCookie, writeCookie } from "./cookies";
import { query } from "./database";
import type { Identity } from "./oidc";
import { clientAddress, serve } from "./serve";

interface Session {
  secret: string;
  write_secret: string;
  expires_at: Date;
}

async function endPresent() {
  await query("select runmoat_dashboard.sign_out($1)", [(await readCookie("session")) ?? ""]);
}

/** Returns the write secret, which this one answer alone will hold. */
async function adopt(session: Session) {
  await endPresent();
  await writeCookie("session", session.secret, session.expires_at);
  return session.write_secret;
}

export async function signInByLink(code: string) {
  const [session] = await query<Session>("select * from runmoat_dashboard.redeem_link($1, $2)", [
    code,
    await clientAddress(),
  ]);
  if (!session) throw new Problem(403, "this link has been used, or has expired", "Make another, as shown below.");
  return adopt(session);
}

export async function signInAs({ issuer, subject, name, admitted }: Identity) {
  const [session] = await query<Session>("select * from runmoat_dashboard.sign_in($1, $2, $3, $4, $5)", [
    issuer,
    subject,
    name,
    admitted,
    await clientAddress(),
  ]);
  if (!session) {
    throw new Problem(
      403,
      "you are not admitted to this dashboard",
      `Ask an administrator to admit or link ${name}: subject ${subject}, issuer ${issuer}`,
    );
  }
  return adopt(session);
}

/** A page that was drawn for one principal may not end the sign-in of another. */
export async function signOut() {
  const { status, body } = await serve("GET", "/v1/me", new URLSearchParams());
  if (status === OTHER_ACCOUNT) throw problemFrom(status, JSON.parse(String(body)));
  await endPresent();
  await clearCookie("session");
}
