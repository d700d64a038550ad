// An OpenID provider on loopback. It prints its issuer, reads {clients, accounts} from stdin, and prints "ready".
// Its one page signs in whichever account is named, and consents for it.
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import Provider from "oidc-provider";

const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
const issuer = `http://127.0.0.1:${server.address().port}`;
console.log(issuer);

const { clients, accounts } = await json(process.stdin);
const provider = new Provider(issuer, {
  clients,
  claims: { email: ["email", "email_verified"], profile: ["groups", "roles"] },
  cookies: { keys: [randomUUID()] },
  features: { devInteractions: { enabled: false } },
  findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...accounts[sub] }) }),
  jwks: { keys: [generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" })] },
  pkce: { required: () => true },
  ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
});

async function interact(request, response) {
  const accountId = new URL(request.url, issuer).searchParams.get("account");
  if (accountId === null) {
    response.setHeader("Content-Type", "text/html");
    return response.end('<form><input name="account" aria-label="Account"></form>');
  }
  if (!(accountId in accounts)) return provider.interactionFinished(request, response, { error: "access_denied" });
  const { params } = await provider.interactionDetails(request, response);
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  return provider.interactionFinished(request, response, {
    login: { accountId },
    consent: { grantId: await grant.save() },
  });
}

const answer = provider.callback();
server.on("request", (request, response) =>
  (request.url.startsWith("/interaction/") ? interact : answer)(request, response),
);
console.log("ready");
