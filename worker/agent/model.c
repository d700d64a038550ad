#include "agent/model.h"

#include "common/text.h"

#include <string.h>

#define OLLAMA_URL "http://127.0.0.1:11434"
#define OLLAMA_MODEL "qwen2.5-coder:14b"

/* Also sets model->api, and fills in the defaults. */
static int check_settings(struct model *model, const char *api, bool is_local, struct error *err)
{
    static const char *const apis[] = {
        [MODEL_OLLAMA] = "ollama", [MODEL_OPENAI] = "openai", [MODEL_CLAUDE_CODE] = "claude-code"};

    for (size_t i = MODEL_OLLAMA; i < COUNT(apis); i++)
        if (strcmp(api, apis[i]) == 0)
            model->api = (enum model_api)i;
    if (model->api == MODEL_NONE || (is_local && model->api == MODEL_CLAUDE_CODE))
        return error_set(err, "%s_api must be %s, not \"%.40s\"", model->prefix,
                         is_local ? "ollama or openai" : "ollama, openai or claude-code", api);
    if (model->key && !text_is_plain(span_of(model->key)))
        return error_set(err, "%s_key has a control character", model->prefix);
    if (model->url && !span_starts(span_of(model->url), "http://") && !span_starts(span_of(model->url), "https://"))
        return error_set(err, "%s_url must begin with http:// or https://", model->prefix);
    if (model->api == MODEL_CLAUDE_CODE)
        return model->key ? 0 : error_set(err, "claude-code needs an API key in escalation_key");
    if (model->api == MODEL_OLLAMA) {
        model->url = model->url ? model->url : OLLAMA_URL;
        model->name = model->name || !is_local ? model->name : OLLAMA_MODEL;
    }
    if (!model->url || !model->name)
        return error_set(err, "with %s_api = %s, set both %s_url and %s", model->prefix, api, model->prefix,
                         is_local ? "model" : "escalation_model");
    return 0;
}

int models_read(const struct config *config, struct model *local, struct model *escalation, struct error *err)
{
    *local = (struct model){MODEL_NONE, "model", config->model_url, config->model, config->model_key, config};
    *escalation = (struct model){
        MODEL_NONE, "escalation", config->escalation_url, config->escalation_model, config->escalation_key, config};
    if (check_settings(local, config->model_api, true, err) < 0)
        return -1;
    if (config->escalation_api)
        return check_settings(escalation, config->escalation_api, false, err);
    if (escalation->url || escalation->name || escalation->key)
        return error_set(err, "an escalation model needs escalation_api: ollama, openai or claude-code");
    return 0;
}
