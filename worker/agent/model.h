/* A model, and one call of it. */
#pragma once

#include "common/config.h"
#include "common/json.h"

#define REPLY_MAX_BYTES (1 << 20)

enum model_api {
    MODEL_NONE,
    MODEL_OLLAMA,
    MODEL_OPENAI,
    MODEL_CLAUDE_CODE
};

/* The strings are the configuration's, or constant. */
struct model {
    enum model_api api;
    const char *prefix;     /* of its settings: "model" or "escalation" */
    const char *url, *name; /* for Claude Code, either may be NULL */
    const char *key;        /* may be NULL */
    const struct config *config;
};

/* runmoat_agent.report has their meanings. */
enum ending {
    ENDING_NONE,
    ENDING_WHOLE,
    ENDING_CUT_OFF,
    ENDING_OVERFLOWED,
    ENDING_PASSING,
    ENDING_LASTING,
    ENDING_ABANDONED
};

/* Starts as {0}. The reply's bytes are as they came, and need not be text. */
struct answer {
    enum ending ending;
    struct buf reply;
    int64_t prompt_tokens, reply_tokens; /* 0 if unknown */
    long retry_after_s;
    struct error problem;
};

struct question {
    const char *prompt;
    bool wants_code;
    const cJSON *files; /* path to text, for a model that edits them */
    /* Called as the reply grows, and about once a second besides. False abandons the call. */
    bool (*go_on)(void *owner, const struct answer *answer);
    void *owner;
};

/* Reads and checks the settings. An escalation model that is not set has the api MODEL_NONE. */
int models_read(const struct config *config, struct model *local, struct model *escalation, struct error *err);
