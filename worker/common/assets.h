/* Files that scripts/embed.sh puts in the binary: migrations, SQL functions, language definitions, seccomp. */
#pragma once

struct asset {
    const char *name; /* its path in the source tree; NULL ends the table */
    const char *text;
};

extern const struct asset assets[];

/* The name must be one that the build embeds. */
const char *asset_text(const char *name);
