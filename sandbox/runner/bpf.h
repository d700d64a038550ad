/* For the small seccomp programs that are written by hand. */
#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

/* Of an argument, this loads the low half on a little-endian machine. */
#define LOAD(member) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, member))
#define SKIP(test, value, if_so, if_not) BPF_JUMP(BPF_JMP | (test) | BPF_K, (value), (if_so), (if_not))
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, (action))

/* Returns -1 with errno set. */
static inline int bpf_install(struct sock_filter *program, size_t bytes)
{
    return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                 &(struct sock_fprog){(unsigned short)(bytes / sizeof *program), program});
}
