#include "executor/job.h"

#include "common/text.h"

#include <stdlib.h>
#include <string.h>

void job_add_file(struct job *job, struct job_file file)
{
    job->files = mem_checked(reallocarray(job->files, job->file_count + 1, sizeof *job->files));
    job->files[job->file_count++] = file;
}

static void add_piece(struct job *job, struct span sha256)
{
    job->pieces = mem_checked(reallocarray(job->pieces, job->piece_count + 1, sizeof *job->pieces));
    job->pieces[job->piece_count++] = (struct job_file){.sha256 = sha256};
}

static bool set_once(char **field, struct span value)
{
    if (*field)
        return false;
    *field = span_string(value);
    return true;
}

static bool read_field(struct job *job, struct span name, struct span value)
{
    if (span_is(name, "language"))
        return set_once(&job->language, value);
    if (span_is(name, "mode"))
        return set_once(&job->mode, value);
    if (span_is(name, "profile"))
        return set_once(&job->profile, value);
    if (span_is(name, "entry"))
        return set_once(&job->entry, value);
    if (span_is(name, "source"))
        job->source = value;
    else if (span_is(name, "dry_run"))
        job->dry_run = value;
    else if (span_is(name, "env"))
        job->env = value;
    else if (span_is(name, "session"))
        job->session = value;
    else if (span_is(name, "interactive"))
        job->is_interactive = true;
    else if (span_is(name, "stdin"))
        job->input = value;
    else if (span_is(name, "expected_stdout"))
        job->expected_stdout = value;
    else if (span_is(name, "problem_sha256"))
        add_piece(job, value);
    else if (span_is(name, "arg"))
        strings_adopt(&job->args, span_string(value));
    else if (span_is(name, "package"))
        strings_adopt(&job->packages, span_string(value));
    else if (span_is(name, "file") || span_is(name, "executable"))
        job_add_file(job, (struct job_file){.path = value, .executable = span_is(name, "executable")});
    else if (span_is(name, "content") && job->file_count > 0)
        job->files[job->file_count - 1].content = value;
    else if (span_is(name, "content_sha256") && job->file_count > 0)
        job->files[job->file_count - 1].sha256 = value;
    else if (span_is(name, "attributes") && job->file_count > 0)
        job->files[job->file_count - 1].attributes = value;
    else
        return false;
    return true;
}

int job_read_fields(struct span bytes, struct job *job, struct error *err)
{
    struct span name, value;

    *job = (struct job){.next_piece = 1};
    while (bytes.length > 0)
        if (!span_take_sized(&bytes, &name) || !span_take_sized(&bytes, &value) || !read_field(job, name, value))
            return error_set(err, "its job is malformed, or newer than this worker");
    return 0;
}

int job_parse(struct span bytes, struct job *job, struct error *err)
{
    if (job_read_fields(bytes, job, err) < 0)
        return -1;
    if (!job->language || !job->mode || !job->profile)
        return error_set(err, "its job is incomplete");
    if (!job->entry)
        return 0;
    for (size_t i = 0; i < job->file_count; i++)
        if (span_is(job->files[i].path, job->entry))
            return 0;
    job_add_file(job, (struct job_file){.path = span_of(job->entry), .content = job->source, .is_source = true});
    return 0;
}

static void find_file(struct job_file *file, struct file_cache *cache, const char *principal_id,
                      const struct job_file **missing)
{
    if (!file->sha256.data || file->cached)
        return;
    file->cached = file_cache_hold(cache, principal_id, file->sha256);
    if (file->cached)
        file->content = buf_span(&file->cached->bytes);
    else if (!*missing)
        *missing = file;
}

const struct job_file *job_find_files(struct job *job, struct file_cache *cache, const char *principal_id)
{
    const struct job_file *missing = NULL;

    for (size_t i = 0; i < job->file_count; i++)
        find_file(&job->files[i], cache, principal_id, &missing);
    if (job->piece_count > 0)
        find_file(&job->pieces[0], cache, principal_id, &missing);
    if (job->wants_piece)
        find_file(&job->pieces[job->next_piece], cache, principal_id, &missing);
    return missing;
}

void job_release_piece(struct job *job, struct file_cache *cache, bool is_done_with)
{
    struct cached_file *held = job->wants_piece ? job->pieces[job->next_piece].cached : NULL;

    if (!held)
        return;
    job->pieces[job->next_piece++].cached = NULL;
    job->wants_piece = false;
    file_cache_release(held);
    if (is_done_with)
        file_cache_forget(cache, held);
}

static cJSON *parse(struct span json)
{
    AUTO_FREE char *text = json.data ? span_string(json) : NULL;
    struct error ignored;

    return text ? json_parse(text, &ignored) : NULL;
}

static uint32_t octal(const cJSON *object, const char *name, uint32_t fallback)
{
    return json_string(object, name) ? (uint32_t)strtoul(json_string(object, name), NULL, 8) & 07777 : fallback;
}

struct frame_file job_describe_file(const struct job_file *file, struct buf *hard_link)
{
    static const char *const types[] = {[TYPE_LINK] = "link", [TYPE_FOLDER] = "folder", [TYPE_SCRIPT] = "script"};
    AUTO_JSON *attributes = parse(file->attributes);
    const char *mtime = json_string(attributes, "mtime");
    struct frame_file head = {.path_length = (uint32_t)file->path.length,
                              .left_out_bytes = (uint64_t)json_integer(attributes, "size", 0)};

    for (uint32_t type = TYPE_LINK; type < COUNT(types); type++)
        if (span_is(span_of(json_string(attributes, "type")), types[type]))
            head.type = type;
    head.mode = octal(attributes, "mode", file->executable || head.type == TYPE_FOLDER ? 0755 : 0644);
    if (mtime && text_number(mtime, INT64_MIN, INT64_MAX, &head.mtime_ns))
        head.flags |= FILE_HAS_TIME;
    if (json_get(attributes, "left_out"))
        head.flags |= FILE_LEFT_OUT;
    if (cJSON_IsTrue(json_get(attributes, "watched")))
        head.flags |= FILE_WATCHED;
    if (hard_link && json_string(attributes, "hard_link")) {
        buf_add(hard_link, span_of(json_string(attributes, "hard_link")));
        head.hard_link_length = hard_link->length;
    }
    return head;
}

uint32_t job_read_dry_run(const struct job *job, struct strings *variables)
{
    AUTO_JSON *options = parse(job->dry_run);

    if (json_string(options, "time_zone"))
        strings_adopt(variables, mem_printf("TZ=%s", json_string(options, "time_zone")));
    return octal(options, "umask", 022) & 0777;
}

void job_read_env(const struct job *job, struct strings *variables)
{
    AUTO_JSON *env = parse(job->env);
    const cJSON *variable;

    cJSON_ArrayForEach (variable, env)
        if (variable->string && cJSON_IsString(variable))
            strings_adopt(variables, mem_printf("%s=%s", variable->string, variable->valuestring));
}

void job_free(struct job *job)
{
    for (size_t i = 0; i < job->file_count; i++)
        file_cache_release(job->files[i].cached);
    for (size_t i = 0; i < job->piece_count; i++)
        file_cache_release(job->pieces[i].cached);
    free(job->pieces);
    free(job->language);
    free(job->mode);
    free(job->profile);
    free(job->entry);
    strings_free(&job->args);
    strings_free(&job->packages);
    free(job->files);
    *job = (struct job){0};
}
