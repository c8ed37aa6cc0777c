/* What others may know of `pairwise_sum`. */
#pragma once

enum {
    /* NumPy converts this many integers at a time, and adds the chunks' sums in turn. */
    NK_PAIRWISE_CHUNK = 8192
};
