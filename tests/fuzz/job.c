/*
 * Reading a job: it is accepted exactly when it is well formed, and each value is the one that its bytes give.
 * The input is the job.
 *
 * Links: executor/job executor/file_cache common/clock common/crypto support/job_fields
 */
#include "executor/job.h"
#include "support/fuzz.h"
#include "support/job_fields.h"

#include <string.h>

enum field {
    LANGUAGE,
    MODE,
    PROFILE,
    ENTRY,
    SOURCE,
    INPUT,
    EXPECTED,
    ARG,
    PACKAGE,
    PLAIN_FILE,
    EXECUTABLE,
    CONTENT,
    CONTENT_SHA256,
    ATTRIBUTES,
    DRY_RUN,
    ENV,
    PROBLEM_SHA256,
    SESSION,
    INTERACTIVE,
    FIELDS
};

static const char *const names[FIELDS] = {
    "language", "mode",    "profile",        "entry",      "source",     "stdin",          "expected_stdout",
    "arg",      "package", "file",           "executable", "content",    "content_sha256", "attributes",
    "dry_run",  "env",     "problem_sha256", "session",    "interactive"};

struct tally {
    size_t count[FIELDS], files;
    struct span last[FIELDS];
};

/* Returns FIELDS for a field that is unknown or cut short. */
static enum field take_field(struct span *rest, struct span *value)
{
    enum field field = LANGUAGE;
    struct span name;

    if (!job_fields_take(rest, &name, value))
        return FIELDS;
    while (field < FIELDS && !span_is(name, names[field]))
        field++;
    return field;
}

static bool is_well_formed(struct span bytes, struct tally *tally)
{
    while (bytes.length > 0) {
        struct span value;
        enum field field = take_field(&bytes, &value);

        if (field == FIELDS || (field >= CONTENT && field <= ATTRIBUTES && tally->files == 0))
            return false;
        tally->count[field]++;
        tally->files += field == PLAIN_FILE || field == EXECUTABLE;
        tally->last[field] = value;
    }
    return tally->count[LANGUAGE] == 1 && tally->count[MODE] == 1 && tally->count[PROFILE] == 1 &&
           tally->count[ENTRY] <= 1;
}

static bool same_place(struct span a, struct span b)
{
    return a.data == b.data && a.length == b.length;
}

/* PostgreSQL's text has no NUL, so a string is compared only as far as one. */
static bool same_text(const char *text, struct span value)
{
    if (!text || !value.data)
        return !text && !value.data;
    return span_is((struct span){value.data, strnlen(value.data, value.length)}, text);
}

static void check_lists(struct span bytes, const struct job *job)
{
    size_t args = 0, packages = 0, files = 0;
    struct span value = {0}, content = {0};

    while (bytes.length > 0) {
        enum field field = take_field(&bytes, &value);

        if (field == ARG)
            CHECK(same_text(job->args.items[args++], value));
        if (field == PACKAGE)
            CHECK(same_text(job->packages.items[packages++], value));
        if (field == CONTENT)
            content = value;
        if (field != PLAIN_FILE && field != EXECUTABLE)
            continue;
        CHECK(files == 0 || same_place(job->files[files - 1].content, content));
        CHECK(same_place(job->files[files].path, value) && job->files[files].executable == (field == EXECUTABLE));
        content = (struct span){0};
        files++;
    }
    CHECK(files == 0 || same_place(job->files[files - 1].content, content));
}

static void check_job(struct span bytes, const struct job *job, const struct tally *tally)
{
    bool lacks_entry = job->entry != NULL;

    CHECK(same_text(job->language, tally->last[LANGUAGE]) && same_text(job->mode, tally->last[MODE]));
    CHECK(same_text(job->profile, tally->last[PROFILE]) && same_text(job->entry, tally->last[ENTRY]));
    CHECK(same_place(job->input, tally->last[INPUT]) && same_place(job->expected_stdout, tally->last[EXPECTED]));
    CHECK(same_place(job->dry_run, tally->last[DRY_RUN]) && same_place(job->env, tally->last[ENV]));
    CHECK(same_place(job->session, tally->last[SESSION]) && job->is_interactive == (tally->count[INTERACTIVE] > 0));
    CHECK(job->piece_count == tally->count[PROBLEM_SHA256]);
    CHECK(job->args.count == tally->count[ARG] && job->packages.count == tally->count[PACKAGE]);
    CHECK(job->file_count >= tally->files);
    check_lists(bytes, job);
    for (size_t i = 0; i < tally->files; i++)
        lacks_entry = lacks_entry && !span_is(job->files[i].path, job->entry);
    CHECK(job->file_count == tally->files + lacks_entry);
    if (lacks_entry)
        CHECK(span_is(job->files[tally->files].path, job->entry) &&
              same_place(job->files[tally->files].content, tally->last[SOURCE]));
}

void fuzz_one(struct span input)
{
    struct tally tally = {0};
    struct error err;
    struct job job;
    bool accepted = job_parse(input, &job, &err) == 0;

    CHECK(accepted == is_well_formed(input, &tally));
    if (accepted)
        check_job(input, &job, &tally);
    job_free(&job);
}

void fuzz_seeds(void)
{
    AUTO_BUF seed = {0};

    /* Every field and then one of them again; and the first few alone. All paths are the entry point's. */
    for (enum field again = LANGUAGE; again < FIELDS; again++) {
        for (enum field field = LANGUAGE; field < FIELDS; field++)
            job_fields_put(&seed, names[field], "a");
        job_fields_put(&seed, names[again], "b");
        fuzz_seed(&seed);
        for (enum field field = LANGUAGE; field < again; field++)
            job_fields_put(&seed, names[field], "a");
        job_fields_put(&seed, names[again % 2 ? CONTENT : ARG], "b");
        fuzz_seed(&seed);
    }
}
