"use client";

import { Link2 } from "lucide-react";
import { ActionDialog, change } from "@/components/action-dialog";
import { Facts } from "@/components/facts";
import { Button } from "@/components/ui/button";
import { Panel } from "@/components/ui/card";
import { Field, Input } from "@/components/ui/input";
import { Table, TableActions, TableCell, TableHeader, TableRow } from "@/components/ui/table";
import { useLive } from "@/hooks/use-live";
import { useViewer } from "@/hooks/use-viewer";
import { formValues } from "@/lib/address";
import { visible } from "@/lib/format";
import { ApiError } from "@/lib/api-error";
import type { LinkedIdentity, Loaded } from "@/lib/types";

function LinkIdentity({ known }: { known: LinkedIdentity[] }) {
  async function link(form: HTMLFormElement) {
    const given = formValues(form, ["issuer", "subject", "principal"]);
    const old = known.find((each) => each.linked && each.issuer === given.issuer && each.subject === given.subject);
    if (old) throw new ApiError(409, `that identity is linked to ${visible(old.principal)}`, "Unlink it first.");
    await change("/dashboard/identities/link", given, "");
  }
  return (
    <ActionDialog
      trigger={
        <Button variant="outline" size="sm">
          <Link2 />
          Link an identity
        </Button>
      }
      title="Link an identity"
      description="Whoever has it signs in as the login's principal, with its runs and its roles."
      verb="Link"
      action={link}
    >
      <Field label="Issuer">
        <Input name="issuer" required />
      </Field>
      <Field label="Subject">
        <Input name="subject" required />
      </Field>
      <Field label="Login role">
        <Input name="principal" required />
      </Field>
    </ActionDialog>
  );
}

export function IdentityList({ identities }: { identities: Loaded<LinkedIdentity[]> }) {
  const list = useLive(identities, 10_000);
  const admin = useViewer().has("runmoat_admin");
  return (
    <Panel title="OIDC identities" tools={admin && <LinkIdentity known={list} />}>
      {list.length === 0 ? (
        <p className="p-4 text-muted-foreground">None has signed in or been linked.</p>
      ) : (
        <div className="max-h-[32rem] overflow-y-auto">
          <Table>
            <TableHeader names={["Signs in as", "Subject", "Issuer", "Admitted by"]} actions />
            <tbody>
              {list.map(({ issuer, subject, principal, linked }) => (
                <TableRow key={JSON.stringify([issuer, subject])}>
                  <TableCell className="font-medium">{visible(principal)}</TableCell>
                  <TableCell className="font-mono text-xs">{visible(subject)}</TableCell>
                  <TableCell className="text-muted-foreground">{visible(issuer)}</TableCell>
                  <TableCell className="text-muted-foreground">{linked ? "a link" : "oidc_admit"}</TableCell>
                  <TableActions>
                    {admin && linked && (
                      <ActionDialog
                        trigger={
                          <Button variant="outline" size="sm">
                            Unlink
                          </Button>
                        }
                        title={`Unlink it from ${visible(principal)}?`}
                        description="Its sign-ins end at once, and so do the keys that were made in them."
                        verb="Unlink"
                        destructive
                        action={() => change("/dashboard/identities/unlink", { issuer, subject }, principal)}
                      >
                        <Facts facts={{ Subject: subject, Issuer: issuer }} />
                      </ActionDialog>
                    )}
                  </TableActions>
                </TableRow>
              ))}
            </tbody>
          </Table>
        </div>
      )}
    </Panel>
  );
}
