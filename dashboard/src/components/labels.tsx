import Link from "next/link";
import { address } from "@/lib/address";
import { visible } from "@/lib/format";
import { labelText } from "@/lib/labels";

/** Each leads to the runs that share it. */
export function Labels({ labels, most = Infinity }: { labels: Record<string, unknown>; most?: number }) {
  const texts = Object.entries(labels).map(([name, value]) => labelText(name, value));
  return (
    <>
      {texts.slice(0, most).map((text) => (
        <Link
          key={text}
          href={address("/runs", { q: text })}
          prefetch={false}
          title={visible(text)}
          className="relative max-w-56 truncate rounded border px-1.5 text-xs/5 text-muted-foreground hover:text-foreground"
        >
          {visible(text)}
        </Link>
      ))}
      {texts.length > most && <span className="text-xs text-muted-foreground">+{texts.length - most}</span>}
    </>
  );
}
