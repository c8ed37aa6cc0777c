/* Files mapped into memory, without the crash that comes of touching a page that the file has lost. */
#pragma once

#include "base/status.h"

typedef struct nk_mapping nk_mapping;

/* NULL if the file cannot be mapped, or too many are. It outlives the descriptor. */
nk_mapping *nk_mapping_new(int descriptor, int64_t size);
void nk_mapping_free(nk_mapping *mapping); /* accepts NULL */
const uint8_t *nk_mapping_bytes(const nk_mapping *mapping);
/* Whether a page could not be read. From then on all the bytes are zeros. */
bool nk_mapping_is_lost(const nk_mapping *mapping);

/* Pages that were read count as the process's memory. Once they exceed `bytes`, this leaves them to the
 * system's cache, from where they come back if they are read again. Cheap enough for once a morsel. */
void nk_mappings_trim(int64_t bytes);
