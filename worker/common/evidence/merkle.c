#include "common/evidence/merkle.h"

#include <string.h>

bool hash_equal(struct hash a, struct hash b)
{
    return memcmp(a.bytes, b.bytes, sizeof a.bytes) == 0;
}

bool hash_from_bytes(struct span bytes, struct hash *out)
{
    if (bytes.length == sizeof out->bytes)
        memcpy(out->bytes, bytes.data, bytes.length);
    return bytes.length == sizeof out->bytes;
}

bool hash_from_hex(const char *hex, struct hash *out)
{
    return crypto_unhex(hex, out->bytes, sizeof out->bytes);
}

struct hash merkle_leaf(struct hash event)
{
    struct hash out;

    crypto_sha256((struct span[]){{"\0", 1}, SPAN_OF_HASH(event)}, 2, out.bytes);
    return out;
}

static struct hash join(struct hash left, struct hash right)
{
    struct hash out;

    crypto_sha256((struct span[]){{"\1", 1}, SPAN_OF_HASH(left), SPAN_OF_HASH(right)}, 3, out.bytes);
    return out;
}

void tree_add(struct tree *tree, struct hash leaf, struct buf *completed)
{
    int count = __builtin_popcountll(tree->size);

    /* As in adding 1 to a binary number: each low bit that is set is a subtree that merges with the new one. */
    for (uint64_t carry = tree->size++;; carry >>= 1) {
        if (completed)
            buf_add(completed, SPAN_OF_HASH(leaf));
        if (!(carry & 1))
            break;
        leaf = join(tree->subtrees[--count], leaf);
    }
    tree->subtrees[count] = leaf;
}

bool tree_load(struct tree *tree, uint64_t size, struct span subtrees)
{
    if (subtrees.length != (size_t)__builtin_popcountll(size) * SHA256_BYTES)
        return false;
    tree->size = size;
    if (size > 0)
        memcpy(tree->subtrees, subtrees.data, subtrees.length);
    return true;
}

struct hash tree_root(const struct tree *tree)
{
    int count = __builtin_popcountll(tree->size);
    struct hash root;

    if (count == 0) {
        crypto_sha256(NULL, 0, root.bytes);
        return root;
    }
    for (root = tree->subtrees[--count]; count > 0;)
        root = join(tree->subtrees[--count], root);
    return root;
}

bool merkle_includes(struct hash root, uint64_t size, struct hash leaf, uint64_t index, const struct hash *proof,
                     size_t count)
{
    size_t used = 0;

    if (index >= size)
        return false;
    /* The last node of a level, if it has no sibling, moves up as it is. */
    for (uint64_t last = size - 1; last > 0; index >>= 1, last >>= 1) {
        if (index == last && !(index & 1))
            continue;
        if (used == count)
            return false;
        leaf = index & 1 ? join(proof[used], leaf) : join(leaf, proof[used]);
        used++;
    }
    return used == count && hash_equal(leaf, root);
}
