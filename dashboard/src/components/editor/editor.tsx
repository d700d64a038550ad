"use client";

import dynamic from "next/dynamic";

/** It fills what is left of a flex column. */
export const Editor = dynamic(() => import("./code-mirror"), { ssr: false, loading: () => <div className="flex-1" /> });
