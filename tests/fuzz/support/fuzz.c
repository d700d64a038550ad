#include "fuzz.h"

#include "common/files.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const struct limits fuzz_limits = {.timeout_ms = 10000,
                                   .compile_timeout_ms = 30000,
                                   .memory_mb = 512,
                                   .compile_memory_mb = 1024,
                                   .cpu_millicores = 1000,
                                   .processes = 128,
                                   .stack_mb = 256,
                                   .open_files = 256,
                                   .workspace_mb = 64,
                                   .tmp_mb = 16,
                                   .file_mb = 32,
                                   .output_bytes = 8 << 20,
                                   .files_bytes = 32 << 20,
                                   .files_count = 2000};

/* run.sh's -max_len */
#define INPUT_MAX_BYTES 4096

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    if (getenv("FUZZ_SEEDS"))
        fuzz_seeds();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_one((struct span){(const char *)data, size});
    return 0;
}

void fuzz_seed(struct buf *input)
{
    static int count;
    AUTO_BUF taken = buf_take(input);
    AUTO_FREE char *path = mem_printf("%s/seed-%d", getenv("FUZZ_SEEDS"), ++count);
    struct error err;

    if (taken.length > INPUT_MAX_BYTES) {
        fprintf(stderr, "running seed %d, of %zu bytes\n", count, taken.length);
        fuzz_one(buf_span(&taken));
    } else {
        CHECK(file_write(path, buf_span(&taken), &err) == 0);
    }
}

void fuzz_fail(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, condition);
    abort();
}

struct span fuzz_take(struct span *rest, size_t length)
{
    struct span taken = {rest->data, length < rest->length ? length : rest->length};

    *rest = (struct span){rest->data + taken.length, rest->length - taken.length};
    return taken;
}

uint8_t fuzz_byte(struct span *rest)
{
    return rest->length > 0 ? (uint8_t)fuzz_take(rest, 1).data[0] : 0;
}

void fuzz_put_byte(struct buf *out, unsigned byte)
{
    buf_append(out, &(uint8_t){(uint8_t)byte}, 1);
}

void fuzz_put_filler(struct buf *out, char byte, size_t count)
{
    AUTO_FREE char *filler = mem_zeroed(count);

    buf_append(out, memset(filler, byte, count), count);
}

char *fuzz_exact_copy(struct span bytes)
{
    return memcpy(mem_zeroed(bytes.length), bytes.length > 0 ? bytes.data : "", bytes.length);
}

struct cuts fuzz_take_cuts(struct span *rest)
{
    struct cuts cuts = {0};

    for (size_t i = 0; i < COUNT(cuts.lengths); i++)
        cuts.lengths[i] = fuzz_byte(rest);
    return cuts;
}

struct span fuzz_next_piece(struct cuts *cuts, struct span *rest)
{
    return fuzz_take(rest, (size_t)cuts->lengths[cuts->made++ % COUNT(cuts->lengths)] + 1);
}
