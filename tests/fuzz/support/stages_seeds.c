/* Honest runs, the same cut short by each event, and one that goes past each ceiling. */
#include "actions.h"
#include "fuzz.h"
#include "stages_input.h"

#include <errno.h>
#include <signal.h>

#define NOTHING span_of("")

static void put_head(struct buf *seed, unsigned options)
{
    buf_append(seed, (uint8_t[]){(uint8_t)options, 100, 20, 6}, 4);
}

static void put_start(struct buf *seed, unsigned options)
{
    put_head(seed, options);
    action_put(seed, FRAME_STARTED, NOTHING);
}

static void put_honest_actions(struct buf *seed, unsigned options)
{
    if ((options & COMPILED) && !(options & CACHED)) {
        action_put(seed, FRAME_STARTED, NOTHING);
        action_put(seed, FRAME_STDERR, span_of("warning\n"));
        action_put(seed, FRAME_ARTIFACT, span_of("binary"));
        action_put_exit(seed, FRAME_COMPILED, 0);
    }
    action_put(seed, FRAME_STARTED, NOTHING);
    action_put(seed, FRAME_STDOUT, span_of("4 2 \n"));
    action_put(seed, FRAME_STDERR, span_of("\xf0\x9f"));
    action_put(seed, STORE, NOTHING);
    action_put(seed, FRAME_STDERR, span_of("\x98\x80\xe2"));
    action_put_exit(seed, FRAME_EXITED, 0);
    action_put(seed, FRAME_DISPLAYS, span_of("text/plain 2 text/html 3\nhi<p>"));
    action_put(seed, FRAME_STDOUT, span_of("end"));
    action_put(seed, FRAME_REPORT, span_of("passed=2 failed=0"));
    action_put_change(seed, (struct frame_change){.kind = CHANGE_WRITTEN, .mode = 0755}, "a/b.c", "content");
    action_put_change(seed, (struct frame_change){.kind = CHANGE_DELETED}, "main", NULL);
    action_put_change(seed, (struct frame_change){.kind = CHANGE_LINK, .origin_length = 1, .target_length = 1}, "otl",
                      NULL);
    action_put_change(seed, (struct frame_change){.kind = CHANGE_FOLDER}, ".", NULL);
    action_put(seed, FRAME_DONE, NOTHING);
}

static void seed_interrupted(unsigned options, unsigned type, struct span payload)
{
    AUTO_BUF honest = {0};
    AUTO_BUF seed = {0};

    put_honest_actions(&honest, options);
    for (struct span rest = buf_span(&honest); rest.length > 0;) {
        put_head(&seed, options);
        buf_append(&seed, honest.data, honest.length - rest.length);
        action_put(&seed, type, payload);
        buf_add(&seed, rest);
        fuzz_seed(&seed);
        action_free((struct frame[]){action_take(&rest)});
    }
}

static void seed_change(enum change_kind kind, const char *path, int times)
{
    AUTO_BUF seed = {0};

    put_start(&seed, 0);
    action_put_exit(&seed, FRAME_EXITED, kind % 2 ? SIGSEGV : 1 << 8);
    for (int i = 0; i < times; i++)
        action_put_change(&seed, (struct frame_change){.kind = kind}, path,
                          kind == CHANGE_WRITTEN ? "eleven long" : NULL);
    action_put(&seed, FRAME_DONE, NOTHING);
    fuzz_seed(&seed);
}

static void seed_graded(unsigned options, const char *output, const char *report)
{
    AUTO_BUF seed = {0};

    put_start(&seed, options);
    action_put(&seed, FRAME_STDOUT, span_of(output));
    action_put_exit(&seed, FRAME_EXITED, 0);
    action_put(&seed, FRAME_REPORT, span_of(report));
    action_put(&seed, FRAME_DONE, NOTHING);
    fuzz_seed(&seed);
}

static void seed_bulk(unsigned options, bool exited, unsigned type, size_t bytes)
{
    AUTO_BUF seed = {0};

    put_start(&seed, options | STANDARD_LIMITS);
    if (exited)
        action_put_exit(&seed, FRAME_EXITED, 0);
    action_put_bulk(&seed, type, bytes);
    action_put_exit(&seed, options & COMPILED ? FRAME_COMPILED : FRAME_DONE, 0);
    fuzz_seed(&seed);
}

static void seed_ceilings(void)
{
    AUTO_BUF path = {0};
    AUTO_BUF seed = {0};

    seed_bulk(COMPILED, false, FRAME_ARTIFACT, ARTIFACT_MAX_BYTES + 1);
    seed_bulk(COMPILED, false, FRAME_STDERR, 400 << 10);
    seed_bulk(0, true, FRAME_STDOUT, 5 << 19);
    seed_bulk(TESTS, true, FRAME_REPORT, REPORT_MAX_BYTES + 1);
    seed_bulk(0, true, FRAME_RESULT, RESULT_MAX_BYTES + 2);
    seed_change(CHANGE_WRITTEN, "a", 2);
    seed_change(CHANGE_DELETED, "a", 12);
    fuzz_put_filler(&path, '\xff', WORKSPACE_PATH_MAX + 1);
    seed_change(CHANGE_TOO_DEEP, path.data, 1);
    put_start(&seed, 0);
    for (int i = 0; i < 110; i++)
        action_put(&seed, i % 2 ? FRAME_STDOUT : FRAME_STDERR, span_of("x"));
    fuzz_seed(&seed);
}

void fuzz_seeds(void)
{
    static const int32_t faults[] = {ENOSPC, ENOMEM, EIO};
    static const char *const paths[] = {"../a", "/a", "a/./b", "a\n\xff"};
    AUTO_BUF seed = {0};

    for (unsigned options = 0; options < STANDARD_LIMITS; options++) {
        put_head(&seed, options);
        put_honest_actions(&seed, options);
        fuzz_seed(&seed);
    }
    for (unsigned event = 0; event < EVENTS; event++)
        seed_interrupted(COMPILED, event, event == RUNNER_ENDS ? span_of("gone \xff") : NOTHING);
    seed_interrupted(0, OOM_KILL, span_of("total"));
    for (unsigned type = FRAME_READY; type <= FRAME_FAULT; type++)
        seed_interrupted(COMPILED, type, BYTES("\0\0\0\0\0\0\0\0"));
    for (size_t i = 0; i < COUNT(faults); i++)
        seed_interrupted(COMPILED, FRAME_FAULT, SPAN_OF_STRUCT(faults[i]));
    for (enum change_kind kind = CHANGE_WRITTEN; kind <= CHANGE_KINDS; kind++)
        seed_change(kind, "a", 1);
    for (size_t i = 0; i < COUNT(paths); i++) {
        seed_change(CHANGE_WRITTEN, paths[i], 1);
        seed_change(CHANGE_DELETED, paths[i], 1);
    }
    seed_graded(EXPECTS_OUTPUT, "4 2\n", "");
    seed_graded(EXPECTS_OUTPUT, "4 2\r\nend\n\nmore", "");
    seed_graded(TESTS, "", "passed=1 failed=1");
    seed_graded(TESTS, "", "passed=0 failed=0");
    put_start(&seed, 0);
    action_put(&seed, TIME_PASSES, NOTHING);
    action_put(&seed, RUNNER_ENDS, span_of("reaped"));
    fuzz_seed(&seed);
    seed_ceilings();
}
