/* The Merkle tree of RFC 9162, over SHA-256. */
#pragma once

#include "common/crypto.h"

#include <stdint.h>

struct hash {
    unsigned char bytes[SHA256_BYTES];
};

#define SPAN_OF_HASH(hash) ((struct span){(const char *)(hash).bytes, SHA256_BYTES})

/* All that it takes to add a leaf or find the root: the perfect subtrees, largest first. Starts as {0}. */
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

/* False unless the bytes are as many hashes as a tree of this size has subtrees. */
bool tree_load(struct tree *tree, uint64_t size, struct span subtrees);

struct hash tree_root(const struct tree *tree);

bool merkle_includes(struct hash root, uint64_t size, struct hash leaf, uint64_t index, const struct hash *proof,
                     size_t count);
