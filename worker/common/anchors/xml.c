#include "common/anchors/xml.h"

#include <expat.h>

#define MOST_DEPTH 16

struct reader {
    XML_Parser parser;
    cJSON *open[MOST_DEPTH];
    cJSON *root;
    int depth;
    struct buf text;
};

static void on_start(void *owner, const char *name, const char **attributes)
{
    struct reader *reader = owner;

    buf_free(&reader->text);
    if (reader->depth < MOST_DEPTH)
        reader->open[reader->depth] = cJSON_CreateObject();
    reader->depth++;
}

static void on_text(void *owner, const char *text, int length)
{
    buf_append(&((struct reader *)owner)->text, text, (size_t)length);
}

static void on_end(void *owner, const char *name)
{
    struct reader *reader = owner;
    cJSON *element = --reader->depth < MOST_DEPTH ? reader->open[reader->depth] : NULL;

    if (!element)
        return;
    if (!element->child) {
        cJSON_Delete(element);
        element = cJSON_CreateString(buf_span(&reader->text).data);
    }
    if (reader->depth == 0)
        reader->root = element;
    else
        cJSON_AddItemToObject(reader->open[reader->depth - 1], name, element);
}

cJSON *xml_parse(struct span text)
{
    struct reader reader = {.parser = mem_checked(XML_ParserCreate(NULL))};

    XML_SetUserData(reader.parser, &reader);
    XML_SetElementHandler(reader.parser, on_start, on_end);
    XML_SetCharacterDataHandler(reader.parser, on_text);
    if (XML_Parse(reader.parser, text.data, (int)text.length, XML_TRUE) != XML_STATUS_OK)
        json_release(&reader.root);
    while (reader.depth-- > 0)
        if (reader.depth < MOST_DEPTH)
            cJSON_Delete(reader.open[reader.depth]);
    XML_ParserFree(reader.parser);
    buf_free(&reader.text);
    return reader.root;
}
