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
    "       j.mode, j.profile, j.entry, j.source, j.expected_stdout, j.stdin,"
    "       array_to_json(nullif(j.args, '{}')), array_to_json(nullif(j.packages, '{}')),"
    "       e.passed, e.exit_code, e.signal, e.attempt, e.wall_ms, e.compile_ms, e.cpu_ms,"
    "       e.peak_memory_bytes, e.compiler_bytes"
    "  from runmoat_private.runs as r"
    "  left join runmoat_private.executions as e on e.run_id = r.id"
    "  left join runmoat_private.jobs as j on j.execution_id = e.id order by r.id, e.number";

/* The columns of FILES, CHANGES and OUTPUT. All begin with the run's id and the execution's number. */
enum {
    EXECUTION_NUMBER = 1,
    FILE_PATH,
    FILE_EXECUTABLE,
    FILE_CONTENT,
    FILE_CHANGE
};
enum {
    CHUNK_ATTEMPT = 2,
    CHUNK_NUMBER,
    CHUNK_STREAM,
    CHUNK_DATA,
    CHUNK_REPAIRED
};

#define BY_EXECUTION(table, columns, order)                                                                            \
    "select e.run_id, e.number, " columns " from runmoat_private." table " as t"                                       \
    "  join runmoat_private.executions as e on e.id = t.execution_id order by e.run_id, e.number, " order

static const char FILES[] = BY_EXECUTION("files", "t.path, t.executable, t.content", "t.path");
static const char CHANGES[] = BY_EXECUTION("changes", "t.path, t.executable, t.content, t.change", "t.path");
static const char OUTPUT[] =
    BY_EXECUTION("output", "t.attempt, t.number, t.stream, t.data, t.repaired", "t.attempt, t.number");

/* Whether the current row of one of those three belongs to the execution in the current row of RUNS. */
static bool is_of_execution(const struct content *content, const struct rows *rows)
{
    return rows_are_at(rows, rows_value(&content->runs, ID)) &&
           rows_integer(rows, EXECUTION_NUMBER) == rows_integer(&content->runs, NUMBER);
}

/* A version whose rules differ from its document is left out, so that every run under it is reported. */
static int read_policies(struct content *content, PGconn *db, struct error *err)
{
    enum {
        VERSION_ID,
        DOCUMENT
    };
    AUTO_ROWS *rows =
        db_query(db, "select id::text, document from runmoat_private.policy_versions where rules = document::jsonb",
                 DB_NO_ARGS, err);

    for (int row = 0; rows && row < PQntuples(rows); row++) {
        char digest[SHA256_HEX_SIZE];

        crypto_sha256_hex((struct span[]){db_value(rows, row, DOCUMENT)}, 1, digest);
        cJSON_AddStringToObject(content->policies, PQgetvalue(rows, row, VERSION_ID), digest);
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

/*
 * Adds a field for each string in a JSON array, which may be absent. Returns false if it holds a null or another array:
 * no job is admitted with one, and skipping it would hide that the row has been changed.
 */
static bool digest_array(struct hasher *hasher, const char *name, struct span json)
{
    struct error ignored;
    AUTO_JSON *array = json.data ? json_parse(json.data, &ignored) : NULL;
    const cJSON *element;

    cJSON_ArrayForEach (element, array) {
        if (!cJSON_IsString(element))
            return false;
        digest_field(hasher, name, span_of(element->valuestring));
    }
    return !json.data || array;
}

static bool is_recorded_source(const struct rows *run, const struct execution_history *execution, struct span bytes)
{
    struct hash plain;

    crypto_sha256(&bytes, 1, plain.bytes);
    return digest_matches(history_digest(execution->request, "source"), rows_value(run, SALT), bytes) &&
           span_equal(SPAN_OF_HASH(plain), rows_value(run, SOURCE_SHA256));
}

/* Each of these three returns 1 if the content is as recorded, 0 if not, or -1. */

static int check_job(struct content *content, const struct execution_history *execution, struct error *err)
{
    const struct rows *run = &content->runs;
    struct hasher *hasher = content->hashers[JOB_DIGEST];
    struct rows *files = &content->files;
    bool entry_good = !rows_value(run, SOURCE).data || is_recorded_source(run, execution, rows_value(run, SOURCE));

    hasher_begin(hasher, rows_value(run, SALT));
    for (size_t i = 0; i < COUNT(job_fields); i++)
        digest_field(hasher, job_fields[i], rows_value(run, LANGUAGE + (int)i));
    if (!digest_array(hasher, "arg", rows_value(run, ARGS)) ||
        !digest_array(hasher, "package", rows_value(run, PACKAGES)))
        return 0;
    while (is_of_execution(content, files)) {
        digest_field(hasher, rows_integer(files, FILE_EXECUTABLE) ? "executable" : "file",
                     rows_value(files, FILE_PATH));
        digest_field(hasher, "content", rows_value(files, FILE_CONTENT));
        if (span_equal(rows_value(files, FILE_PATH), rows_value(run, ENTRY)))
            entry_good = is_recorded_source(run, execution, rows_value(files, FILE_CONTENT));
        if (rows_next(files, err) < 0)
            return -1;
    }
    return digest_is(hasher, history_digest(execution->request, "job")) && entry_good;
}

/* body is that of the event that ended the attempt. Only an attempt that finished, and was not lost, has changes. */
static int check_attempt(struct content *content, const cJSON *body, bool finished, struct error *err)
{
    static const char *const names[DIGESTS] = {NULL, "stdout", "stderr", "repaired", "changes"};
    struct rows *output = &content->output, *changes = &content->changes;
    struct hasher **hashers = content->hashers;
    bool good = true;

    for (int i = STDOUT_DIGEST; i < DIGESTS; i++)
        hasher_begin(hashers[i], rows_value(&content->runs, SALT));
    while (is_of_execution(content, output) &&
           rows_integer(output, CHUNK_ATTEMPT) == json_integer(body, "attempt", 0)) {
        bool is_stdout = span_is(rows_value(output, CHUNK_STREAM), "stdout");
        char number[24];

        good = good && (is_stdout || span_is(rows_value(output, CHUNK_STREAM), "stderr"));
        snprintf(number, sizeof number, "%" PRId64, rows_integer(output, CHUNK_NUMBER));
        hasher_add(hashers[is_stdout ? STDOUT_DIGEST : STDERR_DIGEST], rows_value(output, CHUNK_DATA));
        digest_field(hashers[REPAIRED_DIGEST], number, rows_value(output, CHUNK_REPAIRED));
        if (rows_next(output, err) < 0)
            return -1;
    }
    while (finished && is_of_execution(content, changes)) {
        digest_field(hashers[CHANGES_DIGEST], rows_text(changes, FILE_CHANGE), rows_value(changes, FILE_PATH));
        digest_field(hashers[CHANGES_DIGEST], rows_integer(changes, FILE_EXECUTABLE) ? "executable" : "content",
                     rows_value(changes, FILE_CONTENT));
        if (rows_next(changes, err) < 0)
            return -1;
    }
    for (int i = STDOUT_DIGEST; i < DIGESTS; i++)
        good = digest_is(hashers[i], history_digest(body, names[i])) && good;
    return good;
}

static int check_output(struct content *content, const struct execution_history *execution, struct error *err)
{
    const cJSON *lost;
    int good = 1;

    /* If the last attempt was lost, execution.finished repeats its digests, so it is checked once, below. */
    cJSON_ArrayForEach (lost, execution->lost)
        if (good > 0 && json_integer(lost, "attempt", 0) != json_integer(execution->finished, "attempt", -1))
            good = check_attempt(content, lost, false, err);
    if (good <= 0 || !execution->finished)
        return good;
    good = check_attempt(content, execution->finished, true, err);
    return good > 0 ? !is_of_execution(content, &content->output) : good;
}

static bool member_is(const cJSON *body, const char *name, struct span value)
{
    return span_equal(span_of(json_string(body, name)), value);
}

static bool request_is_right(const struct content *content, const struct history *history)
{
    const struct rows *run = &content->runs;
    char version[24];
    const char *policy;

    snprintf(version, sizeof version, "%" PRId64, rows_integer(run, POLICY));
    policy = json_string(content->policies, version);
    return history_begun_by(history, rows_value(run, PRINCIPAL)) && policy &&
           member_is(history->request, "policy_sha256", span_of(policy)) &&
           (history->open_ended || member_is(history->request, "language", rows_value(run, RUN_LANGUAGE))) &&
           (history->erased ||
            digest_matches(json_string(history->request, "labels"), rows_value(run, SALT), rows_value(run, LABELS)));
}

/*
 * Compares a stored status, and the reason and reason code in the next two columns, with the body of the event that
 * ended the run or the execution. ending is NULL if there is no such event.
 */
static bool ends_as_recorded(const struct rows *run, int status_column, const struct history *history,
                             const cJSON *ending)
{
    struct span stored_status = rows_value(run, status_column), reason = rows_value(run, status_column + 1);

    if (!ending)
        return span_is(stored_status, "queued") || span_is(stored_status, "running") ||
               span_is(stored_status, "awaiting_approval");
    if (!history->erased && (reason.data ? !digest_matches(json_string(ending, "reason"), rows_value(run, SALT), reason)
                                         : json_get(ending, "reason") != NULL))
        return false;
    if (!member_is(ending, "reason_code", rows_value(run, status_column + 2)))
        return false;
    return history->refused ? span_is(stored_status, "refused") : member_is(ending, "status", stored_status);
}

static bool result_is_right(const struct rows *run, const struct history *history,
                            const struct execution_history *execution)
{
    const cJSON *ending = execution->finished, *passed = json_get(ending, "passed");
    struct error ignored;
    AUTO_JSON *installed =
        rows_value(run, INSTALLED).data ? json_parse(rows_value(run, INSTALLED).data, &ignored) : NULL;

    if (!ends_as_recorded(run, STATUS, history, ending))
        return false;
    if (!ending)
        return true;
    for (size_t i = 0; i < COUNT(result_fields); i++)
        if (json_integer(ending, result_fields[i], -1) !=
            (rows_value(run, EXIT_CODE + (int)i).data ? rows_integer(run, EXIT_CODE + (int)i) : -1))
            return false;
    return (!history_ending(history) || rows_integer(run, IS_RESULT) == (execution == history_result(history))) &&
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
static int check_execution(struct content *content, const struct history *history,
                           const struct execution_history *execution, bool run_ends_right, struct error *err)
{
    struct span id = buf_span(&history->id);
    int job = history->erased ? 1 : check_job(content, execution, err);
    int output = history->erased || job < 0 ? 1 : check_output(content, execution, err);
    bool result = run_ends_right && result_is_right(&content->runs, history, execution);

    if (job == 0)
        findings_fault(content->findings, id, execution->request_number,
                       "the stored source, input or files differ from those recorded");
    if (output == 0)
        findings_fault(content->findings, id, execution->finished_number,
                       "the stored output or changes differ from those recorded");
    if (!result)
        findings_fault(content->findings, id, execution->finished_number,
                       "the stored result differs from the one recorded");
    return job < 0 || output < 0 ? -1 : job && output && result;
}

static bool erasure_is_right(struct content *content, const struct history *history)
{
    if (history->erased ? !has_content(content) : rows_value(&content->runs, SALT).data != NULL)
        return true;
    findings_fault(content->findings, buf_span(&history->id), 0,
                   history->erased ? "the run was erased, but has content"
                                   : "the run's content is gone, and no erasure is on record");
    return false;
}

/* Stops at the first execution that has a fault, since its unread rows would be mistaken for faults in later ones. */
static int check_run(struct content *content, const struct history *history, struct error *err)
{
    struct span id = buf_span(&history->id);
    struct rows *run = &content->runs;
    bool ends_right = ends_as_recorded(run, RUN_STATUS, history, history_ending(history));
    int steps = steps_check(&content->steps, history, rows_value(run, SALT), content->hashers[JOB_DIGEST], err);
    size_t seen = 0;

    if (steps < 0 || rows_skip_to(&content->files, id, err) < 0 || rows_skip_to(&content->output, id, err) < 0 ||
        rows_skip_to(&content->changes, id, err) < 0)
        return -1;
    if (!erasure_is_right(content, history))
        return 0;
    if (steps == 0)
        findings_fault(content->findings, id, 0, "the stored task or steps differ from those recorded");
    if (!request_is_right(content, history))
        findings_fault(content->findings, id, 1, "the stored principal, policy or labels differ from those recorded");
    for (; rows_are_at(run, id) && rows_value(run, NUMBER).data && seen < history->execution_count; seen++) {
        int good = seen > 0 && !erasure_is_right(content, history)
                       ? 0
                       : check_execution(content, history, &history->executions[seen], ends_right, err);

        if (good <= 0 || rows_next(run, err) < 0)
            return good == 0 ? 0 : -1;
    }
    if (seen < history->execution_count || (rows_are_at(run, id) && rows_value(run, NUMBER).data))
        findings_fault(content->findings, id, 0, "the stored executions differ from those recorded");
    else if (!ends_right)
        findings_fault(content->findings, id, 0, "the stored result differs from the one recorded");
    return 0;
}

int content_check(struct content *content, const struct history *history, struct error *err)
{
    struct rows *runs = &content->runs;

    /* A stored run has no chain if it sorts before this one, or has the id of a chain that is not a run's. */
    while (runs->row &&
           (!history || span_compare(rows_value(runs, ID), buf_span(&history->id)) < (history->is_run ? 0 : 1))) {
        findings_fault(content->findings, rows_value(runs, ID), 0, "the run is stored, but no event admits it");
        if (rows_next(runs, err) < 0)
            return -1;
    }
    if (!history || !history->is_run)
        return 0;
    if (!rows_are_at(runs, buf_span(&history->id))) {
        findings_fault(content->findings, buf_span(&history->id), 1,
                       "the run that this chain records has been deleted");
        return 0;
    }
    content->findings->runs++;
    if (!history->broken && check_run(content, history, err) < 0)
        return -1;
    while (rows_are_at(runs, buf_span(&history->id)))
        if (rows_next(runs, err) < 0)
            return -1;
    return 0;
}
