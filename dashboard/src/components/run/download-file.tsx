import { Download } from "lucide-react";
import { IconButton } from "@/components/ui/button";
import { useApiLink } from "@/hooks/use-viewer";
import type { Side } from "@/lib/files";
import { visible } from "@/lib/format";

export function DownloadFile({ run, path, side }: { run: string; path: string; side: Side }) {
  const link = useApiLink();
  return (
    <IconButton asChild label={`Download ${visible(path)}`}>
      <a href={link("/dashboard/file", { run, path, side })} download={path.split("/").at(-1)}>
        <Download />
      </a>
    </IconButton>
  );
}
