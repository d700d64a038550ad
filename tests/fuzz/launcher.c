/*
 * The launcher's requests, from a worker that sends anything: no limit, size or deadline passes a ceiling or is lifted,
 * every host id is in range and is one launch's alone, only an installer gets a listener, only Docker's processes are
 * adopted, each descriptor is accounted for, and in the end nothing is left. The input is a byte for the runtime, and
 * then requests.
 *
 * Links: launcher/requests launcher/launches common/cgroup support/loop
 */
#include "common/clock.h"
#include "common/message.h"
#include "launcher/cgroups.h"
#include "launcher/launches.h"
#include "launcher/mounts.h"
#include "launcher/namespaces.h"
#include "launcher/requests.h"
#include "launcher/runtime.h"
#include "runner/layout.h"
#include "support/fuzz.h"
#include "support/loop.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define FIRST_ID 100000
#define IMAGE 1

static const struct launch_settings settings = {.worker_id = "worker",
                                                .installer_hosts[FOR_PIP] = "127.0.0.1 localhost\n",
                                                .longest_ms = 100000,
                                                .start_limits = {512, 1000, 129},
                                                .program = {{1024, 2000, 200}, 100, 50},
                                                .installer = {{2048, 1000, 129}, 300, 300}};
static struct state state;
static int cgroups_alive;

static int any_descriptor(void)
{
    return open("/dev/null", O_RDONLY | O_CLOEXEC);
}

static const struct launch_ceilings *ceilings_of(const struct launch *launch)
{
    return launch->purpose == FOR_PIP || launch->purpose == FOR_NPM ? &settings.installer : &settings.program;
}

static const struct launch *owner_of(const struct cgroup *cgroup)
{
    return (const void *)((const char *)cgroup - offsetof(struct launch, cgroup));
}

/* What follows stands in for all that would touch the host, and checks what it is asked to do. */

void clock_sleep_ms(int64_t ms)
{
    loop_pass_ms(ms);
}

int cgroup_folder_count(const struct cgroup *cgroup)
{
    return CONTROLLERS;
}

int cgroup_make(const struct cgroup *cgroup, struct error *err)
{
    const struct launch *launch = owner_of(cgroup), *other;
    const char *name = cgroup->folders[MEMORY] + strlen("/own/");

    CHECK(span_starts(span_of(cgroup->folders[MEMORY]), "/own/") && !strpbrk(name, "/."));
    CHECK(launch->host_id >= FIRST_ID && launch->host_id + 1 < FIRST_ID + HOST_IDS && launch->host_id % 2 == 0);
    LIST_FOREACH(other, &state.launches, link)
    CHECK(other == launch || (other->host_id != launch->host_id && strcmp(other->name, launch->name) != 0));
    cgroups_alive++;
    return 0;
}

bool cgroup_remove(const struct cgroup *cgroup)
{
    cgroups_alive--;
    return true;
}

int cgroup_limit(const struct cgroup *cgroup, struct cgroup_limits *current, struct cgroup_limits wanted,
                 struct error *err)
{
    struct cgroup_limits most = ceilings_of(owner_of(cgroup))->limits;

    CHECK(wanted.memory_mb > 0 && wanted.cpu_millicores > 0 && wanted.tasks > 0);
    CHECK(wanted.memory_mb <= most.memory_mb && wanted.cpu_millicores <= most.cpu_millicores &&
          wanted.tasks <= most.tasks);
    *current = wanted;
    return 0;
}

void cgroup_set_deadline(const struct cgroup *cgroup, int64_t deadline_ms)
{
    CHECK(deadline_ms > clock_ms() && deadline_ms <= clock_ms() + settings.longest_ms + LAUNCH_START_MS);
}

void cgroup_label(const struct cgroup *cgroup, const char *run_id)
{
    CHECK(strlen(run_id) == 36 && !run_id[strspn(run_id, "0123456789abcdef-")]);
}

void cgroup_reset_peak(const struct cgroup *cgroup)
{
}

int cgroup_set_weight(const struct cgroup *cgroup, uint32_t weight, struct error *err)
{
    CHECK(weight >= 1 && weight <= LAUNCH_FULL_WEIGHT);
    return 0;
}

void cgroup_lower_oom_score(const struct cgroup *cgroup, uint32_t score)
{
    CHECK(score >= 1 && score <= LAUNCH_TOP_OOM_SCORE);
}

void cgroup_kill(const struct cgroup *cgroup)
{
}

int cgroup_open_entrance(const struct cgroup *cgroup, enum controller controller)
{
    return any_descriptor();
}

int cgroup_adopt(const struct cgroup *cgroup, const struct cgroup *from, struct error *err)
{
    CHECK(state.settings.runtime == RUNTIME_DOCKER);
    return 0;
}

int namespaces_adopt(struct launch *launch, pid_t pid, struct error *err)
{
    return 0;
}

int namespaces_bind_inside(int network, uint32_t address, uint16_t port, unsigned alias, struct error *err)
{
    CHECK(port > 0 && alias < LAUNCH_MOST_LISTENERS && (network >= 0 || state.settings.runtime == RUNTIME_DOCKER));
    return any_descriptor();
}

int runtime_start(const struct state *all, struct launch *launch, const struct launch_request *request, int ends[3],
                  struct error *err)
{
    CHECK(request->purpose <= FOR_SPAWNER && request->purpose != FOR_NPM && request->image == IMAGE &&
          launch->applied.memory_mb > 0);
    CHECK(request->layers == 0 || (request->layers <= ALL_LAYERS && launch->purpose == FOR_PROGRAM));
    if (launch->purpose == FOR_SPAWNER) {
        CHECK(state.settings.runtime != RUNTIME_RUNSC);
        launch->orders = any_descriptor();
    } else {
        CHECK(request->workspace_mb > 0 && request->workspace_mb <= ceilings_of(launch)->workspace_mb);
        CHECK(request->tmp_mb > 0 && request->tmp_mb <= ceilings_of(launch)->tmp_mb);
    }
    if (launch->purpose < FOR_PROGRAM)
        launch->network = any_descriptor();
    for (int i = 0; i < 3; i++)
        ends[i] = any_descriptor();
    return 0;
}

int runtime_add_layers(const struct state *all, const struct launch *launch, const struct launch_request *request,
                       struct error *err)
{
    CHECK(state.settings.runtime == RUNTIME_CRUN || state.settings.runtime == RUNTIME_RUNC);
    CHECK(launch->purpose == FOR_PROGRAM && !launch->spawner && launch->added_layers <= LAUNCH_MOST_ADDED_LAYERS);
    CHECK(request->layers > 0 && request->layers <= ALL_LAYERS);
    return 0;
}

void runtime_clean_up(const struct state *all, const struct launch *launch)
{
}

int message_send(int socket, const void *data, size_t length, const int *fds, size_t fd_count)
{
    const struct spawn_order *order = data;

    if (length != sizeof *order) { /* the mounts of an order's layers */
        CHECK(socket >= 0 && length == 1 && fd_count > 0 && fd_count <= LAYER_MOUNTS);
        return 0;
    }
    CHECK(socket >= 0 && order->first_id >= FIRST_ID + HOST_IDS / 2 && order->layers <= ALL_LAYERS);
    CHECK(fd_count == 2 + order->cgroup_count + (order->template_role != NO_TEMPLATE) + (order->layers != 0));
    CHECK(order->template_role != BE_TEMPLATE || order->layers == 0);
    return 0;
}

int mounts_open_image(struct state *all, uint64_t in_use, uint64_t *number, struct error *err)
{
    *number = IMAGE;
    return 0;
}

struct mounted_image *mounts_find_image(struct state *all, uint64_t number)
{
    return number == IMAGE ? all->images : NULL;
}

void mounts_close_image(struct state *all, uint64_t number)
{
}

int mounts_clone_layer(const struct state *all, const unsigned char key[LAUNCH_KEY_BYTES], struct error *err)
{
    return key[0] ? error_set(err, "there is no such layer") : any_descriptor();
}

/* Devices, pipes and sockets only, since libFuzzer opens files on a thread of its own. */
static int count_descriptors(void)
{
    struct stat status;
    int count = 0;

    for (int fd = 0; fd < 64; fd++)
        count += fstat(fd, &status) == 0 &&
                 (S_ISCHR(status.st_mode) || S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
    return count;
}

void fuzz_one(struct span input)
{
    int descriptors;
    struct launch_request request;

    loop_begin();
    descriptors = count_descriptors();
    state = (struct state){.settings = settings, .first_id = FIRST_ID, .own.folders = {"/own", "/own", "/own", "/own"}};
    state.settings.runtime = fuzz_byte(&input) % (RUNTIME_DOCKER + 1);
    while (input.length >= sizeof request) {
        struct answer answer;
        bool is_answered;

        memcpy(&request, fuzz_take(&input, sizeof request).data, sizeof request);
        is_answered = requests_answer(&state, &request, &answer);
        CHECK(answer.fd_count <= LAUNCH_MOST_FDS &&
              (answer.fd_count == 0 || (is_answered && !answer.reply.message[0])));
        while (answer.fd_count > 0)
            CHECK(close(answer.fds[--answer.fd_count]) == 0);
        loop_pass_ms(request.run_id[0]);
        CHECK(launches_keep_deadlines(&state) > clock_ms());
    }
    launches_remove_all(&state);
    CHECK(LIST_EMPTY(&state.launches) && cgroups_alive == 0 && count_descriptors() == descriptors);
}

void fuzz_seeds(void)
{
    const struct launch_request honest[] = {
        {.kind = LAUNCH_OPEN_IMAGE},
        {.kind = LAUNCH_START_CONTAINER, .id = 1, .image = IMAGE, .purpose = FOR_SPAWNER},
        {.kind = LAUNCH_START_SANDBOX, .id = 2, .spawner = 1, .layers = ALL_LAYERS},
        {.kind = LAUNCH_LIMIT, .id = 2, .limits = settings.program.limits},
        {.kind = LAUNCH_SET_DEADLINE, .id = 2, .timeout_ms = settings.longest_ms, .run_id = {9}},
        {.kind = LAUNCH_SET_WEIGHT, .id = 2, .weight = LAUNCH_FULL_WEIGHT},
        {.kind = LAUNCH_LOWER_OOM_SCORE, .id = 2, .oom_score = 1},
        {.kind = LAUNCH_START_CONTAINER, .id = 3, .image = IMAGE, .purpose = FOR_PIP, .workspace_mb = 300, .tmp_mb = 1},
        {.kind = LAUNCH_ADOPT, .id = 3},
        {.kind = LAUNCH_LISTEN, .id = 3, .port = 443},
        {.kind = LAUNCH_START_CONTAINER,
         .id = 4,
         .image = IMAGE,
         .purpose = FOR_PROGRAM,
         .workspace_mb = 1,
         .tmp_mb = 50},
        {.kind = LAUNCH_ADD_LAYERS, .id = 4, .layers = ALL_LAYERS},
        {.kind = LAUNCH_START_SANDBOX, .id = 5, .spawner = 1, .purpose = FOR_TEMPLATE},
        {.kind = LAUNCH_START_SANDBOX, .id = 6, .spawner = 1, .template = 5},
        {.kind = LAUNCH_REMOVE, .id = 1, .run_id = {50}},
        {.kind = LAUNCH_CLOSE_IMAGE, .image = IMAGE},
    };
    AUTO_BUF seed = {0};

    for (unsigned runtime = 0; runtime <= RUNTIME_DOCKER; runtime++) {
        fuzz_put_byte(&seed, runtime);
        buf_append(&seed, honest, sizeof honest);
        fuzz_seed(&seed);
    }
}
