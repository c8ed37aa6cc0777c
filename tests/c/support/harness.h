/* What every C test starts from: a context on a pool of its own, checked for leaks when the test ends. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "base/context.h"

int test_setup(void **state);
int test_teardown(void **state);

/* A test's `*state` is its nk_ctx. */
#define TEST(function) cmocka_unit_test_setup_teardown(function, test_setup, test_teardown)

/* fail_msg does not return, but only `abort` tells the static analyser so. */
#define assert_ok(ctx, call)                                 \
    do {                                                     \
        if ((call) != NK_OK) {                               \
            fail_msg("%s: %s", #call, (ctx)->error.message); \
            abort();                                         \
        }                                                    \
    } while (0)

/* A sweep takes every TEST_STRIDE-th step. ThreadSanitizer is slow, and what it looks for does not depend on
 * the step. */
#ifdef __SANITIZE_THREAD__
#define TEST_STRIDE 11
#else
#define TEST_STRIDE 1
#endif

void assert_message_has(const nk_ctx *ctx, const char *part);

/* Runs `work` again and again, failing its first allocation, then its second, and so on until it succeeds.
 * Each failure must be NK_NO_MEMORY and leak nothing. `work` frees all that it makes. */
void assert_survives_allocation_failures(nk_ctx *ctx, nk_status (*work)(nk_ctx *ctx, void *argument),
                                         void *argument);

/* The next of a repeatable series of random words. */
uint64_t test_random(uint64_t *seed);
/* The number in an environment variable, if it is set. */
uint64_t test_setting(const char *name, uint64_t otherwise);
