"use client";

import { Plus } from "lucide-react";
import { useState } from "react";
import { ActionDialog } from "@/components/action-dialog";
import { Editor } from "@/components/editor/editor";
import { Ago } from "@/components/time";
import { Button } from "@/components/ui/button";
import { Panel } from "@/components/ui/card";
import { CodeBlock } from "@/components/ui/code";
import { Dialog, DialogContent, DialogTrigger } from "@/components/ui/dialog";
import { Field, Input } from "@/components/ui/input";
import { Table, TableActions, TableCell, TableHeader, TableRow } from "@/components/ui/table";
import { useLive } from "@/hooks/use-live";
import { useViewer } from "@/hooks/use-viewer";
import { formValues } from "@/lib/address";
import { send } from "@/lib/client";
import { bytes, duration, languageName } from "@/lib/format";
import { Problem } from "@/lib/problem";
import type { Loaded, Policy } from "@/lib/types";

const EXAMPLE = { languages: ["python"], timeout_ms: 5000, memory_mb: 256 };

const asText = (rules: object) => JSON.stringify(Object.fromEntries(Object.entries(rules).sort()), null, 2);

function RulesField({ rules }: { rules: object }) {
  const [text, setText] = useState(() => asText(rules));
  return (
    <div className="flex h-80 flex-col overflow-hidden rounded-md border border-input">
      <input type="hidden" name="rules" value={text} />
      <Editor label="Rules" language="json" value={text} onChange={setText} />
    </div>
  );
}

/** With no policy, it makes one, under a name that is not taken. */
function EditPolicy({ policy, taken = [] }: { policy?: Policy; taken?: Policy[] }) {
  async function save(form: HTMLFormElement) {
    const name = policy?.name ?? formValues(form, ["name"]).name ?? "";
    if (taken.some((each) => each.name === name))
      throw new Problem(409, `there is a policy "${name}" already`, "Edit that one.");
    await send(
      "PUT",
      `/v1/policies/${encodeURIComponent(name)}`,
      (new FormData(form).get("rules") as string) || "null",
    );
  }
  return (
    <ActionDialog
      trigger={
        <Button variant="outline" size="sm">
          {policy ? "Edit" : [<Plus key="icon" />, "New policy"]}
        </Button>
      }
      title={policy ? `The policy "${policy.name}"` : "New policy"}
      description="A rule that is left out has its default. Runs already submitted keep the policy that they started with."
      verb="Save"
      action={save}
    >
      {!policy && (
        <Field label="Name">
          <Input name="name" required />
        </Field>
      )}
      <RulesField rules={policy?.rules ?? EXAMPLE} />
    </ActionDialog>
  );
}

function ViewPolicy({ policy }: { policy: Policy }) {
  return (
    <Dialog>
      <DialogTrigger asChild>
        <Button variant="outline" size="sm">
          View
        </Button>
      </DialogTrigger>
      <DialogContent title={`The policy "${policy.name}"`} description="Only an administrator can change it.">
        <CodeBlock>{asText(policy.rules)}</CodeBlock>
      </DialogContent>
    </Dialog>
  );
}

export function PolicyList({ policies }: { policies: Loaded<Policy[]> }) {
  const list = useLive(policies, 10_000);
  const admin = useViewer().has("runmoat_admin");
  return (
    <Panel title="Policies" tools={admin && <EditPolicy taken={list} />}>
      <Table>
        <TableHeader names={["Name", "Languages", "Time", "Memory", "Isolation", "Content kept", "Set"]} actions />
        <tbody>
          {list.map((policy) => {
            const { languages, timeout_ms: timeoutMs, memory_mb: memoryMb, isolation, retention } = policy.rules;
            return (
              <TableRow key={policy.name}>
                <TableCell className="font-medium">{policy.name}</TableCell>
                <TableCell>{languages === "all" ? "All" : languages.map(languageName).join(", ") || "None"}</TableCell>
                <TableCell>{duration(timeoutMs)}</TableCell>
                <TableCell>{bytes(memoryMb * 2 ** 20)}</TableCell>
                <TableCell>{isolation}</TableCell>
                <TableCell>{retention}</TableCell>
                <TableCell className="text-muted-foreground">
                  <Ago at={policy.set_at} />
                </TableCell>
                <TableActions>{admin ? <EditPolicy policy={policy} /> : <ViewPolicy policy={policy} />}</TableActions>
              </TableRow>
            );
          })}
        </tbody>
      </Table>
    </Panel>
  );
}
