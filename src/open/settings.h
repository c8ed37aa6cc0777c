/* Reading the values of settings. A failure names the setting and says what it takes. */
#pragma once

#include "open/open.h"

bool nk_setting_is(const nk_file_setting *setting, const char *name);
NK_CHECKED nk_status nk_setting_refuse(nk_ctx *ctx, const nk_file_setting *setting, const char *wanted);
NK_CHECKED nk_status nk_setting_flag(nk_ctx *ctx, const nk_file_setting *setting, bool *out);
NK_CHECKED nk_status nk_setting_integer(nk_ctx *ctx, const nk_file_setting *setting, int64_t least,
                                        int64_t most, int64_t *out);
/* One ASCII character that is no quote or line break. A tab may be spelled "\t" or "tab". */
NK_CHECKED nk_status nk_setting_separator(nk_ctx *ctx, const nk_file_setting *setting, char *out);
