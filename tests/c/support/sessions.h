/* What the tests of the C library share. They use nothing but nock.h, except to inject faults. */
#pragma once

#include <nock.h>
#include <stdio.h>
#include <string.h>

#include "support/harness.h"

#define assert_succeeds(call)                      \
    do {                                           \
        nk_problem problem_, *const P = &problem_; \
        if ((call) != NK_SUCCESS) {                \
            fail_msg("%s: %s", #call, P->message); \
            abort();                               \
        }                                          \
    } while (0)

#define assert_fails(call, expected, part)                           \
    do {                                                             \
        nk_problem problem_ = {0}, *const P = &problem_;             \
        assert_int_equal(call, expected);                            \
        if (P->code != (expected) || !strstr(P->message, part))      \
            fail_msg("%s: no '%s' in: %s", #call, part, P->message); \
    } while (0)

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

NK_DEFINE_AUTO(nk_session, nk_session_free)
NK_DEFINE_AUTO(nk_relation, nk_relation_free)

/* A test's `*state` is a session of 3 threads, which must hold no memory afterwards. */
int session_setup(void **state);
int session_teardown(void **state);
#define SESSION_TEST(function) cmocka_unit_test_setup_teardown(function, session_setup, session_teardown)

/* `expected` has a line of values for each row, with commas between them and "null" for a null. Columns must
 * be int32, int64, float64 or strings. */
void assert_rows(const nk_relation *relation, const char *expected);
void assert_query(nk_session *session, const char *sql, const char *expected);
/* Plans and runs a query, and drops its rows. */
nk_code run_query(nk_session *session, const char *sql, nk_problem *problem);

/* An array of int64s from malloc, and the place of its values. */
int64_t *new_integers(int64_t count, struct ArrowArray *out);

/* A source whose column `n` counts from 0, and whose column `k` is n % 3. */
typedef struct {
    int64_t part_rows;
    atomic_int reads[2];
    atomic_int releases;
    int failing_part;    /* plus one */
    nk_session *cancels; /* at the first read, unless it is NULL */
} numbers;

nk_code numbers_relation(nk_session *session, numbers *source, int parts, nk_relation **out,
                         nk_problem *problem);
/* The same, as the table "numbers". */
void set_numbers(nk_session *session, numbers *source, int parts);
