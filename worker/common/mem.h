/* Allocation and clean-up. Every input is bounded, so running out of memory ends the process. */
#pragma once

#include "common/error.h"

#include <stddef.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

#define AUTO_FREE __attribute__((cleanup(mem_release)))
#define AUTO_CLOSE __attribute__((cleanup(mem_close)))

void *mem_checked(void *pointer) __attribute__((returns_nonnull));
/* Has large blocks go back to the system when they are freed. By default glibc learns to keep those of up to 32 MiB. */
void mem_return_large_blocks(void);

void *mem_zeroed(size_t size) __attribute__((returns_nonnull));
char *mem_string(const char *text) __attribute__((returns_nonnull));
char *mem_printf(const char *format, ...) PRINTF(1, 2) __attribute__((returns_nonnull));

/* For the attributes above; both may also be called directly, and leave nothing to release twice. */
void mem_release(void *pointer_to_pointer);
void mem_close(int *fd);
