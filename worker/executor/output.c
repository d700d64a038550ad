#include "executor/output.h"

#include "common/text.h"
#include "executor/batch.h"

#include <stdlib.h>
#include <string.h>

#define CHUNK_BYTES ((size_t)32 * 1024)

/*
 * Each switch between stdout and stderr starts a chunk, and each chunk is a row, so a program could make a row for
 * every byte. Past this many open chunks, bytes join their stream's last one, and the order between streams is lost.
 */
#define MOST_ALTERNATIONS 32

static struct chunk *new_chunk(struct output *output, enum stream stream)
{
    output->chunks = mem_checked(reallocarray(output->chunks, output->count + 1, sizeof *output->chunks));
    output->chunks[output->count] = (struct chunk){.stream = stream};
    return &output->chunks[output->count++];
}

static struct chunk *open_chunk(struct output *output, enum stream stream)
{
    for (size_t i = output->count; i > output->sealed; i--) {
        struct chunk *chunk = &output->chunks[i - 1];

        if (chunk->stream == stream)
            return chunk->data.length < CHUNK_BYTES ? chunk : new_chunk(output, stream);
        if (output->count - output->sealed < MOST_ALTERNATIONS)
            break;
    }
    return new_chunk(output, stream);
}

bool output_add(struct output *output, enum stream stream, struct span bytes, size_t limit)
{
    size_t room = limit - output->total_bytes;
    size_t kept = bytes.length < room ? bytes.length : room;

    if (kept > 0)
        buf_append(&open_chunk(output, stream)->data, bytes.data, kept);
    output->total_bytes += kept;
    output->unstored_bytes += kept;
    return kept == bytes.length;
}

/* Numbers a chunk, and gives it a repaired text if it is not valid UTF-8 or continues a character that was cut off. */
static void seal(struct output *output, struct chunk *chunk, bool final)
{
    struct buf *cut_off = &output->cut_off[chunk->stream];
    AUTO_BUF joined = {0};
    size_t used;

    chunk->number = ++output->last_number;
    output->sealed++;
    if (cut_off->length == 0 && text_is_valid(buf_span(&chunk->data)))
        return;
    joined = buf_take(cut_off);
    buf_add(&joined, buf_span(&chunk->data));
    used = text_repair(&chunk->repaired, buf_span(&joined), final);
    buf_append(cut_off, joined.data + used, joined.length - used);
}

void output_report(struct output *output, bool final, cJSON *report, struct buf *blob)
{
    cJSON *list = cJSON_AddArrayToObject(report, "chunks");

    while (output->sealed < output->count)
        seal(output, &output->chunks[output->sealed], false);
    for (enum stream stream = STDOUT; final && stream <= STDERR; stream++)
        if (output->cut_off[stream].length > 0)
            seal(output, new_chunk(output, stream), true);

    for (size_t i = 0; i < output->count; i++) {
        const struct chunk *chunk = &output->chunks[i];
        cJSON *item = json_append_object(list);

        json_add_integer(item, "number", chunk->number);
        cJSON_AddStringToObject(item, "stream", chunk->stream == STDOUT ? "stdout" : "stderr");
        batch_attach(blob, item, "data", buf_span(&chunk->data));
        if (chunk->repaired.data)
            batch_attach(blob, item, "repaired", buf_span(&chunk->repaired));
    }
}

void output_stored(struct output *output)
{
    if (output->sealed == 0)
        return;
    for (size_t i = 0; i < output->sealed; i++) {
        output->unstored_bytes -= output->chunks[i].data.length;
        buf_free(&output->chunks[i].data);
        buf_free(&output->chunks[i].repaired);
    }
    output->count -= output->sealed;
    memmove(output->chunks, output->chunks + output->sealed, output->count * sizeof *output->chunks);
    output->sealed = 0;
}

void output_free(struct output *output)
{
    output->sealed = output->count;
    output_stored(output);
    free(output->chunks);
    buf_free(&output->cut_off[STDOUT]);
    buf_free(&output->cut_off[STDERR]);
    *output = (struct output){0};
}
