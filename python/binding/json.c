/* Opening JSON lines, surveying them, and making a dataset of a survey. The first two live in capsules. */
#include "json.h"

#include "format/json/shares.h"
#include "scan/json_format.h"
#include "text_source.h"

static const char lines_name[] = "nock.json_lines";
static const char survey_name[] = "nock.json_survey";

static void free_lines(PyObject *capsule)
{
    nk_json_lines_unref(PyCapsule_GetPointer(capsule, lines_name));
}

static void free_survey(PyObject *capsule)
{
    nk_json_survey_unref(PyCapsule_GetPointer(capsule, survey_name));
}

static int to_lines(PyObject *capsule, nk_json_lines **out)
{
    *out = PyCapsule_GetPointer(capsule, lines_name);
    return *out != NULL;
}

static nk_status keep_text(nk_ctx *ctx, nk_file *text, void *lines)
{
    return nk_json_lines_new(ctx, text, lines);
}

static PyObject *json_open(PyObject *module, PyObject *request)
{
    NK_PY_CONTEXT(ctx, nk_py_data_pool());
    NK_AUTO(nk_json_lines) *lines = NULL;
    if (nk_py_with_text(ctx, request, keep_text, (void *)&lines) != NK_OK)
        return nk_py_engine_error(ctx);
    PyObject *capsule = PyCapsule_New(lines, lines_name, free_lines);
    return capsule ? Py_BuildValue("(NL)", capsule, (long long)nk_json_lines_ref(lines)->file->size) : NULL;
}

typedef struct {
    nk_json_lines *lines;
    long long start;
    long long count;
    int returns_end_lines;
    nk_json_span span;
} skipping;

static nk_status skip_lines(nk_ctx *ctx, void *argument)
{
    skipping *work = argument;
    return nk_json_lines_skip(ctx, work->lines, NK_MAX(work->start, 0), work->lines->file->size, work->count,
                              work->returns_end_lines, &work->span);
}

static PyObject *json_skip(PyObject *module, PyObject *args)
{
    skipping work;
    if (!PyArg_ParseTuple(args, "O&LLp:json_skip", to_lines, &work.lines, &work.start, &work.count,
                          &work.returns_end_lines))
        return NULL;
    NK_PY_CONTEXT(ctx, nk_py_data_pool());
    if (nk_py_without_gil(ctx, 1, skip_lines, &work) != NK_OK)
        return nk_py_engine_error(ctx);
    return Py_BuildValue("(LN)", (long long)work.span.end, PyBool_FromLong(work.span.has_bare_return));
}

static PyObject *json_bytes(PyObject *module, PyObject *args)
{
    nk_json_lines *lines;
    long long start, end;
    if (!PyArg_ParseTuple(args, "O&LL:json_bytes", to_lines, &lines, &start, &end))
        return NULL;
    if (start < 0 || start > end || end > lines->file->size)
        return PyErr_Format(PyExc_ValueError, "the bytes are not within the text");
    NK_PY_CONTEXT(ctx, nk_py_data_pool());
    NK_PY_AUTO *bytes = PyBytes_FromStringAndSize(NULL, end - start);
    if (bytes && nk_file_read(ctx, lines->file, start, end - start, PyBytes_AS_STRING(bytes)) != NK_OK)
        return nk_py_engine_error(ctx);
    return NK_PY_MOVE(bytes);
}

static PyObject *describe_key(nk_json_chars name, const nk_json_facts *facts)
{
#define TEXT(text) (text).data, (Py_ssize_t)(text).length
#define RANGE(range) (long long)(range).min, (long long)(range).max
    return Py_BuildValue("(s#I(LL)(dd)(LL)(LL)Lz#z#z#)", TEXT(name), facts->traits, RANGE(facts->integers),
                         facts->float_min, facts->float_max, RANGE(facts->years), RANGE(facts->offsets),
                         (long long)facts->decimals.max, TEXT(facts->samples[NK_JSON_FIRST_STRING].text),
                         TEXT(facts->samples[NK_JSON_FIRST_NON_NUMBER].text),
                         TEXT(facts->samples[NK_JSON_FIRST_NON_TIME].text));
#undef TEXT
#undef RANGE
}

static PyObject *describe_survey(nk_json_survey *survey)
{
    NK_PY_AUTO *keys = PyList_New(survey->keys.count);
    for (int key = 0; keys && key < survey->keys.count; key++) {
        PyObject *facts = describe_key(survey->keys.names[key], &survey->facts[key]);
        if (!facts)
            return NULL;
        PyList_SET_ITEM(keys, key, facts);
    }
    PyObject *capsule = keys ? PyCapsule_New(survey, survey_name, free_survey) : NULL;
    return capsule ? Py_BuildValue("(NLO)", capsule, (long long)nk_json_survey_ref(survey)->rows, keys)
                   : NULL;
}

typedef struct {
    nk_json_lines *lines;
    nk_json_options options;
    int64_t morsel_rows;
    nk_json_survey **out;
    nk_cluster *cluster; /* NULL unless the ranks share the work */
} surveying;

static nk_status survey_lines(nk_ctx *ctx, void *argument)
{
    const surveying *work = argument;
    ctx->settings.morsel_rows = work->morsel_rows;
    ctx->settings.cluster = work->cluster;
    return (work->cluster ? nk_json_survey_together : nk_json_survey_new)(ctx, work->lines, work->options,
                                                                          work->out);
}

static PyObject *json_survey(PyObject *module, PyObject *args)
{
    nk_json_lines *lines;
    long long start, end, morsel_rows;
    int precise_floats, skips_mark, threads;
    if (!PyArg_ParseTuple(args, "O&LLppiL:json_survey", to_lines, &lines, &start, &end, &precise_floats,
                          &skips_mark, &threads, &morsel_rows))
        return NULL;
    NK_PY_CONTEXT(ctx, nk_py_data_pool());
    NK_AUTO(nk_json_survey) *survey = NULL;
    surveying work = {lines,
                      {start, end, precise_floats, skips_mark},
                      morsel_rows > 0 ? morsel_rows : ctx->settings.morsel_rows,
                      &survey,
                      nk_py_cluster_for_text(end - start)};
    return nk_py_without_gil(ctx, threads, survey_lines, &work) == NK_OK ? describe_survey(survey)
                                                                         : nk_py_engine_error(ctx);
}

static nk_status open_survey(nk_ctx *ctx, nk_json_survey *survey, PyObject *sequence, nk_dataset **out)
{
    NK_PY_AUTO *readings = NULL;
    NK_TRY(nk_py_tuple(sequence, &PyTuple_Type, &readings));
    if (PyTuple_GET_SIZE(readings) != survey->keys.count)
        return NK_FAIL(ctx, NK_INVALID, "each key needs one reading");
    nk_json_column *columns;
    NK_SCRATCH(ctx, columns, survey->keys.count);
    for (int key = 0; key < survey->keys.count; key++) {
        int reading, unit;
        nk_py_type *type;
        if (!PyArg_ParseTuple(PyTuple_GET_ITEM(readings, key), "iO!i:reading", &reading, &nk_py_type_class,
                              &type, &unit))
            return NK_PY_RAISED;
        columns[key] = (nk_json_column){(nk_json_reading)reading, type->type, (nk_time_unit)unit};
    }
    return nk_dataset_of_json(ctx, survey, columns, out);
}

static PyObject *json_dataset(PyObject *module, PyObject *args)
{
    PyObject *capsule, *readings, *owner;
    if (!PyArg_ParseTuple(args, "OOO:json_dataset", &capsule, &readings, &owner))
        return NULL;
    nk_json_survey *survey = PyCapsule_GetPointer(capsule, survey_name);
    if (!survey)
        return NULL;
    NK_PY_CONTEXT(ctx, nk_pool_process());
    nk_dataset *dataset;
    return open_survey(ctx, survey, readings, &dataset) == NK_OK ? nk_py_text_dataset(dataset, owner)
                                                                 : nk_py_engine_error(ctx);
}

static PyMethodDef functions[] = {
    {"json_open", json_open, METH_O},
    {"json_skip", json_skip, METH_VARARGS},
    {"json_bytes", json_bytes, METH_VARARGS},
    {"json_survey", json_survey, METH_VARARGS},
    {"json_dataset", json_dataset, METH_VARARGS},
    {"json_box", nk_py_json_box, METH_VARARGS},
    {0},
};

int nk_py_add_json(PyObject *module)
{
    return PyModule_AddFunctions(module, functions);
}
