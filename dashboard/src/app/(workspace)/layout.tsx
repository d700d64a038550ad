import { Shell } from "@/components/shell/shell";
import { ApiError } from "@/lib/api-error";
import type { LanguageDetails } from "@/lib/types";
import { catchApiError, load, loadMe } from "@/server/load";
import { renderError } from "./workspace-page";

export default async function WorkspaceLayout({ children }: LayoutProps<"/">) {
  const loaded = await catchApiError(Promise.all([loadMe(), load<LanguageDetails[]>("/dashboard/languages")]));
  if (loaded instanceof ApiError) return renderError(loaded);
  const [me, languages] = loaded;
  return (
    <Shell me={me} languages={languages.data}>
      {children}
    </Shell>
  );
}
