#include "cli/dry_run/journal.h"

#include "cli/notes.h"
#include "common/crypto.h"
#include "common/files.h"
#include "common/json.h"
#include "common/text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#define JOURNALS "journals" /* for each folder: DIGEST.lock, DIGEST.plan and DIGEST.phase */
#define RECORDS "applied"   /* RUN.DIGEST, where DIGEST is of the folder's full path */
#define ENTRY_MAX_BYTES ((size_t)2 << 30)

static const char *const phase_names[] = {"", "taking out", "putting in", "done"};

static char *path_in(const char *kind, const char *before, const char *root, const char *after)
{
    AUTO_FREE char *folder = notes_path(kind);
    char digest[SHA256_HEX_SIZE];

    crypto_sha256_hex((struct span[]){span_of(root)}, 1, digest);
    return mem_printf("%s/%s%s%s", folder, before, digest, after);
}

static char *journal_path(const char *root, const char *extension)
{
    return path_in(JOURNALS, "", root, extension);
}

static char *record_path(const char *run_id, const char *root)
{
    AUTO_FREE char *before = mem_printf("%s.", run_id);

    return path_in(RECORDS, before, root, "");
}

void journal_free(struct entry *entry)
{
    mem_release(&entry->run_id);
    mem_release(&entry->root);
    plan_free(&entry->plan);
}

static void add_bytes(cJSON *object, const char *name, const struct buf *bytes)
{
    AUTO_FREE char *text = crypto_base64(buf_span(bytes));

    cJSON_AddStringToObject(object, name, text);
}

/* The time is a string, since JSON's numbers would lose its last digits. */
static void add_node(cJSON *step, const char *name, const struct node *node)
{
    cJSON *object = cJSON_AddObjectToObject(step, name);
    AUTO_FREE char *mtime = mem_printf("%" PRId64, node->mtime_ns);

    if (node->type == NODE_NONE)
        return;
    json_add_integer(object, "type", node->type);
    json_add_integer(object, "mode", node->mode);
    json_add_integer(object, "owner", node->owner);
    json_add_integer(object, "group", node->group);
    json_add_text(object, "mtime_ns", mtime);
    json_add_text(object, "identity", node->identity);
    add_bytes(object, "content", &node->content);
    add_bytes(object, "xattrs", &node->xattrs);
}

static bool read_node(const cJSON *object, struct node *node)
{
    const char *identity = json_string(object, "identity"), *mtime = json_string(object, "mtime_ns");

    node->type = (enum node_type)json_integer(object, "type", NODE_NONE);
    node->mode = (mode_t)json_integer(object, "mode", 0);
    node->owner = (uid_t)json_integer(object, "owner", -1);
    node->group = (gid_t)json_integer(object, "group", -1);
    node->identity = identity ? mem_string(identity) : NULL;
    return node->type == NODE_NONE || (identity && mtime && text_number(mtime, INT64_MIN, INT64_MAX, &node->mtime_ns) &&
                                       crypto_unbase64_into(span_of(json_string(object, "content")), &node->content) &&
                                       crypto_unbase64_into(span_of(json_string(object, "xattrs")), &node->xattrs));
}

/* A rename is safe from a power cut only once its folder has been written out too. */
static int write_durably(const char *path, struct span content, struct error *err)
{
    AUTO_FREE char *folder = span_string((struct span){path, (size_t)(basename(path) - path)});
    AUTO_CLOSE int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (file_replace(path, content, S_IRUSR | S_IWUSR, (uid_t)-1, err) < 0)
        return -1;
    return fd < 0 || fsync(fd) < 0 ? error_errno(err, "could not write %s", path) : 0;
}

static int write_entry(const char *path, const struct entry *entry, struct error *err)
{
    AUTO_JSON *json = cJSON_CreateObject();
    AUTO_FREE char *text = NULL;
    cJSON *steps;

    json_add_text(json, "run_id", entry->run_id);
    json_add_text(json, "root", entry->root);
    cJSON_AddBoolToObject(json, "is_undo", entry->is_undo);
    steps = cJSON_AddArrayToObject(json, "steps");
    for (size_t i = 0; i < entry->plan.count; i++) {
        cJSON *step = json_append_object(steps);

        json_add_text(step, "path", entry->plan.steps[i].path);
        add_node(step, "before", &entry->plan.steps[i].before);
        add_node(step, "after", &entry->plan.steps[i].after);
    }
    text = json_print(json);
    return write_durably(path, span_of(text), err);
}

static int read_entry(const char *path, struct entry *out, struct error *err)
{
    AUTO_BUF text = {0};
    AUTO_JSON *json = file_read(path, ENTRY_MAX_BYTES, &text, err) < 0 ? NULL : json_parse(buf_span(&text).data, err);
    const cJSON *item;

    if (!json)
        return error_wrap(err, "could not read what apply kept in %s", path);
    if (!json_string(json, "run_id") || !json_string(json, "root"))
        return error_set(err, "%s is damaged", path);
    out->run_id = mem_string(json_string(json, "run_id"));
    out->root = mem_string(json_string(json, "root"));
    out->is_undo = cJSON_IsTrue(json_get(json, "is_undo"));
    cJSON_ArrayForEach (item, json_get(json, "steps")) {
        struct step *step = json_string(item, "path") ? plan_add(&out->plan, json_string(item, "path")) : NULL;

        if (!step || !read_node(json_get(item, "before"), &step->before) ||
            !read_node(json_get(item, "after"), &step->after))
            return error_set(err, "%s is damaged", path);
    }
    return 0;
}

static void prune_records(const char *folder)
{
    AUTO_STRINGS names = {0};
    struct error ignored;
    struct stat status;

    folder_list(folder, &names, &ignored);
    for (size_t i = 0; i < names.count; i++) {
        AUTO_FREE char *path = mem_printf("%s/%s", folder, names.items[i]);

        if (stat(path, &status) == 0 && time(NULL) - status.st_mtime > (time_t)RECORD_DAYS * 24 * 60 * 60)
            unlink(path);
    }
}

int journal_lock(const char *root, struct error *err)
{
    AUTO_FREE char *journals = notes_path(JOURNALS);
    AUTO_FREE char *records = notes_path(RECORDS);
    AUTO_FREE char *path = journal_path(root, ".lock");
    int fd = -1;

    if (folder_make(journals, S_IRWXU, err) == 0 && folder_make(records, S_IRWXU, err) == 0 &&
        (fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR)) < 0)
        error_errno(err, "could not write %s", path);
    if (fd < 0)
        return error_hint(err, "What undo needs is kept there. Set XDG_STATE_HOME to a folder that you can write.");
    if (flock(fd, LOCK_EX | LOCK_NB) < 0) {
        if (errno == EWOULDBLOCK)
            error_set(err, "another apply or undo is at work in %s", root);
        else
            error_errno(err, "could not lock %s", path);
        close(fd);
        return -1;
    }
    prune_records(records);
    return fd;
}

enum phase journal_phase(const char *root)
{
    AUTO_FREE char *path = journal_path(root, ".phase");
    struct error ignored;
    AUTO_FREE char *name = file_read_line(path, &ignored);

    for (enum phase phase = PHASE_TAKING_OUT; name && phase <= PHASE_DONE; phase++)
        if (strcmp(name, phase_names[phase]) == 0)
            return phase;
    return PHASE_NONE;
}

int journal_set_phase(const char *root, enum phase phase, struct error *err)
{
    AUTO_FREE char *path = journal_path(root, ".phase");

    return write_durably(path, span_of(phase_names[phase]), err);
}

int journal_begin(const struct entry *entry, struct error *err)
{
    AUTO_FREE char *path = journal_path(entry->root, ".plan");

    return write_entry(path, entry, err) < 0 ? -1 : journal_set_phase(entry->root, PHASE_TAKING_OUT, err);
}

int journal_read(const char *root, struct entry *out, struct error *err)
{
    AUTO_FREE char *path = journal_path(root, ".plan");

    return read_entry(path, out, err);
}

/* A run may be applied a few paths at a time, and its record then covers them all. */
static int update_record(const struct entry *entry, struct error *err)
{
    AUTO_FREE char *path = record_path(entry->run_id, entry->root);
    AUTO_ENTRY record = {0};

    if (entry->is_undo)
        return unlink(path) < 0 && errno != ENOENT ? error_errno(err, "could not remove %s", path) : 0;
    if (journal_read_record(entry->run_id, entry->root, &record, err) < 0)
        return -1;
    if (record.plan.count == 0)
        return write_entry(path, entry, err);
    plan_extend(&record.plan, &entry->plan);
    return write_entry(path, &record, err);
}

int journal_end(const struct entry *entry, bool was_carried_out, struct error *err)
{
    AUTO_FREE char *plan = journal_path(entry->root, ".plan");

    if ((was_carried_out && update_record(entry, err) < 0) || journal_set_phase(entry->root, PHASE_NONE, err) < 0)
        return -1;
    unlink(plan);
    return 0;
}

int journal_read_record(const char *run_id, const char *root, struct entry *out, struct error *err)
{
    AUTO_FREE char *path = record_path(run_id, root);

    return access(path, F_OK) < 0 && errno == ENOENT ? 0 : read_entry(path, out, err);
}

void journal_find_records(const char *prefix, const char *root, struct strings *run_ids)
{
    AUTO_FREE char *folder = notes_path(RECORDS);
    AUTO_STRINGS names = {0};
    struct error ignored;

    folder_list(folder, &names, &ignored);
    for (size_t i = 0; i < names.count; i++) {
        AUTO_FREE char *run_id = span_string((struct span){names.items[i], strcspn(names.items[i], ".")});
        AUTO_FREE char *path = root ? record_path(run_id, root) : NULL;

        if (strncasecmp(run_id, prefix, strlen(prefix)) == 0 && !strings_has(run_ids, run_id) &&
            (!path || strcmp(basename(path), names.items[i]) == 0))
            strings_add(run_ids, run_id);
    }
}
