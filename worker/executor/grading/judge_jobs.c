#include "executor/grading/judge_jobs.h"

#include "executor/placement.h"

#include <stdlib.h>
#include <sys/wait.h>

#define FOLDER ".runmoat-case/"
#define INPUT FOLDER "input"
#define ANSWER FOLDER "answer"
#define OUTPUT FOLDER "output"
#define FEEDBACK FOLDER "feedback"

/* An interpreter exits with 1 after an uncaught exception, which to testlib means a wrong answer. A pack that is given
 * this variable has it exit with 70. */
#define CRASH_VARIABLE "{\"RUNMOAT_CRASH_CODE\": \"70\"}"

static void begin(struct judge_job *made, const struct job *base)
{
    *made = (struct judge_job){.job = {.language = base->language,
                                       .mode = "run",
                                       .profile = "fast",
                                       .entry = base->entry,
                                       .source = base->source,
                                       .discards_files = true}};
    for (size_t i = 0; i < base->file_count; i++)
        job_add_file(&made->job, base->files[i]);
}

static void add_file(struct judge_job *made, const char *path, struct span content)
{
    job_add_file(&made->job, (struct job_file){.path = span_of(path), .content = content});
}

static bool is_kattis(const struct problem *problem)
{
    return span_is(span_of(json_string(problem->checker, "convention")), "kattis");
}

void judge_job_for_checker(struct judge_job *made, const struct problem *problem, const struct problem_case *subject,
                           struct span output)
{
    static const char *const kattis[] = {INPUT, ANSWER, FEEDBACK "/"}, *const testlib[] = {INPUT, OUTPUT, ANSWER};
    struct job *job = &made->job;

    begin(made, &problem->judge);
    job->env = span_of(CRASH_VARIABLE);
    job->channel = subject->judging == BY_INTERACTOR ? CHANNEL_STDIN : NO_CHANNEL;
    add_file(made, INPUT, subject->input);
    add_file(made, ANSWER, subject->expected);
    if (is_kattis(problem)) {
        job_add_file(job,
                     (struct job_file){.path = span_of(FEEDBACK), .attributes = span_of("{\"type\": \"folder\"}")});
        job->input = output;
        job->discards_files = false;
    } else {
        add_file(made, OUTPUT, output);
    }
    for (size_t i = 0; i < COUNT(kattis); i++)
        strings_add(&job->args, is_kattis(problem) ? kattis[i] : testlib[i]);
    json_strings(problem_setting(problem, subject->details, "checker_args"), &job->args);
}

void judge_job_for_tests(struct judge_job *made, const struct problem *problem, const struct problem_case *subject,
                         const struct execution *execution)
{
    AUTO_JSON *request = cJSON_CreateObject();
    cJSON *modules = cJSON_AddArrayToObject(request, "modules");
    const struct job *solution = &execution->job;

    json_add_integer(request, "test", subject->test);
    json_add_text(request, "entry", solution->entry);
    for (const char *const *key = (const char *const[]){"tests", "function", "exports", NULL}; *key; key++)
        if (json_get(problem->spec, *key))
            cJSON_AddItemReferenceToObject(request, *key, json_get(problem->spec, *key));
    for (size_t i = 0; i < solution->file_count; i++) {
        AUTO_FREE char *path = span_string(solution->files[i].path);

        if (placement_is_source(execution->language, &solution->files[i]))
            json_append_string(modules, path);
    }
    begin(made, &problem->judge);
    made->request = json_print(request);
    made->job.language = solution->language;
    made->job.commands = json_get(json_get(execution->language, "grading"), "tests");
    made->job.channel = CHANNEL_SOCKET;
    made->job.input = span_of(made->request);
}

void judge_job_free(struct judge_job *made)
{
    free(made->job.files);
    strings_free(&made->job.args);
    free(made->request);
}

enum verdict judge_job_answer(const struct problem *problem, const struct program_run *judge)
{
    int status = judge->stage->exit.wait_status, code = WEXITSTATUS(status);

    if (judge->stage->ending != EXITED || !WIFEXITED(status))
        return VERDICT_CHECKER_ERROR;
    if (is_kattis(problem))
        return code == 42 ? VERDICT_ACCEPTED : code == 43 ? VERDICT_WRONG_ANSWER : VERDICT_CHECKER_ERROR;
    /* testlib's 2, 4 and 8 are for output that is badly laid out, too long and too short. */
    return code == 0                                          ? VERDICT_ACCEPTED
           : code == 1 || code == 2 || code == 4 || code == 8 ? VERDICT_WRONG_ANSWER
                                                              : VERDICT_CHECKER_ERROR;
}

struct span judge_job_message(const struct program_run *judge)
{
    for (size_t i = 0; i < judge->changes.count; i++)
        if (span_is(buf_span(&judge->changes.items[i].path), FEEDBACK "/judgemessage.txt"))
            return buf_span(&judge->changes.items[i].content);
    return buf_span(&judge->output[judge->output[STDERR].length > 0 ? STDERR : STDOUT]);
}
