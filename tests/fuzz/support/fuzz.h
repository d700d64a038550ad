/*
 * What every harness shares. A harness is one file in tests/fuzz that defines fuzz_seeds and fuzz_one. The build
 * reads two kinds of line in its opening comment:
 *
 *   "Links: common/crypto support/actions"   modules in worker/ or here, beyond FUZZ_COMMON in targets.mk
 *   "Runs: 20000"                          how many inputs make test-fuzz tries; a second or two's worth
 */
#pragma once

#include "common/limits.h"

#include <stdint.h>

/* Calls fuzz_seed with each input that the search starts from. */
void fuzz_seeds(void);

/* Runs one input, and frees all that it allocated. */
void fuzz_one(struct span input);

/* Empties the buffer. An input that is too long to mutate is run once instead, which is how ceilings are reached. */
void fuzz_seed(struct buf *input);

#define CHECK(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))
_Noreturn void fuzz_fail(const char *file, int line, const char *condition);

/* Limits as a policy might give them, for the harnesses that need some. */
extern const struct limits fuzz_limits;

#define BYTES(literal) ((struct span){literal, sizeof(literal) - 1})

/* Each takes from the front of *rest. Where that runs out, they give less, and 0. */
struct span fuzz_take(struct span *rest, size_t length);
uint8_t fuzz_byte(struct span *rest);

void fuzz_put_byte(struct buf *out, unsigned byte);
void fuzz_put_filler(struct buf *out, char byte, size_t count);

/* A copy with nothing after it, so that AddressSanitizer sees a read past its end. The caller frees it. */
char *fuzz_exact_copy(struct span bytes);

/* Where to cut a stream: the lengths of its pieces, less one, in rotation. */
struct cuts {
    uint8_t lengths[4];
    size_t made;
};

#define SEED_CUTS BYTES("\x00\x02\x06\x28")

struct cuts fuzz_take_cuts(struct span *rest);
struct span fuzz_next_piece(struct cuts *cuts, struct span *rest);
