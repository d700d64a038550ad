import { Download } from "lucide-react";
import { IconButton } from "@/components/ui/button";
import { type Side, filePath } from "@/lib/files";
import { visible } from "@/lib/format";

export function DownloadFile({ run, path, side }: { run: string; path: string; side: Side }) {
  return (
    <IconButton asChild label={`Download ${visible(path)}`}>
      <a href={`/api${filePath(run, path, side)}`} download={path.split("/").at(-1)}>
        <Download />
      </a>
    </IconButton>
  );
}
