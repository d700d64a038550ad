import { draftFrom } from "@/components/new/draft";
import { NewRun } from "@/components/new/new-run";
import { address, pick } from "@/lib/address";
import type { Execution, Given, Language, PolicyExplanation, Run } from "@/lib/types";
import { load } from "@/server/load";
import { workspacePage } from "../workspace-page";

export const metadata = { title: "New run" };

async function loadDraft(id: string) {
  const [run, execution] = await Promise.all([
    load<Run>(`/v1/runs/${encodeURIComponent(id)}?output=none`),
    load<Execution | null>(address("/dashboard/execution", { run: id })),
  ]);
  const given = await load<Given>(address("/dashboard/copy", { run: id, execution: execution.data?.number }));
  return draftFrom(run.data, execution.data, given.data);
}

export default workspacePage(async function NewRunPage({ searchParams }: PageProps<"/new">) {
  const { from } = pick(await searchParams, ["from"]);
  const [languages, policy, given] = await Promise.all([
    load<Language[]>("/v1/languages"),
    load<PolicyExplanation>("/v1/policy"),
    from ? loadDraft(from) : undefined,
  ]);
  return <NewRun key={from} languages={languages.data} policy={policy.data.text} given={given} />;
});
