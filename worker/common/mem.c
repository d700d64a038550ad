#include "common/mem.h"

#include <errno.h>
#include <malloc.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void *mem_checked(void *pointer)
{
    if (!pointer) {
        fputs("runmoat: out of memory\n", stderr);
        abort();
    }
    return pointer;
}

void mem_return_large_blocks(void)
{
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
    mallopt(M_TRIM_THRESHOLD, 4 << 20);
}

void *mem_zeroed(size_t size)
{
    return mem_checked(calloc(1, size > 0 ? size : 1));
}

char *mem_string(const char *text)
{
    return mem_checked(strdup(text));
}

char *mem_printf(const char *format, ...)
{
    char *text = NULL;
    va_list arguments;

    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) < 0)
        text = NULL;
    va_end(arguments);
    return mem_checked(text);
}

void mem_release(void *pointer_to_pointer)
{
    void **pointer = pointer_to_pointer;

    free(*pointer);
    *pointer = NULL;
}

void mem_close(int *fd)
{
    int number = errno;

    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = number;
}
