#include "cli/stack/settings_file.h"

#include "common/files.h"
#include "common/text_file.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#define FILE_MAX_BYTES (1 << 20)

int settings_file_check(const char *name, struct error *err)
{
    AUTO_FREE char *variable = mem_printf("RUNMOAT_%s", name);

    for (char *letter = variable; *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    if (span_of(getenv(variable)).length == 0)
        return 0;
    error_set(err, "%s is set, and would go before %s", variable, config_path());
    return error_hint(err, "Unset it.");
}

/* The file has been loaded, so each line is blank, a comment or a setting. */
static bool sets(struct span line, const char *name)
{
    AUTO_FREE char *text = span_string(line);
    const char *word = text;

    while (*word && *word != '#' && !isalpha((unsigned char)*word))
        word++;
    return strncasecmp(word, name, strlen(name)) == 0 && word[strlen(name)] != '_';
}

int settings_file_set(const char *name, const char *value, struct error *err)
{
    AUTO_FREE char *real = realpath(config_path(), NULL);
    const char *path = real ? real : config_path();
    AUTO_FREE char *folder = mem_printf("%.*s.", (int)(basename(path) - path), path);
    struct stat status = {.st_mode = 0644};
    AUTO_BUF old = {0};
    AUTO_BUF new = {0};
    struct span rest;

    if (real && stat(path, &status) < 0)
        return error_errno(err, "could not read %s", path);
    if (real ? file_read_text(path, FILE_MAX_BYTES, &old, err) < 0 : folder_make(folder, 0755, err) < 0)
        return -1;
    rest = buf_span(&old);
    for (struct span line; span_next_line(&rest, &line);)
        if (!sets(line, name))
            buf_printf(&new, "%.*s\n", (int)line.length, line.data);
    buf_printf(&new, "%s = %s\n", name, value);
    /* It may hold secrets, so it is private until it has its group again. */
    if (file_replace(path, buf_span(&new), 0600, status.st_uid, err) < 0)
        return -1;
    if (chown(path, status.st_uid, status.st_gid) < 0 || chmod(path, status.st_mode & 0777) < 0)
        return error_errno(err, "could not restore the permissions of %s", path);
    return 0;
}
