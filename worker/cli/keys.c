#include "cli/keys.h"

#include "notary/notary.h"

int keys_read(const struct call *call, struct keyring *keyring, struct error *err)
{
    AUTO_FREE char *folder = notary_folder(&call->config);
    AUTO_FREE char *own = mem_printf("%s/public.key", folder);
    size_t at = 0;

    for (const char *key; (key = call_next(call, "key", &at));)
        if (keyring_add(keyring, key, err) < 0)
            return -1;
    if (keyring->count == 0 && keyring_add(keyring, own, err) < 0)
        return error_hint(err, "Pass it with --key.");
    return 0;
}
