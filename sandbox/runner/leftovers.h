/* Says how long processes that outlive a program may go on writing, as the tee in "exec > >(tee log)" does. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct leftovers {
    long deadline_ms;  /* by now_ms() */
    long latest_ms;    /* the deadline is not put off beyond this */
    long first_cpu_ms; /* the CPU time that they had used at the first deadline, or -1 before it */
    pid_t group;       /* their process group, or 0 if they are all of the sandbox's processes */
};

/* Call when the program has ended. */
struct leftovers leftovers_begin(pid_t group);

/* Call at the deadline. Puts it off and returns true if they have work to do and have been given too little CPU for it.
 */
bool leftovers_extend(struct leftovers *leftovers);
