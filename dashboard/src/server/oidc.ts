import "server-only";
import * as openid from "openid-client";
import { ApiError } from "@/lib/api-error";
import { type Claims, verifiedEmail } from "./admission";
import { clearCookie, readCookie, writeCookie } from "./cookies";
import { logError } from "./log";
import { type OidcSettings, settings } from "./settings";

export interface Identity {
  issuer: string;
  subject: string;
  name: string;
  admitted: boolean;
}

const FLOW_MS = 600_000;
const DISCOVERY_MS = 3_600_000;

const callbackUrl = () => `${settings().url}/sign-in/callback`;

function oidcSettings() {
  const { oidc } = settings();
  if (!oidc) throw new ApiError(404, "this dashboard has no identity provider", "Set oidc_issuer.");
  return oidc;
}

/** Basic is the standard's default, and what most providers register a client with. */
function authentication(secret: string | undefined): openid.ClientAuth {
  if (!secret) return openid.None();
  return (server, ...rest) => {
    const basic = server.token_endpoint_auth_methods_supported?.includes("client_secret_basic") ?? true;
    (basic ? openid.ClientSecretBasic(secret) : openid.ClientSecretPost(secret))(server, ...rest);
  };
}

let discovered: { provider: openid.Configuration; until: number } | undefined;

async function discover({ issuer, clientId, clientSecret }: OidcSettings) {
  if (discovered && discovered.until > Date.now()) return discovered.provider;
  // eslint-disable-next-line @typescript-eslint/no-deprecated -- the settings allow http only on loopback
  const insecure = issuer.protocol === "http:" ? [openid.allowInsecureRequests] : [];
  try {
    const provider = await openid.discovery(issuer, clientId, undefined, authentication(clientSecret), {
      timeout: 10,
      execute: [...insecure, openid.enableNonRepudiationChecks],
    });
    discovered = { provider, until: Date.now() + DISCOVERY_MS };
    return provider;
  } catch (error) {
    logError("could not discover the identity provider", error);
    throw new ApiError(503, "the identity provider cannot be reached", "The dashboard's log has the cause.");
  }
}

/** Returns where to send the browser. The values that will verify the provider's response are kept in a cookie. */
export async function beginOidc() {
  const provider = await discover(oidcSettings());
  const [verifier, state, nonce] = [openid.randomPKCECodeVerifier(), openid.randomState(), openid.randomNonce()];
  await writeCookie("oidc", [verifier, state, nonce].join("."), new Date(Date.now() + FLOW_MS));
  return openid.buildAuthorizationUrl(provider, {
    redirect_uri: callbackUrl(),
    scope: "openid email profile",
    code_challenge: await openid.calculatePKCECodeChallenge(verifier),
    code_challenge_method: "S256",
    state,
    nonce,
  }).href;
}

/** Some providers keep the address and groups out of the ID token. Where both have a claim, the token's is used. */
async function withUserInfo(provider: openid.Configuration, accessToken: string, token: openid.IDToken) {
  if (!provider.serverMetadata().userinfo_endpoint) return token;
  try {
    const info = await openid.fetchUserInfo(provider, accessToken, token.sub);
    const { email, email_verified } = token.email_verified === undefined && info.email ? info : token;
    return { ...info, ...token, email, email_verified };
  } catch (error) {
    logError("could not read the identity provider's user information", error);
    return token;
  }
}

function nameOf(claims: Claims, subject: string) {
  return verifiedEmail(claims) ?? (typeof claims.preferred_username === "string" ? claims.preferred_username : subject);
}

/** search is the query with which the provider sent the browser back. */
export async function finishOidc(search: string): Promise<Identity> {
  const oidc = oidcSettings();
  const [pkceCodeVerifier, expectedState, expectedNonce] = (await readCookie("oidc"))?.split(".") ?? [];
  if (!pkceCodeVerifier || !expectedState || !expectedNonce) {
    throw new ApiError(403, "this sign-in was not begun here, or took more than 10 minutes", "Try again.");
  }
  await clearCookie("oidc");
  const provider = await discover(oidc);
  const url = Object.assign(new URL(callbackUrl()), { search });
  const tokens = await openid
    .authorizationCodeGrant(provider, url, { pkceCodeVerifier, expectedState, expectedNonce })
    .catch((error: unknown) => {
      const refused = error instanceof openid.AuthorizationResponseError || error instanceof openid.ResponseBodyError;
      const why = refused ? `It said: ${error.error.slice(0, 100)}.` : "Its answer did not pass the checks.";
      logError(`a sign-in failed. ${why}`, error);
      throw new ApiError(403, "the identity provider did not sign you in", why);
    });
  const token = tokens.claims();
  if (!token) throw new ApiError(403, "the identity provider gave no ID token");
  const claims = await withUserInfo(provider, tokens.access_token, token);
  return {
    issuer: token.iss,
    subject: token.sub,
    name: nameOf(claims, token.sub),
    admitted: oidc.admit.some((rule) => rule(claims)),
  };
}
