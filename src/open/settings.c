/* The values of settings, which come as text from SQL, the C library and the command line. */
#include "open/settings.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

bool nk_setting_is(const nk_file_setting *setting, const char *name)
{
    return strcasecmp(setting->name, name) == 0;
}

nk_status nk_setting_refuse(nk_ctx *ctx, const nk_file_setting *setting, const char *wanted)
{
    return NK_FAIL(ctx, NK_INVALID, "%s must be %s, not '%.80s'", setting->name, wanted,
                   setting->value ? setting->value : "");
}

nk_status nk_setting_flag(nk_ctx *ctx, const nk_file_setting *setting, bool *out)
{
    static const char *const WORDS[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    for (int i = 0; i < NK_COUNT(WORDS); i++) {
        *out = i % 2;
        if (strcasecmp(setting->value ? setting->value : "true", WORDS[i]) == 0)
            return NK_OK;
    }
    return nk_setting_refuse(ctx, setting, "true or false");
}

nk_status nk_setting_integer(nk_ctx *ctx, const nk_file_setting *setting, int64_t least, int64_t most,
                             int64_t *out)
{
    const char *text = setting->value ? setting->value : "";
    char *end;
    errno = 0;
    *out = strtoll(text, &end, 10);
    if (end != text && !*end && !errno && *out >= least && *out <= most)
        return NK_OK;
    char wanted[80];
    (void)snprintf(wanted, sizeof wanted, "a whole number from %" PRId64 " to %" PRId64, least, most);
    return nk_setting_refuse(ctx, setting, wanted);
}

nk_status nk_setting_separator(nk_ctx *ctx, const nk_file_setting *setting, char *out)
{
    const char *text = setting->value ? setting->value : "";
    if (strcmp(text, "\\t") == 0 || strcasecmp(text, "tab") == 0)
        text = "\t";
    *out = text[0];
    if (strlen(text) != 1 || (uint8_t)*out > 127 || strchr("\"\r\n", *out))
        return nk_setting_refuse(ctx, setting, "one ASCII character");
    return NK_OK;
}
