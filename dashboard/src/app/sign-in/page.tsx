import { Logo } from "@/components/logo";
import { SignIn } from "@/components/sign-in/sign-in";
import { Card } from "@/components/ui/card";
import { settings } from "@/server/settings";
import { connection } from "next/server";

export const metadata = { title: "Sign in" };

export default async function SignInPage() {
  await connection();
  return (
    <main className="mx-auto grid max-w-md grid-cols-1 justify-items-center gap-6 px-4 pt-[16vh]">
      <Logo />
      <Card className="grid w-full grid-cols-1 gap-3 p-6">
        <SignIn provider={settings().oidc?.issuer.host} />
      </Card>
    </main>
  );
}
