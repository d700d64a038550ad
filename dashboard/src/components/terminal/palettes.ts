import type { ITheme } from "@xterm/xterm";

/** The colours of globals.css, repeated because xterm.js cannot compute contrast from CSS variables. */
export const palettes: Record<"light" | "dark", ITheme> = {
  light: {
    background: "#ffffff",
    foreground: "#16191d",
    selectionBackground: "#0b62cf40",
    scrollbarSliderBackground: "#16191d1a",
    red: "#c4262e",
    green: "#17753a",
    yellow: "#955a00",
    blue: "#0b62cf",
    magenta: "#7b3fd0",
    cyan: "#0b7568",
  },
  dark: {
    background: "#14171b",
    foreground: "#e4e7eb",
    selectionBackground: "#6db2ff50",
    scrollbarSliderBackground: "#e4e7eb1a",
    red: "#ff7f7a",
    green: "#56d07f",
    yellow: "#e9b24a",
    blue: "#6db2ff",
    magenta: "#c4a1ff",
    cyan: "#3ecfb8",
  },
};
