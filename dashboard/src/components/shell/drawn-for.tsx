"use client";

import { Lock } from "lucide-react";
import { type ReactNode, useEffect } from "react";
import { Empty } from "@/components/ui/empty";
import { useViewer } from "@/hooks/use-viewer";
import { accountChanged } from "@/lib/client";

/**
 * When a link is followed, Next keeps the shell and fetches only the page, with whatever cookie the browser has by then.
 * This withholds a page that was made for another principal than the one whose name is in the shell.
 */
export function DrawnFor({ principal, children }: { principal: string; children: ReactNode }) {
  const foreign = useViewer().id !== principal;
  useEffect(() => {
    if (foreign) accountChanged.set(true);
  }, [foreign]);
  if (!foreign) return children;
  return <Empty icon={Lock} title="This page was made for another account" />;
}
