import type { Draft } from "./draft";

interface Example {
  name: string;
  draft: Partial<Draft>;
}

export const programs: Example[] = [
  {
    name: "Live output",
    draft: {
      language: "python",
      source: `import sys
import time

for n in range(5, 0, -1):
    print(f"{n}...")
    time.sleep(0.6)
print("this line goes to stderr", file=sys.stderr)
print("\\033[32mlift-off\\033[0m")
`,
    },
  },
  {
    name: "Draw a chart",
    draft: {
      language: "python",
      source: `import matplotlib.pyplot as plt
import numpy as np

t = np.linspace(0, 12, 400)
plt.figure(figsize=(7, 3))
plt.plot(t, np.exp(-t / 4) * np.cos(3 * t))
plt.title("A damped wave")
plt.savefig("wave.png")
print("saved wave.png")
`,
    },
  },
  {
    name: "List the network interfaces",
    draft: {
      language: "python",
      source: `import socket

# There is no interface but the sandbox's own loopback.
print([name for _, name in socket.if_nameindex()])
`,
    },
  },
  {
    name: "Catch a buffer overflow",
    draft: {
      language: "cpp",
      source: `#include <iostream>
#include <vector>

int main() {
    std::vector<int> squares(8);
    int *cell = squares.data();
    for (int i = 0; i <= 8; i++)
        cell[i] = i * i;
    std::cout << squares.back() << '\\n';
}
`,
    },
  },
  {
    name: "Count words in stdin",
    draft: {
      language: "javascript",
      stdin: "the moat is deep and the moat is wide\n",
      source: `const text = require("node:fs").readFileSync(0, "utf8");
const counts = {};
for (const word of text.match(/\\w+/g) ?? []) counts[word] = (counts[word] ?? 0) + 1;
console.table(counts);
`,
    },
  },
  {
    name: "Look around the sandbox",
    draft: {
      language: "bash",
      source: `id
df -h /workspace /tmp
touch /etc/hello
echo "only the workspace comes back" > note.txt
`,
    },
  },
];

export const tasks: Example[] = [
  {
    name: "Roman numerals",
    draft: {
      language: "python",
      task: "Write to_roman(n) and from_roman(text) for 1 to 3999. Check that each undoes the other.",
    },
  },
  {
    name: "A ring buffer",
    draft: {
      language: "cpp",
      task: "Write a ring buffer of fixed capacity, as a template, with tests for wrapping round.",
    },
  },
  {
    name: "An LRU cache",
    draft: {
      language: "javascript",
      task: "Write an LRU cache class with get and put in constant time, and test which key is evicted.",
    },
  },
];
