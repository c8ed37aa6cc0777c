/* A survey that the ranks make together, each of its own range of the text. */
#pragma once

#include "format/csv/survey.h"

/* As nk_csv_survey_new, for all the rows, in a joint step. Every rank gets the whole survey, which keeps no
 * values. */
NK_CHECKED nk_status nk_csv_survey_together(nk_ctx *ctx, nk_csv_text *text, const nk_csv_request *request,
                                            nk_csv_survey **out);
