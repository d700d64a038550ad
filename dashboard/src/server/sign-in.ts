import "server-only";
import { OTHER_ACCOUNT_STATUS, ApiError, errorFromResponse } from "@/lib/api-error";
import { clearCookie, readCookie, writeCookie } from "./cookies";
import { query } from "./database";
import type { Identity } from "./oidc";
import { asker, clientAddress, serve } from "./serve";

interface SignIn {
  secret: string;
  write_secret: string;
  expires_at: Date;
}

async function endCurrentSignIn() {
  await query(await asker(), "select runmoat_dashboard.sign_out($1)", [(await readCookie("session")) ?? ""]);
}

/** Ends the browser's current sign-in and stores the new one's cookie. Returns the write secret, which is sent once. */
async function replaceSignIn(signIn: SignIn) {
  await endCurrentSignIn();
  await writeCookie("session", signIn.secret, signIn.expires_at);
  return signIn.write_secret;
}

export async function signInByLink(code: string) {
  const [signIn] = await query<SignIn>(await asker(), "select * from runmoat_dashboard.redeem_link($1, $2)", [
    code,
    await clientAddress(),
  ]);
  if (!signIn) throw new ApiError(403, "this link has been used, or has expired", "Make another, as shown below.");
  return replaceSignIn(signIn);
}

export async function signInAs({ issuer, subject, name, admitted }: Identity) {
  const [signIn] = await query<SignIn>(await asker(), "select * from runmoat_dashboard.sign_in($1, $2, $3, $4, $5)", [
    issuer,
    subject,
    name,
    admitted,
    await clientAddress(),
  ]);
  if (!signIn) {
    throw new ApiError(
      403,
      "you are not admitted to this dashboard",
      `Ask an administrator to admit or link ${name}: subject ${subject}, issuer ${issuer}`,
    );
  }
  return replaceSignIn(signIn);
}

/** A page that was rendered for one principal may not end the sign-in of another. */
export async function signOut() {
  const { status, body } = await serve("GET", "/v1/me", new URLSearchParams());
  if (status === OTHER_ACCOUNT_STATUS) throw errorFromResponse(status, JSON.parse(String(body)));
  await endCurrentSignIn();
  await clearCookie("session");
}
