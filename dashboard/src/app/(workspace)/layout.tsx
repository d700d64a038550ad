import { Shell } from "@/components/shell/shell";
import { ApiError } from "@/lib/api-error";
import type { LanguageDetails } from "@/lib/types";
import { attempt, load, loadMe } from "@/server/load";
import { explain } from "./explained";

export default async function WorkspaceLayout({ children }: LayoutProps<"/">) {
  const loaded = await attempt(Promise.all([loadMe(), load<LanguageDetails[]>("/dashboard/languages")]));
  if (loaded instanceof ApiError) return explain(loaded);
  const [me, languages] = loaded;
  return (
    <Shell me={me} languages={languages.data}>
      {children}
    </Shell>
  );
}
