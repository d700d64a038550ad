#include "job_fields.h"

#include "fuzz.h"

#include <endian.h>

static void put_sized(struct buf *out, struct span bytes)
{
    buf_append(out, &(uint32_t){htobe32((uint32_t)bytes.length)}, 4);
    buf_add(out, bytes);
}

void job_fields_put(struct buf *job, const char *name, const char *value)
{
    put_sized(job, span_of(name));
    put_sized(job, span_of(value));
}

static bool take_sized(struct span *rest, struct span *out)
{
    bool has_length = rest->length >= 4;
    size_t length = 0;

    for (int i = 0; i < 4; i++)
        length = length << 8 | fuzz_byte(rest);
    *out = fuzz_take(rest, length);
    return has_length && out->length == length;
}

bool job_fields_take(struct span *rest, struct span *name, struct span *value)
{
    return take_sized(rest, name) && take_sized(rest, value);
}
