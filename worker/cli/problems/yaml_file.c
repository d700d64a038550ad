#include "cli/problems/yaml_file.h"

#include <string.h>
#include <yaml.h>

#define MOST_BYTES (1 << 20)
/* An alias can make a short file stand for a huge or endless tree. */
#define MOST_NODES 10000

static const char *scalar_of(const yaml_node_t *node)
{
    return node && node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : NULL;
}

static bool is_null(const yaml_node_t *node)
{
    const char *text = scalar_of(node);

    return text && node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
           (!text[0] || strcmp(text, "~") == 0 || strcmp(text, "null") == 0);
}

static cJSON *convert(yaml_document_t *document, const yaml_node_t *node,
                      int *nodes_left) /* NOLINT(misc-no-recursion) */
{
    cJSON *json;

    if (--*nodes_left < 0)
        return cJSON_CreateNull();
    if (node->type == YAML_SCALAR_NODE)
        return cJSON_CreateString(scalar_of(node));
    json = node->type == YAML_SEQUENCE_NODE ? cJSON_CreateArray() : cJSON_CreateObject();
    if (node->type == YAML_SEQUENCE_NODE) {
        for (const yaml_node_item_t *item = node->data.sequence.items.start; item < node->data.sequence.items.top;
             item++)
            cJSON_AddItemToArray(json, convert(document, yaml_document_get_node(document, *item), nodes_left));
        return json;
    }
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start; pair < node->data.mapping.pairs.top; pair++) {
        const char *key = scalar_of(yaml_document_get_node(document, pair->key));
        const yaml_node_t *value = yaml_document_get_node(document, pair->value);

        if (!is_null(value))
            cJSON_AddItemToObject(json, key ? key : "?", convert(document, value, nodes_left));
    }
    return json;
}

cJSON *yaml_file_read(const struct package *package, const char *path, struct error *err)
{
    int nodes_left = MOST_NODES;
    const yaml_node_t *root;
    yaml_document_t document;
    yaml_parser_t parser;
    AUTO_BUF text = {0};
    cJSON *json = NULL;

    if (package_read(package, path, &text, err) < 0)
        return NULL;
    if (text.length > MOST_BYTES) {
        error_set(err, "%s is above the limit of 1 MiB", path);
        return NULL;
    }
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (const unsigned char *)buf_span(&text).data, text.length);
    if (yaml_parser_load(&parser, &document)) {
        root = yaml_document_get_root_node(&document);
        json = !root || is_null(root) ? cJSON_CreateObject() : convert(&document, root, &nodes_left);
        yaml_document_delete(&document);
    }
    if (!json)
        error_set(err, "%s, line %zu: %s", path, parser.problem_mark.line + 1, parser.problem);
    else if (nodes_left < 0 || !cJSON_IsObject(json) || json_has_repeats(json))
        error_set(err, "%s must be a mapping of at most %d values, with no key twice", path, MOST_NODES);
    if (json && (nodes_left < 0 || !cJSON_IsObject(json) || json_has_repeats(json)))
        json_release(&json);
    yaml_parser_delete(&parser);
    return json;
}
