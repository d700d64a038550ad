"use client";

import { ErrorPage } from "@/components/error-page";

export default function UnexpectedError() {
  return <ErrorPage status={500} message="this page failed" hint="The dashboard's log may have the cause." />;
}
