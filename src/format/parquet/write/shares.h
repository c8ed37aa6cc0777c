/* One footer for the row groups that all ranks have written. */
#pragma once

#include "format/parquet/write/footer.h"

/* All ranks call this, once their pages are appended to the share. It leaves rank 0 with the footer of all.
 */
NK_CHECKED nk_status nk_written_footer_unite(nk_ctx *ctx, const nk_written_schema *schema,
                                             nk_written_footer *footer, nk_share *share);
