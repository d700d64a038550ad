import { ChevronLeft, ChevronRight } from "lucide-react";
import Link from "next/link";
import { Button } from "./ui/button";

/** With no href, there is nothing that way. */
interface Way {
  name: string;
  href: string | null | undefined;
}

export function Pager({ back, on }: { back: Way; on: Way }) {
  if (!back.href && !on.href) return null;
  return (
    <nav aria-label="Paging" className="flex">
      {back.href && (
        <Button asChild variant="outline">
          <Link href={back.href} prefetch={false}>
            <ChevronLeft />
            {back.name}
          </Link>
        </Button>
      )}
      {on.href && (
        <Button asChild variant="outline" className="ml-auto">
          <Link href={on.href} prefetch={false}>
            {on.name}
            <ChevronRight />
          </Link>
        </Button>
      )}
    </nav>
  );
}
