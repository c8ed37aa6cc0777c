/* A survey that the ranks make together, each of its own part of the lines. */
#pragma once

#include "format/json/survey.h"

/* As nk_json_survey_new, in a joint step. Every rank gets the whole survey. */
NK_CHECKED nk_status nk_json_survey_together(nk_ctx *ctx, nk_json_lines *lines, nk_json_options options,
                                             nk_json_survey **out);
