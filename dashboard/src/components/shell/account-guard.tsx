"use client";

import { Lock } from "lucide-react";
import { type ReactNode, useEffect } from "react";
import { Empty } from "@/components/ui/empty";
import { useViewer } from "@/hooks/use-viewer";
import { accountChanged } from "@/lib/client";

/**
 * When a link is followed, Next keeps the shell and fetches only the page, with the browser's current cookie.
 * This hides a page that was rendered for a different principal from the one that the shell shows.
 */
export function AccountGuard({ principal, children }: { principal: string; children: ReactNode }) {
  const otherAccount = useViewer().id !== principal;
  useEffect(() => {
    if (otherAccount) accountChanged.set(true);
  }, [otherAccount]);
  if (!otherAccount) return children;
  return <Empty icon={Lock} title="This page was made for another account" />;
}
