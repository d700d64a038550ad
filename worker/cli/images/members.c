#include "cli/images/members.h"

#include "cli/images/child.h"
#include "common/files.h"
#include "common/text.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define MOST_MEMBERS 2000000
#define LINE_MAX_BYTES 65536
#define LISTING_MAX_BYTES (512 << 20)

/*
 * Each line is like: hrw-r--r-- 0/0 SIZE DATE TIME "NAME" link to "TARGET". Names stay as they are quoted there, which
 * changes no "/" or ".". --absolute-names shows them as the archive has them.
 */
#define LIST "tar", "--list", "--verbose", "--numeric-owner", "--absolute-names", "--quoting-style=c", TAR_FROM_STDIN

struct member {
    char mode[11];
    int64_t bytes;
    char *name, *target; /* in the line; target is NULL but for a hard link */
};

struct survey {
    struct strings files; /* all but folders. A hard link may be to a symbolic one, so none is taken on trust. */
    struct strings paths; /* each is to have only folders before its last "/" */
    int64_t members, bytes, listing_bytes;
};

/* The roots; then the digest, and what "docker export" adds to any container. Only the roots are kept. */
static const char *const top_names[] = {"rootfs", "installer", "digest", ".dockerenv", "dev", "etc", "proc", "sys"};

int members_too_large(struct error *err)
{
    error_set(err, "it is larger than the limit of %d GiB and %d members", IMAGE_MAX_GIB, MOST_MEMBERS);
    return error_hint(err, "Leave some libraries out. Runs can ask for packages of their own.");
}

int members_not_an_image(struct error *err)
{
    error_wrap(err, "it is not an image");
    return error_hint(err,
                      "Give a tar of rootfs/ and installer/, from \"runmoat image export\" or sandbox/Dockerfile.");
}

/* Cuts the next quoted name out of *rest, without a leading "./" or a final "/". */
static char *take_name(char **rest)
{
    char *name = strchr(*rest, '"'), *end;

    if (!name)
        return NULL;
    for (end = ++name; *end != '"'; end++)
        if (!*end || (*end == '\\' && !*++end))
            return NULL;
    *rest = end + 1;
    *end = '\0';
    if (end - name > 1 && end[-1] == '/')
        end[-1] = '\0';
    return span_starts(span_of(name), "./") ? name + 2 : name;
}

static int parse(char *line, struct member *member, struct error *err)
{
    char size[24], *rest = line;

    *member = (struct member){0};
    if (sscanf(line, "%10s %*s %23s", member->mode, size) == 2)
        member->name = take_name(&rest);
    if (member->name && member->mode[0] == 'h')
        member->target = take_name(&rest);
    if (!member->name || (member->mode[0] == 'h' && !member->target))
        return error_set(err, "tar listed a member in a form that is not GNU tar's: %.200s", line);
    if (!text_number(size, 0, IMAGE_MAX_BYTES, &member->bytes))
        member->bytes = IMAGE_MAX_BYTES + 1;
    return 0;
}

static int escapes(const char *name, const char *how, struct error *err)
{
    error_set(err, "\"%.300s\" could lead outside the image: %s", name, how);
    return error_hint(err, "No tool of runmoat's makes such a tar. Check where it came from.");
}

static int check_path(const char *path, struct error *err)
{
    struct span top = {path, strcspn(path, "/")};

    if (!path_stays_inside(span_of(path)))
        return escapes(path, "it is not a plain relative path", err);
    for (size_t i = 0; i < COUNT(top_names); i++)
        if (span_is(top, top_names[i]))
            return 0;
    error_set(err, "it holds \"%.300s\"", path);
    return members_not_an_image(err);
}

static int check_kind(const struct member *member, struct error *err)
{
    const char *mode = member->mode;

    if (mode[0] == 'b' || mode[0] == 'c')
        error_set(err, "\"%.300s\" is a device node", member->name);
    else if (!strchr("-dlh", mode[0]))
        error_set(err, "\"%.300s\" is not a file, a folder or a link", member->name);
    else if (mode[0] != 'd' && strpbrk(mode, "sS"))
        error_set(err, "\"%.300s\" is setuid or setgid", member->name);
    else if (mode[0] != '-' && member->bytes != 0) /* tar skips such data when it lists, and unpacks it as members */
        error_set(err, "\"%.300s\" is a folder or a link with data of its own", member->name);
    else
        return 0;
    return error_hint(err, "An image may have none. Remove it, and make the tar again.");
}

static int add_member(struct survey *survey, char *line, struct error *err)
{
    struct member member;

    if (parse(line, &member, err) < 0 || check_kind(&member, err) < 0)
        return -1;
    survey->bytes += member.bytes;
    if (++survey->members > MOST_MEMBERS || survey->bytes > IMAGE_MAX_BYTES)
        return members_too_large(err);
    if (member.mode[0] == 'd' && strcmp(member.name, ".") == 0)
        return 0;
    if (check_path(member.name, err) < 0 || (member.target && check_path(member.target, err) < 0))
        return -1;
    strings_adopt(&survey->paths, mem_printf(member.mode[0] == 'd' ? "%s/" : "%s", member.name));
    if (member.mode[0] != 'd')
        strings_add(&survey->files, member.name);
    if (member.target)
        strings_add(&survey->paths, member.target);
    return 0;
}

static int read_listing(int fd, struct survey *survey, struct error *err)
{
    AUTO_BUF pending = {0};
    char block[4096];

    for (ssize_t got; (got = TEMP_FAILURE_RETRY(read(fd, block, sizeof block))) > 0;) {
        char *line, *end;

        buf_append(&pending, block, (size_t)got);
        for (line = pending.data; (end = strchr(line, '\n')); line = end + 1) {
            *end = '\0';
            if (add_member(survey, line, err) < 0)
                return -1;
        }
        buf_drop_front(&pending, (size_t)(line - pending.data));
        survey->listing_bytes += got;
        if (pending.length > LINE_MAX_BYTES || survey->listing_bytes > LISTING_MAX_BYTES) {
            error_set(err, "its members' names are too long");
            return members_not_an_image(err);
        }
    }
    return 0;
}

static int check_parents(struct survey *survey, struct error *err)
{
    strings_sort(&survey->files);
    for (size_t i = 0; i < survey->paths.count; i++) {
        char *path = survey->paths.items[i];

        for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
            bool through_file;

            *slash = '\0';
            through_file = strings_sorted_has(&survey->files, path);
            *slash = '/';
            if (through_file)
                return escapes(path, "it passes through a link or a file", err);
        }
    }
    return 0;
}

int members_check(int fd, struct error *err)
{
    struct survey survey = {0};
    struct child tar;
    int result;

    if (child_start(&tar, ARGV(LIST), fd, CHILD_QUOTED, err) < 0)
        return -1;
    result = read_listing(tar.output, &survey, err);
    if (result < 0)
        child_stop(&tar);
    else
        result = child_finish(&tar, err) < 0 ? members_not_an_image(err) : check_parents(&survey, err);
    strings_free(&survey.files);
    strings_free(&survey.paths);
    return result;
}
