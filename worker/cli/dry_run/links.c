#include "cli/dry_run/links.h"

#include <string.h>

#define WORKSPACE "/workspace"

static const char *within(const char *folder, const char *target)
{
    size_t length = strlen(folder);

    return strncmp(target, folder, length) == 0 && (!target[length] || target[length] == '/') ? target + length : NULL;
}

char *link_for_sandbox(const char *root, struct span target)
{
    AUTO_FREE char *text = span_string(target);

    if (within(root, text))
        return mem_printf(WORKSPACE "%s", within(root, text));
    return within(WORKSPACE, text) ? NULL : mem_string(text);
}

char *link_for_host(const char *root, struct span target)
{
    AUTO_FREE char *text = span_string(target);

    return within(WORKSPACE, text) ? mem_printf("%s%s", root, within(WORKSPACE, text)) : mem_string(text);
}

const char *link_within_workspace(const char *target)
{
    return within(WORKSPACE, target);
}
