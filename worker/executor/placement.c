#include "executor/placement.h"

#include "common/text.h"
#include "executor/engine/frames.h"

#include <string.h>

/* A zip made on a Mac holds each file's attributes in a binary file "._NAME", beside it or under "__MACOSX/". */
static bool is_mac_metadata(struct span path)
{
    AUTO_FREE char *rooted = mem_printf("/%.*s", (int)path.length, path.data);

    return strstr(rooted, "/._") || strstr(rooted, "/__MACOSX/");
}

bool placement_is_source(const cJSON *language, const struct job_file *file)
{
    const cJSON *extension;

    cJSON_ArrayForEach (extension, json_get(language, "extensions"))
        if (cJSON_IsString(extension) && span_ends(file->path, extension->valuestring)) {
            struct frame_file head = job_describe_file(file, NULL);

            return head.type == TYPE_FILE && !(head.flags & FILE_LEFT_OUT) && !is_mac_metadata(file->path);
        }
    return false;
}

/* Some interpreters take a byte-order mark or a CR for part of the program. */
static bool is_unclean(const cJSON *language, struct span text)
{
    return cJSON_IsTrue(json_get(language, "unix_text")) && text.length > 0 &&
           (text_byte_order_mark(text) == MARK_UTF8 || memchr(text.data, '\r', text.length)) && text_is_valid(text);
}

static bool is_entry(const struct job *job, const struct job_file *file)
{
    return job->entry && span_is(file->path, job->entry);
}

static bool is_utf16(const struct job_file *file)
{
    return text_byte_order_mark(file->content) == MARK_UTF16;
}

/* A test runner or a linter reads the sources where they lie, and so does what serves a solution's calls. For those
 * they are cleaned in place. */
static bool runs_entry_alone(const struct job *job)
{
    return strcmp(job->mode, "run") == 0 && !job->commands;
}

struct placement placement_of(const cJSON *language, const struct job *job)
{
    struct placement placement = {0};

    for (size_t i = 0; runs_entry_alone(job) && i < job->file_count; i++) {
        const struct job_file *file = &job->files[i];

        if (!is_entry(job, file)) {
            placement.has_unclean_sources |= placement_is_source(language, file) && is_unclean(language, file->content);
        } else if (file->is_source ? job->dry_run.data || job->session.data
                                   : job_describe_file(file, NULL).type == TYPE_SCRIPT) {
            placement.script = file;
        } else if (!file->is_source && (is_utf16(file) || is_unclean(language, file->content))) {
            placement.script = file;
            placement.is_copy = true;
            placement.command = json_get(json_get(language, "cleaned"), "run");
        }
    }
    placement.entry = mem_printf("%s%s", placement.script && !placement.command ? SCRIPT_FOLDER "/" : "",
                                 job->entry ? job->entry : "");
    return placement;
}

void placement_free(struct placement *placement)
{
    mem_release(&placement->entry);
}

/* Appends the text that is run for a file. The database has converted an entry point that is UTF-16. */
static void add_cleaned(struct buf *out, const cJSON *language, const struct job *job, const struct job_file *file)
{
    AUTO_BUF text = {0};

    buf_add(&text, is_entry(job, file) && is_utf16(file) ? job->source : file->content);
    if (is_unclean(language, buf_span(&text)))
        text_to_unix(&text);
    buf_add(out, buf_span(&text));
}

static void put_file(struct buf *frames, const cJSON *language, const struct job *job, const struct job_file *file)
{
    AUTO_BUF hard_link = {0};
    AUTO_BUF cleaned = {0};
    struct frame_file head = job_describe_file(file, &hard_link);
    struct span parts[] = {SPAN_OF_STRUCT(head), file->path, buf_span(&hard_link), file->content};

    if (file->is_source || (!runs_entry_alone(job) && (is_entry(job, file) || placement_is_source(language, file)))) {
        add_cleaned(&cleaned, language, job, file);
        parts[3] = buf_span(&cleaned);
    }
    frame_put(frames, FRAME_FILE, parts, COUNT(parts));
}

static void put_script(struct buf *frames, const cJSON *language, const struct job *job,
                       const struct placement *placement)
{
    const char *prefix = placement->command ? json_string(json_get(language, "cleaned"), "prefix") : NULL;
    struct frame_file head = {.type = TYPE_SCRIPT, .path_length = (uint32_t)placement->script->path.length};
    AUTO_BUF text = {0};

    if (cJSON_IsTrue(json_get(language, "imports_beside_entry")) && !job->session.data)
        head.flags = FILE_LINKS_BESIDE;
    buf_printf(&text, "%s", prefix ? prefix : "");
    add_cleaned(&text, language, job, placement->script);
    frame_put(frames, FRAME_FILE, (struct span[]){SPAN_OF_STRUCT(head), placement->script->path, buf_span(&text)}, 3);
}

void placement_put_files(struct buf *frames, const cJSON *language, const struct job *job)
{
    AUTO_PLACEMENT placement = placement_of(language, job);

    for (size_t i = 0; i < job->file_count; i++)
        if (&job->files[i] != placement.script || placement.is_copy)
            put_file(frames, language, job, &job->files[i]);
    /* An interpreter is given its cell's source in another way. */
    if (placement.script && !(job->session.data && json_get(language, "cells")))
        put_script(frames, language, job, &placement);
}
