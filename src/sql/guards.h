/* The engine computes both branches of a choice, but in SQL a branch that is not taken must not fail. So the
 * calls in it that can fail get a null, which they pass over, on the rows that do not take it. */
#pragma once

#include "sql/relation.h"

/* An equivalent of a filter or a projection, in which all is guarded. It may have more columns. */
nk_sql_rel *nk_sql_guard(nk_binder *b, const nk_sql_rel *rel);
/* Whether it can fail otherwise than by overflow, as people expect an earlier condition to prevent. */
bool nk_sql_is_hazardous(const nk_expr *expr);
