/*
 * A sandbox's greeting and dispatch, over a real socket: its owner hears of no frame before a good greeting, then
 * of each in order, then once of the end, and of nothing after destroying it. Cuts and Docker's framing change none
 * of that. The input is a byte of options, a byte for the event at which to destroy it, cuts, then the stream.
 *
 * Links: executor/engine/sandbox executor/engine/docker_stream executor/engine/frames
 * Links: common/cgroup common/crypto support/fake_host support/loop
 */
#include "executor/engine/sandbox.h"
#include "executor/engine/docker.h"
#include "executor/engine/docker_spec.h"
#include "support/fuzz.h"
#include "support/loop.h"

#include <endian.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

/* Each piece costs system calls, so the later ones are as large as a socket is sure to take. */
#define MOST_CUTS 24
#define LARGE_PIECE_BYTES 16384

enum option {
    DOCKER = 1,
    GVISOR = 2,
    BAD_DOCKER_HEADER = 4, /* follows the stream */
};

/* What an owner hears, written as frames. */
enum heard {
    HEARD_READY = 1,
    HEARD_FRAME,
    HEARD_END
};

struct owner {
    struct sandbox *sandbox;
    struct buf heard;
    unsigned events, destroy_at;
};

/* What follows stands in for the launcher and Docker. One answer is awaited at a time, and the harness gives it. */
static launcher_reply *launcher_answer;
static docker_done *docker_answer;
static void *asker;

bool launcher_has_gone(const struct launcher *launcher)
{
    return false;
}

void launcher_send(struct launcher *launcher, const struct launch_request *request, launcher_reply *reply, void *owner)
{
    if (reply) {
        launcher_answer = reply;
        asker = owner;
    }
}

cJSON *docker_spec(const struct host *host, const struct cgroup *cgroup, const struct sandbox_spec *spec)
{
    return NULL;
}

void docker_start(struct host *host, const char *name, cJSON *body, docker_done *done, void *owner)
{
    docker_answer = done;
}

void docker_discard(struct host *host, const char *name, docker_done *done, void *owner)
{
    done(owner, -1, 0, NULL);
}

/* Returns whether the owner wants to hear more. */
static bool note(struct owner *owner, enum heard what, struct frame frame)
{
    frame_put(&owner->heard, (enum frame_type)what, (struct span[]){SPAN_OF_STRUCT(frame.type), frame.payload}, 2);
    return ++owner->events != owner->destroy_at && what != HEARD_END;
}

static void hear(struct owner *owner, enum heard what, struct frame frame)
{
    CHECK(owner->sandbox);
    if (note(owner, what, frame))
        return;
    sandbox_destroy(owner->sandbox);
    owner->sandbox = NULL;
}

static void on_ready(void *owner)
{
    hear(owner, HEARD_READY, (struct frame){0});
}

static void on_frame(void *owner, struct frame frame)
{
    hear(owner, HEARD_FRAME, frame);
}

static void on_ended(void *owner, const struct error *why, bool is_ours)
{
    CHECK(why->message[0] && is_ours == (((struct owner *)owner)->events == 0));
    hear(owner, HEARD_END, (struct frame){0});
}

static char *host_kernel(void)
{
    struct utsname names;

    CHECK(uname(&names) == 0);
    return mem_printf("%s %s", names.release, names.version);
}

static bool is_good_greeting(struct frame frame, unsigned options)
{
    AUTO_FREE char *kernel = host_kernel();
    uint32_t version = PROTOCOL_VERSION;

    return frame.type == FRAME_READY && span_equal(fuzz_take(&frame.payload, 4), SPAN_OF_STRUCT(version)) &&
           !((options & GVISOR) && span_is(frame.payload, kernel));
}

static void predict(struct owner *owner, struct span stream, unsigned options)
{
    struct frame frame;

    if (frame_take(&stream, &frame) > 0 && is_good_greeting(frame, options)) {
        if (!note(owner, HEARD_READY, (struct frame){0}))
            return;
        while (frame_take(&stream, &frame) > 0)
            if (!note(owner, HEARD_FRAME, frame))
                return;
    }
    note(owner, HEARD_END, (struct frame){0});
}

static void put_docker(struct buf *out, uint32_t stream, struct span payload)
{
    buf_append(out, (uint32_t[]){htole32(stream), htobe32((uint32_t)payload.length)}, 8);
    buf_add(out, payload);
}

static void send_piece(int runner, struct span piece, bool docker)
{
    AUTO_BUF framed = {0};

    if (docker) {
        put_docker(&framed, 2, piece);
        put_docker(&framed, 1, piece);
        piece = buf_span(&framed);
    }
    CHECK(send(runner, piece.data, piece.length, MSG_NOSIGNAL | MSG_DONTWAIT) == (ssize_t)piece.length);
    uv_run(uv_default_loop(), UV_RUN_NOWAIT);
}

/* Returns the runner's end of the socket. */
static int connect_runner(struct owner *owner, struct host *host)
{
    static const struct sandbox_events events = {.ready = on_ready, .frame = on_frame, .ended = on_ended};
    int ends[2];

    owner->sandbox = sandbox_start(host, &(struct sandbox_spec){.image = &(struct image){0}, .purpose = FOR_PROGRAM});
    CHECK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0);
    sandbox_listen(owner->sandbox, &events, owner);
    if (host->kind == RUNTIME_DOCKER) {
        launcher_answer(asker, NULL, NULL, NULL);
        docker_answer(asker, ends[0], 1, NULL);
        launcher_answer(asker, NULL, NULL, NULL);
    } else {
        launcher_answer(asker, NULL, (int[]){dup(ends[0]), ends[0], -1}, NULL);
    }
    return ends[1];
}

void fuzz_one(struct span input)
{
    unsigned options = fuzz_byte(&input);
    struct owner owner = {.destroy_at = fuzz_byte(&input)}, expected = owner;
    struct cuts cuts = fuzz_take_cuts(&input);
    struct config config = {.ceilings = fuzz_limits};
    struct host host = {.config = &config,
                        .loop = loop_begin(),
                        .kind = options & DOCKER ? RUNTIME_DOCKER : RUNTIME_CRUN,
                        .cgroup.folders = {"", "", "", ""},
                        .runtime = "none",
                        .gvisor = options & GVISOR};
    AUTO_CLOSE int runner = connect_runner(&owner, &host);

    predict(&expected, input, options);
    while (owner.sandbox && input.length > 0)
        send_piece(runner,
                   cuts.made < MOST_CUTS ? fuzz_next_piece(&cuts, &input) : fuzz_take(&input, LARGE_PIECE_BYTES),
                   (options & DOCKER));
    if (owner.sandbox && (options & DOCKER) && (options & BAD_DOCKER_HEADER))
        send_piece(runner, BYTES("\x09\0\0\0\0\0\0\0"), false);
    else
        CHECK(shutdown(runner, SHUT_WR) == 0);
    uv_run(host.loop, UV_RUN_NOWAIT);
    CHECK(!owner.sandbox && span_equal(buf_span(&owner.heard), buf_span(&expected.heard)));
    loop_end();
    CHECK(host.sandboxes_alive == 0);
    buf_free(&owner.heard);
    buf_free(&expected.heard);
}

static void seed_with(unsigned options, enum frame_type greeting, const char *kernel, size_t output_bytes)
{
    uint32_t version = PROTOCOL_VERSION;
    AUTO_BUF output = {0};
    AUTO_BUF seed = {0};

    fuzz_put_byte(&seed, options);
    fuzz_put_byte(&seed, 0);
    buf_add(&seed, SEED_CUTS);
    fuzz_put_filler(&output, 'x', output_bytes);
    frame_put(&seed, greeting, (struct span[]){SPAN_OF_STRUCT(version), span_of(kernel)}, 2);
    frame_put(&seed, FRAME_STARTED, NULL, 0);
    frame_put(&seed, FRAME_STDOUT, (struct span[]){buf_span(&output)}, 1);
    frame_put(&seed, FRAME_DONE, NULL, 0);
    fuzz_seed(&seed);
}

void fuzz_seeds(void)
{
    AUTO_FREE char *kernel = host_kernel();

    for (unsigned options = 0; options < 2 * BAD_DOCKER_HEADER; options++)
        seed_with(options, FRAME_READY, "another kernel", 5);
    seed_with(GVISOR, FRAME_READY, kernel, 5);
    seed_with(0, FRAME_FAULT, "raise a wall", 5);
    seed_with(DOCKER, FRAME_READY, kernel, FRAME_MAX_BYTES);
    seed_with(0, FRAME_READY, kernel, FRAME_MAX_BYTES + 1);
}
