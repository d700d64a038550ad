"""One program in each language, whose result can be told from its arguments.

Each prints a random token first and last, and writes it to a file, so a result that mixes two attempts is seen.
The arguments are its number, how many lines to print on each side of a pause, and the pause in milliseconds.
"""

SOURCES = {
    # A fourth argument is a time to pause until. A long run is then quick when it is retried.
    "bash": """token=$SRANDOM; echo $token
seq -f "$1 %.0f" 1 $2
pause=$(( ${4:-0} > EPOCHSECONDS ? ($4 - EPOCHSECONDS) * 1000 : $3 ))
sleep ${pause}e-3
seq -f "$1 %.0f" $(($2 + 1)) $(($2 * 2))
echo "end of $1" >&2; printf $token >token; echo $token
exit $(($1 % 7 ? 0 : 3))""",
    "python": """import os, sys, time
n, lines, pause = map(int, sys.argv[1:])
print(token := int.from_bytes(os.urandom(4)))
for line in range(1, 2 * lines + 1):
    print(n, line)
    if line == lines: time.sleep(pause / 1000)
print("end of", n, file=sys.stderr)
with open("token", "w") as file: file.write(str(token))
print(token)
sys.exit(0 if n % 7 else 3)""",
    "javascript": """const [n, lines, pause] = process.argv.slice(2).map(Number), token = `${Math.random()}`;
const print = from => { for (let i = 1; i <= lines; i++) console.log(`${n} ${from + i}`); };
console.log(token); print(0);
setTimeout(() => {
    print(lines); console.error(`end of ${n}`); require('fs').writeFileSync('token', token); console.log(token);
    process.exitCode = n % 7 ? 0 : 3;
}, pause);""",
    "cpp": r"""#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
int main(int, char **argv) {
    int n = atoi(argv[1]), lines = atoi(argv[2]);
    unsigned token = arc4random();
    printf("%u\n", token);
    for (int line = 1; line <= 2 * lines; line++) {
        printf("%d %d\n", n, line);
        if (line == lines) { fflush(stdout); usleep(1000 * atoi(argv[3])); }
    }
    fprintf(stderr, "end of %d\n", n);
    fprintf(fopen("token", "w"), "%u", token);
    printf("%u\n", token);
    return n % 7 ? 0 : 3;
}""",
}


def right_result(number, lines, token):
    """Its status, exit code, stdout and stderr."""
    counting = "".join(f"{number} {line}\n" for line in range(1, 2 * lines + 1))
    ending = ("succeeded", 0) if number % 7 else ("failed", 3)
    return (*ending, f"{token}\n{counting}{token}\n", f"end of {number}\n")
