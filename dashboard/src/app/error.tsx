"use client";

import { ProblemPage } from "@/components/problem-page";

export default function ErrorPage() {
  return <ProblemPage status={500} message="this page failed" hint="The dashboard's log may have the cause." />;
}
