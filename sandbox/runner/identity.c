#include "identity.h"

#include "wire.h"

#include <errno.h>
#include <grp.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

void identity_empty_bounding_set(void)
{
    for (int capability = 0; prctl(PR_CAPBSET_DROP, capability, 0, 0, 0) == 0;)
        capability++;
    if (errno != EINVAL)
        wire_fault("empty the bounding set");
}

static int keep_only(uint32_t kept)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[2] = {{.effective = kept, .permitted = kept}};

    return (int)syscall(SYS_capset, &header, sets);
}

void identity_drop_capabilities(void)
{
    if (keep_only(1U << CAP_SETUID | 1U << CAP_SETGID | 1U << CAP_KILL | 1U << CAP_DAC_READ_SEARCH) < 0)
        wire_fault("drop capabilities");
}

void identity_drop_all_capabilities(void)
{
    if (keep_only(0) < 0)
        wire_fault("drop capabilities");
}

void identity_create_as_program(bool as_program)
{
    /* gVisor has no setfsuid, so the effective ids change. Only uid 0 may change the group, hence the order. */
    if (as_program ? setegid(PROGRAM_UID) < 0 || seteuid(PROGRAM_UID) < 0 : seteuid(0) < 0 || setegid(0) < 0)
        wire_fault("change its identity");
}

int identity_become_program(void)
{
    if (setgroups(0, NULL) < 0 || setresgid(PROGRAM_UID, PROGRAM_UID, PROGRAM_UID) < 0 ||
        setresuid(PROGRAM_UID, PROGRAM_UID, PROGRAM_UID) < 0)
        return -1;
    /* The kernel clears them only for a process that was uid 0, which a template's fork never was here. */
    return keep_only(0);
}
