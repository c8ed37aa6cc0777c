/* Totals the large sales of a Parquet file by region, and prints them from the Arrow stream.
 *
 *     cc group_sales.c $(pkg-config --cflags --libs nock) -o group_sales && ./group_sales sales.parquet */
#include <nock.h>
#include <stdio.h>

static void print_rows(const struct ArrowArray *batch)
{
    const int64_t *offsets = (const int64_t *)batch->children[0]->buffers[1];
    const char *regions = (const char *)batch->children[0]->buffers[2];
    const double *totals = (const double *)batch->children[1]->buffers[1];
    for (int64_t row = 0; row < batch->length; row++)
        printf("%.*s %.2f\n", (int)(offsets[row + 1] - offsets[row]), regions + offsets[row], totals[row]);
}

int main(int argc, char **argv)
{
    const nk_argument least = {NK_ARGUMENT_INTEGER, 100, 0, NULL, NULL};
    nk_session *session = NULL;
    nk_relation *sales = NULL, *large = NULL, *totals = NULL, *sorted = NULL;
    struct ArrowArrayStream stream;
    struct ArrowArray batch;
    nk_problem problem;

    int failed =
        nk_session_new(NULL, &session, &problem) ||
        nk_session_set(session, "memory_limit", "1GiB", &problem) ||
        nk_relation_open(session, argc > 1 ? argv[1] : "sales.parquet", NULL, &sales, &problem) ||
        nk_relation_filter(sales, "amount >= $1 and region is not null", 1, &least, &large, &problem) ||
        nk_relation_group(large, "region", "sum(amount)::float8 as total", &totals, &problem) ||
        nk_relation_sort(totals, "total desc", &sorted, &problem) ||
        nk_relation_stream(sorted, 0, &stream, &problem);
    if (failed) {
        (void)fprintf(stderr, "%s\n", problem.message);
    } else {
        while (!(failed = stream.get_next(&stream, &batch)) && batch.release) {
            print_rows(&batch);
            batch.release(&batch);
        }
        if (failed)
            (void)fprintf(stderr, "%s\n", stream.get_last_error(&stream));
        stream.release(&stream);
    }
    nk_relation_free(sorted);
    nk_relation_free(totals);
    nk_relation_free(large);
    nk_relation_free(sales);
    nk_session_free(session);
    return failed ? 1 : 0;
}
