/* The Parquet writer, from the `Request` of python/nock/_parquet/write_options.py. */
#include "capsule.h"
#include "format/parquet/write/writer.h"
#include "output.h"
#include "writers.h"

typedef struct {
    PyObject *schema;
    PyObject *categories;
    PyObject *leaves;
    PyObject *sort_keys;
    PyObject *properties;
    PyObject *open_partition;
    long long most_partitions;
    int in_shares;
} request;

static nk_status read_leaf(nk_ctx *ctx, PyObject *item, nk_parquet_leaf_options *out)
{
    static const struct {
        const char *name;
        nk_codec codec;
    } CODECS[] = {
        {"none", NK_CODEC_NONE},     {"snappy", NK_CODEC_SNAPPY}, {"gzip", NK_CODEC_GZIP},
        {"brotli", NK_CODEC_BROTLI}, {"lz4", NK_CODEC_LZ4_BLOCK}, {"zstd", NK_CODEC_ZSTD},
    };
    const char *codec;
    PyObject *level;
    int dictionary, statistics;
    if (!PyArg_Parse(item, "(ssOppLd)", &out->path, &codec, &level, &dictionary, &statistics,
                     &out->bloom_values, &out->bloom_rate))
        return NK_PY_RAISED;
    out->level = NK_DEFAULT_LEVEL;
    if (level != Py_None && !PyArg_Parse(level, "i", &out->level))
        return NK_PY_RAISED;
    out->dictionary = dictionary;
    out->statistics = statistics;
    for (int i = 0; i < NK_COUNT(CODECS); i++) {
        out->codec = CODECS[i].codec;
        if (strcmp(CODECS[i].name, codec) == 0)
            return NK_OK;
    }
    return NK_FAIL(ctx, NK_INVALID, "there is no codec '%s'", codec);
}

/* The first is for all the leaves that the others do not name. */
static nk_status read_leaves(nk_ctx *ctx, PyObject *leaves, nk_parquet_write_options *options)
{
    nk_parquet_leaf_options *special;
    NK_SCRATCH(ctx, special, PyTuple_GET_SIZE(leaves));
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(leaves); i++)
        NK_TRY(read_leaf(ctx, PyTuple_GET_ITEM(leaves, i),
                         i ? &special[options->special_count++] : &options->usual));
    options->special = special;
    return NK_OK;
}

static nk_status read_sort_keys(nk_ctx *ctx, PyObject *items, nk_parquet_write_options *options)
{
    nk_parquet_sort_key *keys;
    options->sort_key_count = PyTuple_GET_SIZE(items);
    NK_SCRATCH(ctx, keys, options->sort_key_count);
    for (Py_ssize_t i = 0; i < options->sort_key_count; i++) {
        int leaf, descending, nulls_first;
        if (!PyArg_Parse(PyTuple_GET_ITEM(items, i), "(ipp)", &leaf, &descending, &nulls_first))
            return NK_PY_RAISED;
        keys[i] = (nk_parquet_sort_key){leaf, descending, nulls_first};
    }
    options->sort_keys = keys;
    return NK_OK;
}

static nk_status read_columns(nk_ctx *ctx, const nk_plan *plan, const request *given,
                              nk_parquet_write_options *options)
{
    options->schema = PyCapsule_GetPointer(given->schema, NK_PY_SCHEMA);
    if (!options->schema)
        return NK_PY_RAISED;
    const int64_t stored = options->schema->n_children;
    if (stored != PyTuple_GET_SIZE(given->categories) || stored > plan->column_count)
        return NK_FAIL(ctx, NK_INVALID, "the schema does not fit the plan");
    nk_type *types;
    const nk_array **categories;
    NK_SCRATCH(ctx, types, plan->column_count);
    NK_SCRATCH_ZEROED(ctx, categories, stored);
    for (int i = 0; i < plan->column_count; i++)
        types[i] = plan->fields[i].type;
    for (int64_t i = 0; i < stored; i++) {
        PyObject *item = PyTuple_GET_ITEM(given->categories, i);
        if (item == Py_None)
            continue;
        NK_TRY(nk_py_expect(item, &nk_py_array_class));
        const nk_column *column = &((nk_py_array *)item)->table->columns[((nk_py_array *)item)->column];
        static const nk_array NO_ENTRIES;
        if (column->chunk_count > 1)
            return NK_FAIL(ctx, NK_INVALID, "the categories are in several chunks");
        categories[i] = column->chunk_count ? column->chunks[0] : &NO_ENTRIES;
    }
    options->types = types;
    options->categories = categories;
    return NK_OK;
}

static nk_status copy_properties(nk_ctx *ctx, PyObject *function, int64_t rows, int64_t *count,
                                 const nk_parquet_property **out)
{
    NK_PY_AUTO *result = PyObject_CallFunction(function, "L", (long long)rows);
    NK_PY_AUTO *pairs = result ? PyMapping_Items(result) : NULL;
    if (!pairs)
        return NK_PY_RAISED;
    nk_parquet_property *properties;
    *count = PyList_GET_SIZE(pairs);
    NK_SCRATCH(ctx, properties, *count);
    for (Py_ssize_t i = 0; i < *count; i++) {
        const char *key, *value;
        if (!PyArg_Parse(PyList_GET_ITEM(pairs, i), "(yy)", &key, &value))
            return NK_PY_RAISED;
        NK_ASSIGN_MEMORY(properties[i].key, nk_arena_copy(ctx, &ctx->scratch, key, (int64_t)strlen(key) + 1));
        NK_ASSIGN_MEMORY(properties[i].value,
                         nk_arena_copy(ctx, &ctx->scratch, value, (int64_t)strlen(value) + 1));
    }
    *out = properties;
    return NK_OK;
}

static nk_status get_properties(nk_ctx *ctx, void *function, int64_t rows, int64_t *count,
                                const nk_parquet_property **out)
{
    NK_TRY(nk_ctx_check(ctx)); /* a signal handler may have left an exception on this thread */
    const PyGILState_STATE gil = PyGILState_Ensure();
    const nk_status status = copy_properties(ctx, function, rows, count, out);
    PyGILState_Release(gil);
    return status;
}

/* The bytes that Arrow would hold, or None. */
static PyObject *key_bytes(const nk_scalar *key)
{
    if (!key->valid)
        return Py_NewRef(Py_None);
    if (nk_type_is_bytes(key->type))
        return PyBytes_FromStringAndSize(nk_string_data(&key->value.string), key->value.string.length);
    return PyBytes_FromStringAndSize((const char *)&key->value, nk_type_width(key->type));
}

static nk_status call_opener(nk_ctx *ctx, PyObject *opener, int count, const nk_scalar *keys, nk_output **out)
{
    NK_PY_AUTO *values = PyTuple_New(count);
    if (!values)
        return NK_PY_RAISED;
    for (int i = 0; i < count; i++) {
        PyObject *value = key_bytes(&keys[i]);
        if (!value)
            return NK_PY_RAISED;
        PyTuple_SET_ITEM(values, i, value);
    }
    NK_PY_AUTO *target = PyObject_CallOneArg(opener, values);
    return target ? nk_py_output_open(ctx, target, out) : NK_PY_RAISED;
}

/* `opener` gives a function that takes bytes, and keeps it alive. */
static nk_status open_partition(nk_ctx *ctx, void *opener, int count, const nk_scalar *keys, nk_output **out)
{
    NK_TRY(nk_ctx_check(ctx));
    const PyGILState_STATE gil = PyGILState_Ensure();
    const nk_status status = call_opener(ctx, opener, count, keys, out);
    PyGILState_Release(gil);
    return status;
}

static nk_status read_layout(PyObject *layout, nk_parquet_write_options *options)
{
    int truncates, integer_decimals, second_version, page_index, checksums;
    if (!PyArg_Parse(layout, "(LLLLLippppp)", &options->group_rows, &options->group_bytes,
                     &options->page_rows, &options->page_bytes, &options->dictionary_bytes,
                     &options->timestamp_unit, &truncates, &integer_decimals, &second_version, &page_index,
                     &checksums))
        return NK_PY_RAISED;
    options->truncates_timestamps = truncates;
    options->integer_decimals = integer_decimals;
    options->second_page_version = second_version;
    options->page_index = page_index;
    options->checksums = checksums;
    return NK_OK;
}

static nk_status make_writer(nk_ctx *ctx, const nk_plan *plan, PyObject *given, nk_output *output,
                             nk_writer **out)
{
    NK_SCRATCH_SCOPE(ctx);
    request parts;
    PyObject *layout;
    if (!PyArg_Parse(given, "(OO!O!O!OOOLp)", &parts.schema, &PyTuple_Type, &parts.categories, &PyTuple_Type,
                     &parts.leaves, &PyTuple_Type, &parts.sort_keys, &layout, &parts.properties,
                     &parts.open_partition, &parts.most_partitions, &parts.in_shares))
        return NK_PY_RAISED;
    nk_parquet_write_options options = nk_parquet_write_defaults();
    NK_TRY(read_layout(layout, &options));
    NK_TRY(read_columns(ctx, plan, &parts, &options));
    NK_TRY(read_leaves(ctx, parts.leaves, &options));
    NK_TRY(read_sort_keys(ctx, parts.sort_keys, &options));
    const nk_parquet_properties properties = {get_properties, parts.properties};
    if (output)
        return nk_parquet_writer_new(ctx, &options, properties, output, out);
    const nk_parquet_partitioning partitioning = {plan->column_count - (int)options.schema->n_children,
                                                  parts.most_partitions, open_partition, parts.open_partition,
                                                  parts.in_shares};
    return nk_parquet_partition_writer_new(ctx, &options, properties, partitioning, out);
}

/* What Parquet cannot store is a PlanError, so that the call is declined. */
nk_status nk_py_parquet_writer_new(nk_ctx *ctx, const nk_plan *plan, PyObject *options, nk_output *output,
                                   nk_writer **out)
{
    const nk_status status = make_writer(ctx, plan, options, output, out);
    if (status == NK_UNSUPPORTED)
        nk_py_plan_error(ctx);
    return status;
}
