#include "executor/grading/problem.h"

#include <sys/param.h>

#define JUDGE_TIMEOUT_MS 10000
#define JUDGE_MEMORY_MB 512
#define JUDGE_PROCESSES 64
#define JUDGE_OPEN_FILES 256
/* For a judge's own files and what it writes. */
#define JUDGE_ROOM_MB 64

int problem_open(struct problem *problem, struct span first_piece, struct error *err)
{
    struct span json;
    AUTO_FREE char *text = span_take_sized(&first_piece, &json) ? span_string(json) : NULL;
    const cJSON *spec;

    *problem = (struct problem){.spec = text ? json_parse(text, err) : NULL};
    spec = problem->spec;
    if (!cJSON_IsArray(json_get(spec, "cases")))
        return error_set(err, "its problem is malformed");
    problem->judging = json_get(spec, "checker")      ? BY_CHECKER
                       : json_get(spec, "interactor") ? BY_INTERACTOR
                       : json_get(spec, "function")   ? BY_CALL
                                                      : BY_OUTPUT;
    problem->checker = json_get(spec, problem->judging == BY_CHECKER ? "checker" : "interactor");
    return problem->checker ? job_parse(first_piece, &problem->judge, err)
                            : job_read_fields(first_piece, &problem->judge, err);
}

void problem_free(struct problem *problem)
{
    json_release(&problem->spec);
    job_free(&problem->judge);
}

const cJSON *problem_setting(const struct problem *problem, const cJSON *details, const char *key)
{
    return json_get(details, key) ? json_get(details, key) : json_get(problem->spec, key);
}

static const cJSON *tolerance(const cJSON *settings, const char *key)
{
    return json_get(settings, key) ? json_get(settings, key) : json_get(settings, "float_tolerance");
}

struct comparison problem_comparison(const struct problem *problem, const cJSON *details)
{
    struct span spacing = span_of(cJSON_GetStringValue(problem_setting(problem, details, "compare")));
    /* A case that has any tolerance of its own takes none from the problem. */
    const cJSON *settings =
        tolerance(details, "absolute_tolerance") || tolerance(details, "relative_tolerance") ? details : problem->spec;
    const cJSON *absolute = tolerance(settings, "absolute_tolerance");
    const cJSON *relative = tolerance(settings, "relative_tolerance");

    return (struct comparison){.spacing = span_is(spacing, "tokens")  ? BY_TOKENS
                                          : span_is(spacing, "exact") ? BY_BYTES
                                                                      : BY_LINES,
                               .ignore_case = cJSON_IsTrue(problem_setting(problem, details, "ignore_case")),
                               .has_tolerance = absolute || relative,
                               .absolute_tolerance = absolute ? absolute->valuedouble : 0,
                               .relative_tolerance = relative ? relative->valuedouble : 0};
}

struct limits problem_judge_limits(const struct problem *problem, struct limits solution, const struct limits *ceilings)
{
    struct limits judge = solution;
    int64_t data_mb = (json_integer(problem->spec, "input_bytes", 0) +
                       json_integer(problem->spec, "expected_bytes", 0) + solution.output_bytes) >>
                      20;

    judge.timeout_ms = MIN(json_integer(problem->checker, "timeout_ms", JUDGE_TIMEOUT_MS), solution.compile_timeout_ms);
    judge.memory_mb = MIN(MAX(solution.memory_mb, JUDGE_MEMORY_MB), solution.compile_memory_mb) + data_mb;
    judge.stack_mb = MAX(solution.stack_mb, MAX(USUAL_STACK_MB, judge.memory_mb / 2));
    judge.processes = MAX(solution.processes, JUDGE_PROCESSES);
    judge.open_files = MAX(solution.open_files, JUDGE_OPEN_FILES);
    judge.workspace_mb = judge.file_mb = data_mb + JUDGE_ROOM_MB;
    judge.files_bytes = 1 << 20;
    return limits_under(judge, ceilings);
}
