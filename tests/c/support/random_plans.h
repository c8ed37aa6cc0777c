/* Random plans of every kind of node over three small tables, each with its rows. */
#pragma once

#include "support/plans.h"

enum {
    TEST_MOST_NODES = 24,
    TEST_MOST_COLUMNS = 14,
};

typedef struct {
    nk_plan *plan;
    test_cells rows;
} test_node;

typedef struct {
    test_kit kit;
    uint64_t seed;
    test_node nodes[TEST_MOST_NODES]; /* each is made of earlier ones */
    int count;
} test_plans;

void test_plans_destroy(test_plans *self);
/* `AUTO_RANDOM_PLANS plans = {.kit.ctx = ctx, .seed = seed};` */
#define AUTO_RANDOM_PLANS __attribute__((cleanup(test_plans_destroy))) test_plans

void test_plans_generate(test_plans *self);
int test_below(test_plans *self, int64_t bound);
const test_node *test_any_node(test_plans *self);
