"use client";

import { CloudOff, Lock, SearchX } from "lucide-react";
import Link from "next/link";
import { sentence } from "@/lib/format";
import { Button } from "./ui/button";
import { Empty } from "./ui/empty";

export function ErrorPage({ status, message, hint }: { status: number; message: string; hint?: string }) {
  return (
    <div role="alert" className="flex min-h-[60vh]">
      <Empty icon={status === 403 ? Lock : status < 500 ? SearchX : CloudOff} title={sentence(message)}>
        {hint && <p>{hint}</p>}
        {status < 500 ? (
          <Button asChild variant="outline" className="text-foreground">
            <Link href="/runs">Go to the runs</Link>
          </Button>
        ) : (
          <Button onClick={() => location.reload()}>Try again</Button>
        )}
      </Empty>
    </div>
  );
}
