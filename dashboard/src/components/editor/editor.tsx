"use client";

import dynamic from "next/dynamic";

/** The code editor, loaded only in the browser. It fills the remaining height of a flex column. */
export const Editor = dynamic(() => import("./code-mirror"), { ssr: false, loading: () => <div className="flex-1" /> });
