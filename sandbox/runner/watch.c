#include "watch.h"

#include "wire.h"
#include "workspace.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

/* A language's start-up file may add a line to this for each command that is not found. */
#define MISSING_COMMANDS "/build/missing-commands"
#define EMPTY_FOLDER "/build/empty"
/* A file system with no more free blocks than this counts as full. */
#define FEW_BLOCKS 8
/* How long processes that outlive the program have to end by themselves. */
#define SURVIVORS_MS 200

static struct {
    const char *path;
    bool filled;
} mounts[] = {{"/tmp", false}, {"/dev/shm", false}, {"/workspace", false}};

#define MOUNTS (sizeof mounts / sizeof *mounts)
#define MOUNTS_OUTSIDE 2 /* the first of them */

/* What is being watched: through inotify if number is positive, or else through a link's access time. */
struct watched {
    const struct given *given;
    int number, link_fd;
};

static struct watched *watched;
static size_t watched_count;
static int events = -1;
static bool has_begun, has_gap, had_survivors;

static void send_note(enum note_kind kind, const char *subject)
{
    static int sent[NOTE_KINDS];

    if (sent[kind]++ < NOTES_OF_A_KIND)
        wire_send(FRAME_NOTE, &(uint32_t){kind}, sizeof(uint32_t), subject, strnlen(subject, WORKSPACE_PATH_MAX));
}

static void add_watched(struct watched item)
{
    watched = wire_allocated(reallocarray(watched, watched_count + 1, sizeof *watched));
    watched[watched_count++] = item;
    has_gap = has_gap || item.number < 0 || item.link_fd < 0;
}

/* A copy of a file that has only holes reads nothing from it, so the event for a file is that it was opened. */
static void watch_file(const struct given *given)
{
    uint32_t wanted = given->head.type == TYPE_FOLDER ? IN_ACCESS : IN_OPEN | IN_ONESHOT;

    if (events < 0)
        events = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    add_watched((struct watched){.given = given, .number = inotify_add_watch(events, given->path, wanted)});
}

/* The descriptor stays with the link if the program moves or removes it. */
static void watch_link(const struct given *given)
{
    if (given->leads_out)
        add_watched((struct watched){.given = given, .link_fd = open(given->path, O_PATH | O_NOFOLLOW | O_CLOEXEC)});
}

void watch_begin(void)
{
    int fd = open(MISSING_COMMANDS, O_RDONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

    if (fd < 0 || fchmod(fd, 0666) < 0 || mkdir(EMPTY_FOLDER, 0755) < 0 || symlink(EMPTY_FOLDER, END_OF_PATH) < 0 ||
        utimensat(AT_FDCWD, END_OF_PATH, (struct timespec[2]){0}, AT_SYMLINK_NOFOLLOW) < 0)
        wire_fault("watch for missing commands");
    close(fd);
    for (const struct given *given = workspace_given(); given; given = given->next)
        if (given->head.type == TYPE_LINK)
            watch_link(given);
        else if (given->head.flags & FILE_WATCHED)
            watch_file(given);
    has_begun = true;
}

bool watch_space(void)
{
    struct statvfs space;

    for (size_t i = 0; has_begun && i < MOUNTS; i++)
        if (statvfs(mounts[i].path, &space) == 0 &&
            (space.f_bfree <= FEW_BLOCKS || (space.f_files > 0 && space.f_ffree == 0)))
            mounts[i].filled = true;
    return has_begun;
}

void watch_survivors(void)
{
    int waited_ms = 0;

    for (pid_t pid; has_begun && !had_survivors && (pid = waitpid(-1, NULL, WNOHANG | __WALL)) >= 0;)
        if (pid == 0) {
            usleep(1000);
            had_survivors = ++waited_ms == SURVIVORS_MS;
        }
}

static void note_event(const struct inotify_event *event)
{
    has_gap = has_gap || (event->mask & IN_Q_OVERFLOW);
    /* An event with a name is about a file in the watched folder, and not about the folder itself. */
    if (event->len > 0 || !(event->mask & (IN_OPEN | IN_ACCESS)))
        return;
    for (size_t i = 0; i < watched_count; i++)
        if (watched[i].number == event->wd) {
            send_note(NOTE_READ_LEFT_OUT, watched[i].given->path);
            watched[i].number = 0;
        }
}

static void note_reads(void)
{
    char block[4096] __attribute__((aligned(__alignof__(struct inotify_event))));
    struct stat link;

    for (ssize_t got; events >= 0 && (got = read(events, block, sizeof block)) > 0;)
        for (const char *at = block; at < block + got;) {
            const struct inotify_event *event = (const void *)at;

            note_event(event);
            at += sizeof *event + event->len;
        }
    if (events >= 0)
        close(events);
    for (size_t i = 0; i < watched_count; i++)
        if (watched[i].link_fd > 0 && fstat(watched[i].link_fd, &link) == 0 && link.st_atime != 0)
            send_note(NOTE_FOLLOWED_LINK, watched[i].given->path);
}

static void note_missing_commands(void)
{
    FILE *list = fopen(MISSING_COMMANDS, "re");
    char name[WORKSPACE_PATH_MAX];
    bool has_names = false;
    struct stat link;

    while (list && fgets(name, sizeof name, list)) {
        name[strcspn(name, "\n")] = '\0';
        send_note(NOTE_MISSING_COMMAND, name);
        has_names = true;
    }
    if (list)
        fclose(list);
    if (!has_names && lstat(END_OF_PATH, &link) == 0 && link.st_atime != 0)
        send_note(NOTE_MISSING_COMMAND, "");
}

static int note_left_behind(const char *path, const struct stat *status, int type, struct FTW *place)
{
    if (type == FTW_F || type == FTW_SL)
        send_note(NOTE_LEFT_BEHIND, path);
    return 0;
}

void watch_send_notes(void)
{
    watch_space();
    note_reads();
    note_missing_commands();
    for (size_t i = 0; i < MOUNTS; i++) {
        if (mounts[i].filled)
            send_note(NOTE_FILLED, mounts[i].path);
        if (i < MOUNTS_OUTSIDE && nftw(mounts[i].path, note_left_behind, WORKSPACE_DEPTH_MAX, FTW_PHYS) < 0)
            has_gap = true;
    }
    if (had_survivors)
        send_note(NOTE_STILL_RUNNING, "");
    if (has_gap)
        send_note(NOTE_NOT_WATCHED, "");
}
