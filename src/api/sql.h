/* SQL over a session's names. */
#pragma once

#include "api/api.h"

/* Binds one query, in which `inputs` hide the session's tables of the same names. */
NK_CHECKED nk_status nk_api_query(nk_api_call *call, const nk_names *inputs, const char *text,
                                  int argument_count, const nk_argument *arguments, nk_plan **out);
