#include "cli/dry_run/doubts.h"

#include "cli/dry_run/links.h"
#include "cli/dry_run/transaction.h"
#include "common/text.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#define MOST_LINKS_FOLLOWED 40 /* as in Linux */
#define MOST_OF_A_KIND 5

struct folder {
    const struct changeset *changeset;
    int fd;
    const char *root;
};

/* What a path will be once the chosen edits are made. For a link, *target is set as a sandbox would have it. */
static enum node_type type_after(const struct folder *folder, const char *path, char **target)
{
    const struct edit *edit = changeset_find(folder->changeset, path);
    AUTO_NODE node = {0};

    if (edit && edit->is_chosen) {
        *target = edit->after.type == NODE_LINK ? span_string(buf_span(&edit->after.content)) : NULL;
        return edit->after.type;
    }
    node_examine(folder->fd, path, &node);
    *target = node.type == NODE_LINK ? link_for_sandbox(folder->root, buf_span(&node.content)) : NULL;
    return node.type;
}

/* Drops the last name of a path. */
static void go_up(struct buf *path)
{
    const char *slash = strrchr(buf_span(path).data, '/');

    path->length = slash ? (size_t)(slash - path->data) : 0;
    if (path->data)
        path->data[path->length] = '\0';
}

/* Follows a path as the kernel will. A ".." after a name that is missing could lead anywhere once that name is made. */
static bool leads_out(const struct folder *folder, const char *path)
{
    AUTO_FREE char *names = mem_string(path);
    AUTO_BUF at = {0};
    bool is_lost = false;
    int followed = 0;

    for (char *rest = names, *name; (name = strsep(&rest, "/"));) {
        AUTO_FREE char *target = NULL;
        enum node_type type;
        const char *inside;

        if (strcmp(name, "..") == 0 && (is_lost || at.length == 0))
            return true;
        if (strcmp(name, "..") == 0)
            go_up(&at);
        if (!name[0] || strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
            continue;
        buf_printf(&at, "%s%s", at.length > 0 ? "/" : "", name);
        type = is_lost ? NODE_NONE : type_after(folder, at.data, &target);
        is_lost = type != NODE_FOLDER && type != NODE_LINK;
        if (type != NODE_LINK)
            continue;
        inside = target && target[0] == '/' ? link_within_workspace(target) : target;
        if (!inside || ++followed > MOST_LINKS_FOLLOWED)
            return !inside; /* a loop leads nowhere */
        do
            go_up(&at);
        while (target[0] == '/' && at.length > 0);
        rest = mem_printf("%s/%s", inside, rest ? rest : "");
        free(names);
        names = rest;
    }
    return false;
}

static bool is_new_link_out(const struct folder *folder, const struct edit *edit)
{
    return edit->after.type == NODE_LINK &&
           !(edit->before.type == NODE_LINK &&
             span_equal(buf_span(&edit->before.content), buf_span(&edit->after.content))) &&
           leads_out(folder, edit->path);
}

/* One that was set-id already may be moved, but not changed. */
static bool is_new_set_id(const struct folder *folder, const struct edit *edit)
{
    const struct edit *origin = changeset_find(folder->changeset, edit->origin);

    if (edit->after.type != NODE_FILE || edit->after.mode == UNSTATED_MODE || !(edit->after.mode & SET_ID_BITS))
        return false;
    return !origin || !origin->is_chosen || origin->before.mode != edit->after.mode ||
           !span_equal(buf_span(&origin->before.content), buf_span(&edit->after.content));
}

/* A file system may ignore the case of letters. */
static bool has_name(const struct edit *edit, const char *name)
{
    AUTO_FREE char *padded_path = mem_printf("/%s/", edit->path);
    AUTO_FREE char *padded_name = mem_printf("/%s/", name);

    return strcasestr(padded_path, padded_name) != NULL;
}

static bool is_in_git(const struct folder *folder, const struct edit *edit)
{
    (void)folder;
    return has_name(edit, ".git");
}

static bool is_in_stage(const struct folder *folder, const struct edit *edit)
{
    (void)folder;
    return has_name(edit, STAGE_NAME);
}

static const struct rule {
    bool (*is_broken_by)(const struct folder *folder, const struct edit *edit);
    const char *sentence_end, *hint;
} rules[] = {
    {is_in_git, "is in .git, where nothing is ever applied", "Have the script leave .git alone."},
    {is_in_stage, "has a name that apply keeps for its own use", "Have the script use another name."},
    {is_new_link_out, "is a link that leads out of the folder, which apply never makes", "Make that link yourself."},
    {is_new_set_id, "is a set-id file, which apply never makes",
     "--partial writes it without that bit, which you can then set yourself."},
};

static void add_doubt(struct changeset *changeset, const char *reason, const char *hint)
{
    cJSON *doubt = json_append_object(changeset->doubts);

    json_add_text(doubt, "reason", reason);
    json_add_text(doubt, "hint", hint);
}

static void apply_rule(struct changeset *changeset, const struct folder *folder, const struct rule *rule)
{
    AUTO_FREE bool *broken = mem_zeroed(changeset->count + 1);
    size_t count = 0;

    /* All are judged before any is taken out, since a link is judged by the others that it leads through. */
    for (size_t i = 0; i < changeset->count; i++)
        broken[i] = changeset->edits[i].is_chosen && rule->is_broken_by(folder, &changeset->edits[i]);
    for (size_t i = 0; i < changeset->count; i++) {
        struct edit *edit = &changeset->edits[i];

        if (broken[i] && rule->is_broken_by == is_new_set_id)
            edit->after.mode &= ~(mode_t)SET_ID_BITS;
        else if (broken[i])
            edit->is_chosen = false;
        if (broken[i] && !edit->is_minor && ++count <= MOST_OF_A_KIND) {
            AUTO_FREE char *reason = mem_printf("\"%s\" %s.", edit->path, rule->sentence_end);

            add_doubt(changeset, reason, rule->hint);
        }
    }
    if (count > MOST_OF_A_KIND) {
        AUTO_FREE char *rest = mem_printf("There are %zu more of that kind.", count - MOST_OF_A_KIND);

        add_doubt(changeset, rest, NULL);
    }
}

void doubts_add_local(struct changeset *changeset, int folder, const char *root)
{
    for (size_t i = 0; i < COUNT(rules); i++)
        apply_rule(changeset, &(struct folder){changeset, folder, root}, &rules[i]);
}

void doubts_add_local_at(struct changeset *changeset, const char *path)
{
    AUTO_FREE char *root = realpath(path, NULL);
    AUTO_CLOSE int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    doubts_add_local(changeset, folder, root ? root : path);
}

bool doubts_exist(const struct changeset *changeset)
{
    return changeset->doubts->child != NULL;
}

void doubts_show(FILE *out, const struct changeset *changeset)
{
    const cJSON *doubt;

    if (doubts_exist(changeset))
        fputs("\nRun for real, the script might leave the folder otherwise:\n", out);
    cJSON_ArrayForEach (doubt, changeset->doubts) {
        fputs("  - ", out);
        text_show_span(out, span_of(json_string(doubt, "reason")), SHOW_ONE_LINE);
        if (json_string(doubt, "hint")) {
            fputs("\n    ", out);
            text_show(out, json_string(doubt, "hint"), SHOW_ONE_LINE);
        }
        fputc('\n', out);
    }
}
