import { ChevronLeft, ChevronRight } from "lucide-react";
import Link from "next/link";
import { Button } from "./ui/button";

/** A link to a neighbouring page. It is hidden if it has no href. */
interface PageLink {
  name: string;
  href: string | null | undefined;
}

export function Pager({ previous, next }: { previous: PageLink; next: PageLink }) {
  if (!previous.href && !next.href) return null;
  return (
    <nav aria-label="Paging" className="flex">
      {previous.href && (
        <Button asChild variant="outline">
          <Link href={previous.href} prefetch={false}>
            <ChevronLeft />
            {previous.name}
          </Link>
        </Button>
      )}
      {next.href && (
        <Button asChild variant="outline" className="ml-auto">
          <Link href={next.href} prefetch={false}>
            {next.name}
            <ChevronRight />
          </Link>
        </Button>
      )}
    </nav>
  );
}
