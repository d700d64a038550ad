/*
 * One execution, from its claim to its report, with a runner that says anything at any time. Phases only advance; a
 * frame out of turn ends it; nothing that it says once the user's code has started earns a retry; what is stored is
 * what was printed, up to the limit; and it passes only if it earned that. support/database.c checks each report.
 *
 * Links: executor/builds executor/changes executor/conversation executor/execution executor/grade executor/job
 * Links: executor/output executor/plan executor/verdict executor/engine/frames common/crypto
 * Links: support/conversation_seeds support/database support/fake_container support/fake_host support/fake_worker
 * Links: support/job_fields support/loop support/steps support/utf8
 */
#include "executor/worker.h"
#include "support/conversation_input.h"
#include "support/database.h"
#include "support/fake_container.h"
#include "support/fake_host.h"
#include "support/fake_worker.h"
#include "support/fuzz.h"
#include "support/job_fields.h"
#include "support/loop.h"
#include "support/steps.h"
#include "support/utf8.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <sys/wait.h>

#define LANGUAGE(mode) "{\"profiles\": {\"default\": []}, \"modes\": {\"run\": " mode ", \"test\": " mode "}}"
#define LANGUAGES                                                                                                      \
    "{\"script\": " LANGUAGE("{\"run\": []}") ", \"compiled\": " LANGUAGE("{\"compile\": [], \"run\": []}") "}"

/* What the harness knows to have happened, kept apart from what the execution believes. */
struct witness {
    unsigned options;
    struct execution *execution;
    struct database database;
    struct buf printed[2], by_program, report;
    bool started, overflowed, done;
    int32_t wait_status;
};

static bool is_in_turn(uint32_t type, enum phase phase)
{
    switch (type) {
    case FRAME_STARTED:
        return phase == TO_COMPILE || phase == TO_RUN;
    case FRAME_STDOUT:
    case FRAME_STDERR:
        return phase == COMPILING || phase == RUNNING || phase == COLLECTING;
    case FRAME_ARTIFACT:
    case FRAME_COMPILED:
        return phase == COMPILING;
    case FRAME_EXITED:
        return phase == RUNNING;
    default:
        return phase == COLLECTING && type >= FRAME_REPORT && type <= FRAME_DONE;
    }
}

static void note_output(struct witness *witness, enum stream stream, struct span bytes)
{
    size_t room = (size_t)witness->execution->limits.output_bytes - witness->printed[STDOUT].length -
                  witness->printed[STDERR].length;

    witness->overflowed = witness->overflowed || bytes.length > room;
    if (stream == STDOUT && witness->execution->phase >= RUNNING)
        buf_add(&witness->by_program, bytes);
    buf_add(&witness->printed[stream], fuzz_take(&bytes, room));
}

static void note_frame(struct witness *witness, struct frame frame)
{
    witness->started = witness->started || frame.type == FRAME_STARTED;
    witness->done = frame.type == FRAME_DONE;
    if (frame.type == FRAME_STDOUT || frame.type == FRAME_STDERR)
        note_output(witness, frame.type == FRAME_STDOUT ? STDOUT : STDERR, frame.payload);
    if (frame.type == FRAME_REPORT)
        buf_add(&witness->report, frame.payload);
    if (frame.type == FRAME_EXITED)
        frame_head(&frame, &witness->wait_status, sizeof witness->wait_status);
}

static void say(struct witness *witness, struct frame frame)
{
    struct execution *execution = witness->execution;
    bool in_turn = is_in_turn(frame.type, execution->phase);

    if (!fake_container_is_heard())
        database_store(&witness->database, execution, true);
    CHECK(fake_container_is_heard());
    if (in_turn)
        note_frame(witness, frame);
    fake_container_say(frame);
    CHECK(in_turn || (execution->phase == ENDED && execution->ending != EXITED));
}

static void act(struct witness *witness, struct frame step)
{
    struct execution *execution = witness->execution;

    switch (step.type) {
    case STORE:
    case STORE_UNANSWERED:
        database_store(&witness->database, execution, step.type == STORE);
        break;
    case DEADLINE:
        loop_fire(&execution->deadline);
        break;
    case TIME_PASSES:
        loop_pass_ms(execution->limits.timeout_ms);
        break;
    case CANCEL:
        execution_stop(execution, CANCELLED, NULL);
        break;
    case RUNNER_ENDS:
        fake_container_end(step.payload);
        break;
    case OOM_KILL:
        fake_cgroup.oom_kills = fake_cgroup.peak_bytes = 1;
        fake_cgroup.crowded = step.payload.length > 0;
        break;
    case LIMITS_FAIL:
        fake_cgroup.limit_errno = step.payload.length > 0 ? EBUSY : EIO;
        break;
    case SAMPLE:
        execution_sample(execution);
        break;
    default:
        say(witness, step);
    }
}

static void take_step(struct witness *witness, struct frame step)
{
    struct execution *execution = witness->execution;
    enum ending ending = execution->ending;
    enum phase phase = execution->phase;

    act(witness, step);
    CHECK(execution->phase >= phase);
    CHECK(ending == UNDECIDED || execution->ending == ending ||
          (execution->ending == (fake_cgroup.crowded ? CROWDED_OUT : OUT_OF_MEMORY) && fake_cgroup.oom_kills > 0 &&
           ending != CANCELLED));
    CHECK(!witness->overflowed || execution->ending != UNDECIDED);
    if (execution->ending == OUR_FAILURE && witness->started)
        CHECK(step.type == FRAME_COMPILED && fake_cgroup.limit_errno == EIO);
    if (execution->phase == ENDED)
        return;
    CHECK(uv_is_active((uv_handle_t *)&execution->deadline));
    CHECK(execution->binary.length <= ARTIFACT_MAX_BYTES && execution->grade.report.length <= REPORT_MAX_BYTES);
}

/* Drops the white space at the end of each line and of the whole. */
static void put_trimmed(struct buf *out, struct span text)
{
    for (size_t i = 0; i <= text.length; i++) {
        bool last = i == text.length;

        while ((last || text.data[i] == '\n') && out->length > 0 && isspace((uint8_t)out->data[out->length - 1]) &&
               (last || out->data[out->length - 1] != '\n'))
            out->length--;
        buf_append(out, text.data + i, last ? 0 : 1);
    }
}

static void check_grade(const struct witness *witness, const cJSON *result, bool succeeded)
{
    const char *report = buf_span(&witness->report).data;
    const cJSON *passed = json_get(result, "passed");
    AUTO_BUF expected = {0};
    AUTO_BUF printed = {0};
    bool earned = succeeded;

    CHECK((passed != NULL) == ((witness->options & (TESTS | EXPECTS_OUTPUT)) != 0));
    if (witness->options & EXPECTS_OUTPUT) {
        put_trimmed(&expected, span_of(EXPECTED_OUTPUT));
        put_trimmed(&printed, buf_span(&witness->by_program));
        earned = earned && span_equal(buf_span(&printed), buf_span(&expected));
    }
    if (cJSON_IsTrue(passed))
        CHECK(earned && (!(witness->options & TESTS) || (strstr(report, "passed=") && strstr(report, "failed=0"))));
    else if (passed)
        CHECK(!earned || ((witness->options & TESTS) && strcmp(report, "passed=2 failed=0") != 0));
}

static void check_stored(const struct witness *witness)
{
    const struct database *database = &witness->database;
    const cJSON *result = json_get(database->last_report, "result");
    bool succeeded = span_is(span_of(json_string(result, "status")), "succeeded");

    for (enum stream stream = STDOUT; stream <= STDERR; stream++) {
        AUTO_BUF text = {0};

        utf8_repair(&text, buf_span(&witness->printed[stream]));
        CHECK(span_equal(buf_span(&database->data[stream]), buf_span(&witness->printed[stream])));
        CHECK(span_equal(buf_span(&database->text[stream]), buf_span(&text)));
    }
    CHECK((result == NULL) == (witness->execution->ending == OUR_FAILURE));
    CHECK((json_string(database->last_report, "lost") != NULL) ==
          (!result || (fake_cgroup.crowded && witness->execution->ending != CANCELLED) ||
           (witness->execution->held_up && witness->execution->ending == TIMED_OUT)));
    if (!result)
        return;
    CHECK(succeeded || json_string(result, "reason"));
    CHECK(!succeeded || (witness->done && !witness->overflowed && fake_cgroup.oom_kills == 0 &&
                         !WIFSIGNALED(witness->wait_status) && WEXITSTATUS(witness->wait_status) == 0));
    check_grade(witness, result, succeeded);
}

static void take_limits(struct span *input, unsigned options, struct limits *ceilings)
{
    struct limits tight = limits_standard();

    tight.output_bytes = 1 + fuzz_byte(input);
    tight.files_bytes = 1 + fuzz_byte(input);
    tight.files_count = 1 + fuzz_byte(input) % 8;
    *ceilings = options & STANDARD_LIMITS ? limits_standard() : tight;
    fake_ticket_limits = options & LOW_CEILING ? limits_standard() : *ceilings;
}

static void cache_binary(struct worker *worker, struct span job_bytes)
{
    AUTO_BUF warnings = {0};
    AUTO_BUF binary = {0};
    struct build_key key;
    struct error err;
    struct job job;

    CHECK(job_parse(job_bytes, &job, &err) == 0);
    key = builds_key(worker->host.image->digest, "", &job);
    buf_add(&binary, span_of("binary"));
    buf_add(&warnings, span_of(CACHED_WARNINGS));
    builds_keep(&worker->builds, &key, &binary, &warnings);
    job_free(&job);
}

static void begin(struct witness *witness, struct worker *worker)
{
    bool cached = (witness->options & COMPILED) && (witness->options & CACHED);
    struct claim claim = {0};

    job_fields_put(&claim.job, "language", witness->options & COMPILED ? "compiled" : "script");
    job_fields_put(&claim.job, "mode", witness->options & TESTS ? "test" : "run");
    job_fields_put(&claim.job, "profile", "default");
    job_fields_put(&claim.job, "entry", "main");
    if (witness->options & EXPECTS_OUTPUT)
        job_fields_put(&claim.job, "expected_stdout", EXPECTED_OUTPUT);
    if (cached)
        cache_binary(worker, buf_span(&claim.job));
    witness->execution = execution_new(worker, &claim);
    execution_begin(witness->execution);
    CHECK(witness->execution->phase == STARTING);
    fake_container_greet();
    if (cached)
        note_output(witness, STDERR, span_of(CACHED_WARNINGS));
}

static void converse(struct witness *witness, struct span steps)
{
    while (steps.length > 0 && witness->execution->phase != ENDED) {
        AUTO_STEP step = step_take(&steps);

        take_step(witness, step);
    }
    /* A runner that falls silent is stopped by one deadline, and given up at the next. */
    for (int i = 0; i < 2 && witness->execution->phase != ENDED; i++)
        take_step(witness, (struct frame){.type = DEADLINE});
    CHECK(witness->execution->phase == ENDED && witness->execution->ending != UNDECIDED);
    CHECK(!fake_container_is_heard());
    database_store(&witness->database, witness->execution, false);
    database_store(&witness->database, witness->execution, true);
    check_stored(witness);
}

void fuzz_one(struct span input)
{
    static struct image image = {.digest = "digest"};
    struct witness witness = {.options = fuzz_byte(&input)};
    struct config config = {0};
    struct worker worker = {.config = &config, .loop = loop_begin(), .host.image = &image};

    if (!image.languages)
        image.languages = cJSON_Parse(LANGUAGES);
    fake_cgroup = (struct fake_cgroup){0};
    take_limits(&input, witness.options, &config.ceilings);
    TAILQ_INIT(&worker.executions);
    builds_init(&worker.builds, 1 << 20);
    begin(&witness, &worker);
    converse(&witness, input);

    execution_drop(witness.execution);
    loop_end();
    CHECK(!fake_container_exists());
    builds_free(&worker.builds);
    database_free(&witness.database);
    buf_free(&witness.printed[STDOUT]);
    buf_free(&witness.printed[STDERR]);
    buf_free(&witness.by_program);
    buf_free(&witness.report);
}
