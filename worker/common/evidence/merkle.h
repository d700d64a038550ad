/* The Merkle tree of RFC 9162, over SHA-256. */
#pragma once

#include "common/crypto.h"

#include <stdint.h>

struct hash {
    unsigned char bytes[SHA256_BYTES];
};

#define SPAN_OF_HASH(hash) ((struct span){(const char *)(hash).bytes, SHA256_BYTES})

/*
 * The roots of a tree's perfect subtrees, largest first: one for each bit that is set in its size. They are enough to
 * add a leaf or to find the root. Starts as {0}.
 */
struct tree {
    uint64_t size;
    struct hash subtrees[64];
};

bool hash_equal(struct hash a, struct hash b);

/* False unless there are exactly 32 bytes, or 64 hex digits. */
bool hash_from_bytes(struct span bytes, struct hash *out);
bool hash_from_hex(const char *hex, struct hash *out);

struct hash merkle_leaf(struct hash event);

/* If completed is not NULL, appends the leaf's hash and then that of each subtree that it completes. */
void tree_add(struct tree *tree, struct hash leaf, struct buf *completed);

/* Fills a tree from its subtrees' hashes. False if their number is wrong for that size. */
bool tree_load(struct tree *tree, uint64_t size, struct span subtrees);

struct hash tree_root(const struct tree *tree);

/* Checks a proof that the leaf is at that index, in the tree of that size and root. */
bool merkle_includes(struct hash root, uint64_t size, struct hash leaf, uint64_t index, const struct hash *proof,
                     size_t count);
