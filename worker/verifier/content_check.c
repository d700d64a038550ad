#include "verifier/content_check.h"

#include "verifier/steps_check.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* The columns of RUNS, which has a row for each execution. From LANGUAGE to INPUT they are the job's fields, and from
 * EXIT_CODE on, the result's. */
enum {
    ID,
    SALT,
    PRINCIPAL,
    POLICY,
    LABELS,
    RUN_STATUS,
    RUN_REASON,
    RUN_REASON_CODE,
    RUN_LANGUAGE,
    NUMBER,
    IS_RESULT,
    STATUS,
    REASON,
    REASON_CODE,
    SOURCE_SHA256,
    INSTALLED,
    LANGUAGE,
    MODE,
    PROFILE,
    ENTRY,
    SOURCE,
    EXPECTED,
    INPUT,
    ARGS,
    PACKAGES,
    PASSED,
    EXIT_CODE,
};

static const char *const job_fields[] = {"language", "mode", "profile", "entry", "source", "expected_stdout", "stdin"};
static const char *const result_fields[] = {"exit_code",  "signal", "attempt",           "wall_ms",
                                            "compile_ms", "cpu_ms", "peak_memory_bytes", "compiler_bytes"};

static const char RUNS[] =
    "select r.id, r.salt, r.principal_id, r.policy_version_id, r.labels::text, r.status, r.reason, r.reason_code,"
    "       r.language, e.number, e.id = r.execution_id, e.status, e.reason, e.reason_code, e.source_sha256,"
    "       e.installed::text, j.language,"
    "       j.mode, j.profile, j.entry, j.source, j.expected_stdout, j.stdin, nullif(j.args, '{}'),"
    "       nullif(j.packages, '{}'), e.passed, e.exit_code, e.signal, e.attempt, e.wall_ms, e.compile_ms, e.cpu_ms,"
    "       e.peak_memory_bytes, e.compiler_bytes"
    "  from runmoat_private.runs as r"
    "  left join runmoat_private.executions as e on e.run_id = r.id"
    "  left join runmoat_private.jobs as j on j.execution_id = e.id order by r.id, e.number";

/* Each of these has its execution's number last. */
#define OF_RUNS(table)                                                                                                 \
    ", e.number from runmoat_private." table " as t join runmoat_private.executions as e on e.id = t.execution_id"

static const char FILES[] = "select e.run_id, t.path, t.executable, t.content" OF_RUNS("files") " order by 1, 5, 2";
static const char CHANGES[] =
    "select e.run_id, t.path, t.executable, t.content, t.change" OF_RUNS("changes") " order by 1, 6, 2";
static const char OUTPUT[] =
    "select e.run_id, t.number, t.stream, t.data, t.repaired, t.attempt" OF_RUNS("output") " order by 1, 7, 6, 2";

/* Whether a row of one of those belongs to the execution that is in hand. */
static bool belongs(const struct content *content, const struct rows *rows)
{
    int last = rows == &content->files ? 4 : rows == &content->changes ? 5 : 6;

    return rows_are_at(rows, rows_value(&content->runs, ID)) &&
           rows_integer(rows, last) == rows_integer(&content->runs, NUMBER);
}

static int read_policies(struct content *content, PGconn *db, struct error *err)
{
    AUTO_ROWS *rows =
        db_query(db, "select id::text, document from runmoat_private.policy_versions where rules = document::jsonb",
                 DB_NO_ARGS, err);

    for (int row = 0; rows && row < PQntuples(rows); row++) {
        char digest[SHA256_HEX_SIZE];

        crypto_sha256_hex((struct span[]){db_value(rows, row, 1)}, 1, digest);
        cJSON_AddStringToObject(content->policies, PQgetvalue(rows, row, 0), digest);
    }
    return rows ? 0 : -1;
}

int content_open(struct content *content, const struct snapshot *snapshot, struct findings *findings, struct error *err)
{
    *content = (struct content){.findings = findings, .policies = cJSON_CreateObject()};
    for (int i = 0; i < DIGESTS; i++)
        content->hashers[i] = hasher_new();
    if (rows_open(&content->runs, snapshot, RUNS, err) < 0 || rows_open(&content->files, snapshot, FILES, err) < 0 ||
        rows_open(&content->output, snapshot, OUTPUT, err) < 0 ||
        rows_open(&content->changes, snapshot, CHANGES, err) < 0 || steps_open(&content->steps, snapshot, err) < 0)
        return -1;
    return read_policies(content, snapshot->db, err);
}

int content_begin(struct content *content, struct error *err)
{
    return rows_next(&content->runs, err) < 0 || rows_next(&content->files, err) < 0 ||
                   rows_next(&content->output, err) < 0 || rows_next(&content->changes, err) < 0 ||
                   rows_next(&content->steps, err) < 0
               ? -1
               : 0;
}

void content_close(struct content *content)
{
    rows_close(&content->runs);
    rows_close(&content->files);
    rows_close(&content->output);
    rows_close(&content->changes);
    rows_close(&content->steps);
    json_release(&content->policies);
    for (int i = 0; i < DIGESTS; i++)
        hasher_free(content->hashers[i]);
}

static bool digest_is(struct hasher *hasher, const char *hex)
{
    char digest[SHA256_HEX_SIZE];

    hasher_finish_hex(hasher, digest);
    return hex && strcmp(hex, digest) == 0;
}

/* A one-dimensional array in PostgreSQL's binary form is a head, and then each element as sized(bytes). */
static void digest_array(struct hasher *hasher, const char *name, struct span array)
{
    const size_t head = 20;
    struct span rest = array.length > head ? (struct span){array.data + head, array.length - head} : (struct span){0};

    for (struct span element; span_take_sized(&rest, &element);)
        digest_field(hasher, name, element);
    hasher_add(hasher, rest);
}

static bool is_entry(const struct rows *run, const struct episode *episode, struct span bytes)
{
    struct hash plain;

    crypto_sha256(&bytes, 1, plain.bytes);
    return digest_matches(story_digest(episode->asked, "source"), rows_value(run, SALT), bytes) &&
           span_equal(SPAN_OF_HASH(plain), rows_value(run, SOURCE_SHA256));
}

/* Each of these three returns 1 if the content is as recorded, 0 if not, or -1. */

static int check_job(struct content *content, const struct episode *episode, struct error *err)
{
    const struct rows *run = &content->runs;
    struct hasher *hasher = content->hashers[JOB_DIGEST];
    struct rows *files = &content->files;
    bool entry_good = !rows_value(run, SOURCE).data || is_entry(run, episode, rows_value(run, SOURCE));

    hasher_begin(hasher, rows_value(run, SALT));
    for (size_t i = 0; i < COUNT(job_fields); i++)
        digest_field(hasher, job_fields[i], rows_value(run, LANGUAGE + (int)i));
    digest_array(hasher, "arg", rows_value(run, ARGS));
    digest_array(hasher, "package", rows_value(run, PACKAGES));
    while (belongs(content, files)) {
        digest_field(hasher, rows_integer(files, 2) ? "executable" : "file", rows_value(files, 1));
        digest_field(hasher, "content", rows_value(files, 3));
        if (span_equal(rows_value(files, 1), rows_value(run, ENTRY)))
            entry_good = is_entry(run, episode, rows_value(files, 3));
        if (rows_next(files, err) < 0)
            return -1;
    }
    return digest_is(hasher, story_digest(episode->asked, "job")) && entry_good;
}

/* body is that of the event which ended the attempt. Only one that finished has changes. */
static int check_attempt(struct content *content, const cJSON *body, bool finished, struct error *err)
{
    static const char *const names[DIGESTS] = {NULL, "stdout", "stderr", "repaired", "changes"};
    struct rows *output = &content->output, *changes = &content->changes;
    struct hasher **hashers = content->hashers;
    bool good = true;

    for (int i = STDOUT_DIGEST; i < DIGESTS; i++)
        hasher_begin(hashers[i], rows_value(&content->runs, SALT));
    while (belongs(content, output) && rows_integer(output, 5) == json_integer(body, "attempt", 0)) {
        bool is_stdout = span_is(rows_value(output, 2), "stdout");
        char number[24];

        good = good && (is_stdout || span_is(rows_value(output, 2), "stderr"));
        snprintf(number, sizeof number, "%" PRId64, rows_integer(output, 1));
        hasher_add(hashers[is_stdout ? STDOUT_DIGEST : STDERR_DIGEST], rows_value(output, 3));
        digest_field(hashers[REPAIRED_DIGEST], number, rows_value(output, 4));
        if (rows_next(output, err) < 0)
            return -1;
    }
    while (finished && belongs(content, changes)) {
        digest_field(hashers[CHANGES_DIGEST], rows_text(changes, 4), rows_value(changes, 1));
        digest_field(hashers[CHANGES_DIGEST], rows_integer(changes, 2) ? "executable" : "content",
                     rows_value(changes, 3));
        if (rows_next(changes, err) < 0)
            return -1;
    }
    for (int i = STDOUT_DIGEST; i < DIGESTS; i++)
        good = digest_is(hashers[i], story_digest(body, names[i])) && good;
    return good;
}

static int check_output(struct content *content, const struct episode *episode, struct error *err)
{
    const cJSON *lost;
    int good = 1;

    /* A run that ends with a lost attempt names that one's output again when it finishes. */
    cJSON_ArrayForEach (lost, episode->lost)
        if (good > 0 && json_integer(lost, "attempt", 0) != json_integer(episode->finished, "attempt", -1))
            good = check_attempt(content, lost, false, err);
    if (good <= 0 || !episode->finished)
        return good;
    good = check_attempt(content, episode->finished, true, err);
    return good > 0 ? !belongs(content, &content->output) : good;
}

static bool says(const cJSON *body, const char *name, struct span value)
{
    return span_equal(span_of(json_string(body, name)), value);
}

static bool request_is_right(const struct content *content, const struct story *story)
{
    const struct rows *run = &content->runs;
    char version[24];
    const char *policy;

    snprintf(version, sizeof version, "%" PRId64, rows_integer(run, POLICY));
    policy = json_string(content->policies, version);
    return story_is_by(story, rows_value(run, PRINCIPAL)) && policy &&
           says(story->asked, "policy_sha256", span_of(policy)) &&
           (story->opened || says(story->asked, "language", rows_value(run, RUN_LANGUAGE))) &&
           (story->erased ||
            digest_matches(json_string(story->asked, "labels"), rows_value(run, SALT), rows_value(run, LABELS)));
}

/* status is the number of a column. The reason and its code are in the next two. */
static bool ends_as_recorded(const struct rows *run, int status, const struct story *story, const cJSON *ending)
{
    struct span word = rows_value(run, status), reason = rows_value(run, status + 1);

    if (!ending)
        return span_is(word, "queued") || span_is(word, "running") || span_is(word, "awaiting_approval");
    if (!story->erased && (reason.data ? !digest_matches(json_string(ending, "reason"), rows_value(run, SALT), reason)
                                       : json_get(ending, "reason") != NULL))
        return false;
    if (!says(ending, "reason_code", rows_value(run, status + 2)))
        return false;
    return story->refused ? span_is(word, "refused") : says(ending, "status", word);
}

static bool result_is_right(const struct rows *run, const struct story *story, const struct episode *episode)
{
    const cJSON *ending = episode->finished, *passed = json_get(ending, "passed");
    struct error ignored;
    AUTO_JSON *installed =
        rows_value(run, INSTALLED).data ? json_parse(rows_value(run, INSTALLED).data, &ignored) : NULL;

    if (!ends_as_recorded(run, STATUS, story, ending))
        return false;
    if (!ending)
        return true;
    for (size_t i = 0; i < COUNT(result_fields); i++)
        if (json_integer(ending, result_fields[i], -1) !=
            (rows_value(run, EXIT_CODE + (int)i).data ? rows_integer(run, EXIT_CODE + (int)i) : -1))
            return false;
    return (!story_ending(story) || rows_integer(run, IS_RESULT) == (episode == story_result(story))) &&
           !passed == !rows_value(run, PASSED).data && cJSON_IsTrue(passed) == rows_integer(run, PASSED) &&
           (installed ? cJSON_Compare(installed, json_get(ending, "installed"), true) : !json_get(ending, "installed"));
}

static bool has_content(const struct content *content)
{
    struct span id = rows_value(&content->runs, ID);

    return rows_value(&content->runs, SALT).data || rows_value(&content->runs, LANGUAGE).data ||
           rows_are_at(&content->files, id) || rows_are_at(&content->output, id) || rows_are_at(&content->changes, id);
}

/* Returns 1 if all is as recorded, 0 if not, or -1. */
static int check_execution(struct content *content, const struct story *story, const struct episode *episode,
                           bool run_ends_right, struct error *err)
{
    struct span id = buf_span(&story->id);
    int job = story->erased ? 1 : check_job(content, episode, err);
    int output = story->erased || job < 0 ? 1 : check_output(content, episode, err);
    bool result = run_ends_right && result_is_right(&content->runs, story, episode);

    if (job == 0)
        findings_fault(content->findings, id, episode->asked_number,
                       "the stored source, input or files differ from those recorded");
    if (output == 0)
        findings_fault(content->findings, id, episode->finished_number,
                       "the stored output or changes differ from those recorded");
    if (!result)
        findings_fault(content->findings, id, episode->finished_number,
                       "the stored result differs from the one recorded");
    return job < 0 || output < 0 ? -1 : job && output && result;
}

static bool erasure_is_right(struct content *content, const struct story *story)
{
    if (story->erased ? !has_content(content) : rows_value(&content->runs, SALT).data != NULL)
        return true;
    findings_fault(content->findings, buf_span(&story->id), 0,
                   story->erased ? "the run was erased, but has content"
                                 : "the run's content is gone, and no erasure is on record");
    return false;
}

/* Stops at the first execution that has a fault, since the rows of later ones may then be out of step. */
static int check_run(struct content *content, const struct story *story, struct error *err)
{
    struct span id = buf_span(&story->id);
    struct rows *run = &content->runs;
    bool ends_right = ends_as_recorded(run, RUN_STATUS, story, story_ending(story));
    int steps = steps_check(&content->steps, story, rows_value(run, SALT), content->hashers[JOB_DIGEST], err);
    size_t seen = 0;

    if (steps < 0 || rows_skip_to(&content->files, id, err) < 0 || rows_skip_to(&content->output, id, err) < 0 ||
        rows_skip_to(&content->changes, id, err) < 0)
        return -1;
    if (!erasure_is_right(content, story))
        return 0;
    if (steps == 0)
        findings_fault(content->findings, id, 0, "the stored task or steps differ from those recorded");
    if (!request_is_right(content, story))
        findings_fault(content->findings, id, 1, "the stored principal, policy or labels differ from those recorded");
    for (; rows_are_at(run, id) && rows_value(run, NUMBER).data && seen < story->episode_count; seen++) {
        int good = seen > 0 && !erasure_is_right(content, story)
                       ? 0
                       : check_execution(content, story, &story->episodes[seen], ends_right, err);

        if (good <= 0 || rows_next(run, err) < 0)
            return good == 0 ? 0 : -1;
    }
    if (seen < story->episode_count || (rows_are_at(run, id) && rows_value(run, NUMBER).data))
        findings_fault(content->findings, id, 0, "the stored executions differ from those recorded");
    else if (!ends_right)
        findings_fault(content->findings, id, 0, "the stored result differs from the one recorded");
    return 0;
}

int content_check(struct content *content, const struct story *story, struct error *err)
{
    struct rows *runs = &content->runs;

    while (runs->row &&
           (!story || span_compare(rows_value(runs, ID), buf_span(&story->id)) < (story->is_run ? 0 : 1))) {
        findings_fault(content->findings, rows_value(runs, ID), 0, "the run is stored, but no event admits it");
        if (rows_next(runs, err) < 0)
            return -1;
    }
    if (!story || !story->is_run)
        return 0;
    if (!rows_are_at(runs, buf_span(&story->id))) {
        findings_fault(content->findings, buf_span(&story->id), 1, "the run that this chain records has been deleted");
        return 0;
    }
    content->findings->runs++;
    if (!story->broken && check_run(content, story, err) < 0)
        return -1;
    while (rows_are_at(runs, buf_span(&story->id)))
        if (rows_next(runs, err) < 0)
            return -1;
    return 0;
}
