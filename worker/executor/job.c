#include "executor/job.h"

#include <stdlib.h>
#include <string.h>

static void add_file(struct job *job, struct job_file file)
{
    job->files = mem_checked(reallocarray(job->files, job->file_count + 1, sizeof *job->files));
    job->files[job->file_count++] = file;
}

static bool set_once(char **field, struct span value)
{
    if (*field)
        return false;
    *field = span_string(value);
    return true;
}

static bool read_field(struct job *job, struct span name, struct span value, struct span *source)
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
        *source = value;
    else if (span_is(name, "stdin"))
        job->input = value;
    else if (span_is(name, "expected_stdout"))
        job->expected_stdout = value;
    else if (span_is(name, "arg"))
        strings_adopt(&job->args, span_string(value));
    else if (span_is(name, "package"))
        strings_adopt(&job->packages, span_string(value));
    else if (span_is(name, "file") || span_is(name, "executable"))
        add_file(job, (struct job_file){.path = value, .executable = span_is(name, "executable")});
    else if (span_is(name, "content") && job->file_count > 0)
        job->files[job->file_count - 1].content = value;
    else if (span_is(name, "content_sha256") && job->file_count > 0)
        job->files[job->file_count - 1].sha256 = value;
    else
        return false;
    return true;
}

int job_parse(struct span bytes, struct job *job, struct error *err)
{
    struct span name, value, source = {0};

    *job = (struct job){0};
    while (bytes.length > 0)
        if (!span_take_sized(&bytes, &name) || !span_take_sized(&bytes, &value) ||
            !read_field(job, name, value, &source))
            return error_set(err, "its job is malformed, or newer than this worker");
    if (!job->language || !job->mode || !job->profile)
        return error_set(err, "its job is incomplete");
    if (!job->entry)
        return 0;
    for (size_t i = 0; i < job->file_count; i++)
        if (span_is(job->files[i].path, job->entry))
            return 0;
    add_file(job, (struct job_file){.path = span_of(job->entry), .content = source});
    return 0;
}

const struct job_file *job_find_files(struct job *job, struct file_cache *cache, const char *principal_id)
{
    const struct job_file *missing = NULL;

    for (size_t i = 0; i < job->file_count; i++) {
        struct job_file *file = &job->files[i];

        if (!file->sha256.data || file->cached)
            continue;
        file->cached = file_cache_hold(cache, principal_id, file->sha256);
        if (file->cached)
            file->content = buf_span(&file->cached->bytes);
        else if (!missing)
            missing = file;
    }
    return missing;
}

void job_free(struct job *job)
{
    for (size_t i = 0; i < job->file_count; i++)
        file_cache_release(job->files[i].cached);
    free(job->language);
    free(job->mode);
    free(job->profile);
    free(job->entry);
    strings_free(&job->args);
    strings_free(&job->packages);
    free(job->files);
    *job = (struct job){0};
}
