import "server-only";
import { ApiError } from "@/lib/api-error";

export type Claims = Record<string, unknown>;
export type Rule = (claims: Claims) => boolean;

/** The address, if the provider has verified it, since anybody can claim one. Cognito sends "true" as a string. */
export function verifiedEmail({ email, email_verified: verified }: Claims) {
  return typeof email === "string" && (verified === true || verified === "true") ? email.toLowerCase() : undefined;
}

const holds = (claim: unknown, value: string) => [claim].flat().includes(value);

function parseRule(text: string): Rule {
  const [, kind, value = ""] = /^(\w+):(.+)$/.exec(text) ?? [];
  const [, name, wanted = ""] = /^([^=]+)=(.+)$/.exec(value) ?? [];
  if (text === "anyone") return () => true;
  if (kind === "email") return (claims) => verifiedEmail(claims) === value.toLowerCase();
  if (kind === "domain") return (claims) => verifiedEmail(claims)?.endsWith(`@${value.toLowerCase()}`) ?? false;
  if (kind === "group") return (claims) => holds(claims.groups, value) || holds(claims["cognito:groups"], value);
  if (kind === "claim" && name) return (claims) => holds(claims[name], wanted);
  throw new ApiError(
    500,
    `oidc_admit has the unknown rule ${JSON.stringify(text)}`,
    "Use email:ADDRESS, domain:DOMAIN, group:NAME, claim:NAME=VALUE or anyone, with commas between.",
  );
}

/** The setting oidc_admit. With no rule, nobody is admitted. */
export function parseRules(setting: string) {
  return setting
    .split(",")
    .map((rule) => rule.trim())
    .filter(Boolean)
    .map(parseRule);
}
