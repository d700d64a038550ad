#include "executor/engine/filter.h"

#include "common/assets.h"
#include "common/files.h"
#include "common/json.h"

#include <errno.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <unistd.h>

#define MOST_ARGUMENTS 6
#define OPTIMIZE_AS_TREE 2

static uint32_t action_of(const cJSON *rule, const char *action, const char *number)
{
    return span_is(span_of(json_string(rule, action)), "SCMP_ACT_ALLOW")
               ? SCMP_ACT_ALLOW
               : SCMP_ACT_ERRNO((uint32_t)json_integer(rule, number, EPERM));
}

static int add_rule(scmp_filter_ctx context, const cJSON *rule, struct error *err)
{
    struct scmp_arg_cmp tests[MOST_ARGUMENTS];
    const cJSON *item;
    unsigned count = 0;

    cJSON_ArrayForEach (item, json_get(rule, "args")) {
        struct span op = span_of(json_string(item, "op"));

        if (count == MOST_ARGUMENTS || !(span_is(op, "SCMP_CMP_EQ") || span_is(op, "SCMP_CMP_MASKED_EQ")))
            return error_set(err, "it has a comparison that is not supported");
        tests[count++] = (struct scmp_arg_cmp){
            (unsigned)json_integer(item, "index", 0), span_is(op, "SCMP_CMP_EQ") ? SCMP_CMP_EQ : SCMP_CMP_MASKED_EQ,
            (scmp_datum_t)json_integer(item, "value", 0), (scmp_datum_t)json_integer(item, "valueTwo", 0)};
    }
    cJSON_ArrayForEach (item, json_get(rule, "names")) {
        /* A call that this architecture lacks has a negative number. */
        int call = seccomp_syscall_resolve_name(item->valuestring);

        if (call >= 0 && seccomp_rule_add_array(context, action_of(rule, "action", "errnoRet"), call, count, tests) < 0)
            return error_set(err, "its rule for %s was refused", item->valuestring);
    }
    return 0;
}

static int compile(scmp_filter_ctx context, const cJSON *profile, struct buf *program, struct error *err)
{
    AUTO_CLOSE int fd = memfd_create("seccomp", MFD_CLOEXEC);
    const cJSON *rule;

    cJSON_ArrayForEach (rule, json_get(profile, "syscalls"))
        if (add_rule(context, rule, err) < 0)
            return -1;
    /* gVisor interprets the program at every call, so a tree is worth having in place of a list. */
    seccomp_attr_set(context, SCMP_FLTATR_CTL_OPTIMIZE, OPTIMIZE_AS_TREE);
    if (fd < 0 || seccomp_export_bpf(context, fd) < 0 || lseek(fd, 0, SEEK_SET) < 0)
        return error_errno(err, "could not export it");
    return file_read_fd(fd, "the program", 1 << 20, program, err);
}

int filter_compile(struct buf *program, struct error *err)
{
    AUTO_JSON *profile = json_parse(asset_text("sandbox/seccomp.json"), err);
    scmp_filter_ctx context = mem_checked(seccomp_init(action_of(profile, "defaultAction", "defaultErrnoRet")));
    int result = profile ? compile(context, profile, program, err) : -1;

    seccomp_release(context);
    return result < 0 ? error_wrap(err, "could not compile the seccomp filter") : 0;
}
