/* `CsvText`. python/nock/_csv/text.py describes the tuples that go in and come out. */
#include "csv.h"

#include "dataset.h"
#include "format/csv/shares.h"
#include "scan/csv_format.h"
#include "text_source.h"

typedef struct {
    PyObject_HEAD nk_csv_text *text;
    PyObject *owner;
} text_object;

static PyTypeObject text_class;

/* A tuple of bytes, which must outlive the words. */
static nk_status read_words(nk_ctx *ctx, PyObject *tuple, nk_csv_words *out)
{
    NK_TRY(nk_py_expect(tuple, &PyTuple_Type));
    nk_csv_word *words;
    NK_SCRATCH(ctx, words, PyTuple_GET_SIZE(tuple));
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(tuple); i++) {
        PyObject *word = PyTuple_GET_ITEM(tuple, i);
        NK_TRY(nk_py_expect(word, &PyBytes_Type));
        words[i] = (nk_csv_word){PyBytes_AS_STRING(word), PyBytes_GET_SIZE(word)};
    }
    *out = (nk_csv_words){PyTuple_GET_SIZE(tuple), words};
    return NK_OK;
}

static nk_status read_options(nk_ctx *ctx, PyObject *tuple, nk_csv_options *out)
{
    int double_quote, skip_initial_space, skip_blank_lines, doubts_indents, rounding, infers_no_integers;
    long long skip_first;
    const char *skip_lines;
    Py_ssize_t skip_bytes;
    PyObject *true_words, *false_words;
    if (!PyArg_ParseTuple(tuple, "cccccppppLy#ccipOO:options", &out->separator, &out->terminator, &out->quote,
                          &out->escape, &out->comment, &double_quote, &skip_initial_space, &skip_blank_lines,
                          &doubts_indents, &skip_first, &skip_lines, &skip_bytes, &out->decimal,
                          &out->thousands, &rounding, &infers_no_integers, &true_words, &false_words))
        return NK_PY_RAISED;
    out->double_quote = double_quote;
    out->skip_initial_space = skip_initial_space;
    out->skip_blank_lines = skip_blank_lines;
    out->doubts_indents = doubts_indents;
    out->infers_no_integers = infers_no_integers;
    out->skip_first = skip_first;
    out->skip_count = skip_bytes / (Py_ssize_t)sizeof(int64_t);
    out->rounding = (nk_csv_rounding)rounding;
    NK_ASSIGN_MEMORY(out->skip_lines, nk_arena_copy(ctx, &ctx->scratch, skip_lines, skip_bytes));
    NK_TRY(read_words(ctx, true_words, &out->true_words));
    return read_words(ctx, false_words, &out->false_words);
}

typedef struct {
    nk_csv_options options;
    nk_csv_text *text;
} opening;

static nk_status open_text(nk_ctx *ctx, nk_file *file, void *argument)
{
    opening *work = argument;
    return nk_csv_text_new(ctx, file, &work->options, &work->text);
}

static PyObject *text_open(PyObject *unused, PyObject *args)
{
    PyObject *request, *options, *owner;
    if (!PyArg_ParseTuple(args, "O!O!O:open", &PyTuple_Type, &request, &PyTuple_Type, &options, &owner))
        return NULL;
    NK_PY_CONTEXT(ctx, nk_pool_process());
    opening work = {0};
    nk_status status = read_options(ctx, options, &work.options);
    if (status == NK_OK)
        status = nk_py_with_text(ctx, request, open_text, &work);
    NK_AUTO(nk_csv_text) *text = work.text;
    text_object *object = status == NK_OK ? PyObject_New(text_object, &text_class) : NULL;
    if (!object)
        return nk_py_engine_error(ctx);
    object->text = NK_MOVE(text);
    object->owner = Py_NewRef(owner);
    return (PyObject *)object;
}

static PyObject *decoded(nk_csv_word word)
{
    return PyUnicode_DecodeUTF8(word.data ? word.data : "", word.length, "replace");
}

static PyObject *text_record(PyObject *self, PyObject *args)
{
    const nk_csv_text *text = ((text_object *)self)->text;
    long long offset, line;
    if (!PyArg_ParseTuple(args, "(LL):record", &offset, &line))
        return NULL;
    if (offset < 0 || offset > text->file->size || line < 0)
        return PyErr_Format(PyExc_ValueError, "the place is outside the text");
    NK_PY_CONTEXT(ctx, nk_py_data_pool());
    nk_csv_place place = {offset, line};
    nk_csv_words fields;
    if (nk_csv_next_record(ctx, text, &place, &fields) != NK_OK)
        return nk_py_engine_error(ctx);
    NK_PY_AUTO *list = fields.count < 0 ? Py_NewRef(Py_None) : PyList_New(fields.count);
    for (int64_t i = 0; list && i < fields.count; i++) {
        PyObject *field = decoded(fields.words[i]);
        if (!field)
            return NULL;
        PyList_SET_ITEM(list, i, field);
    }
    return list ? Py_BuildValue("(O(LL))", list, (long long)place.offset, (long long)place.line) : NULL;
}

static nk_status read_column(nk_ctx *ctx, PyObject *tuple, nk_csv_column *out)
{
    int want;
    PyObject *words;
    const char *numbers;
    Py_ssize_t number_bytes;
    if (!PyArg_ParseTuple(tuple, "yiOy#s:column", &out->name, &want, &words, &numbers, &number_bytes,
                          &out->time_format))
        return NK_PY_RAISED;
    if (want < NK_CSV_IGNORE || want > NK_CSV_WANT_TEXT)
        return NK_FAIL(ctx, NK_INVALID, "a column cannot be wanted as %d", want);
    out->want = (nk_csv_want)want;
    out->null_number_count = number_bytes / (Py_ssize_t)sizeof(double);
    NK_ASSIGN_MEMORY(out->null_numbers, nk_arena_copy(ctx, &ctx->scratch, numbers, number_bytes));
    return read_words(ctx, words, &out->null_words);
}

typedef struct {
    nk_csv_text *text;
    nk_csv_request request;
    int64_t morsel_rows;
    nk_cluster *cluster; /* NULL unless the ranks share the work */
    nk_csv_survey *survey;
    int64_t bytes_read;
} surveying;

static nk_status run_survey(nk_ctx *ctx, void *argument)
{
    surveying *work = argument;
    ctx->settings.morsel_rows = NK_MAX(work->morsel_rows, 1);
    ctx->settings.cluster = work->cluster;
    NK_TRY((work->cluster ? nk_csv_survey_together : nk_csv_survey_new)(ctx, work->text, &work->request,
                                                                        &work->survey));
    work->bytes_read = atomic_load(&ctx->control->bytes_read);
    return NK_OK;
}

static nk_status read_columns(nk_ctx *ctx, PyObject *tuple, nk_csv_request *request)
{
    nk_csv_column *columns;
    request->width = (int)NK_MIN(PyTuple_GET_SIZE(tuple), NK_CSV_MAX_COLUMNS + 1);
    NK_SCRATCH_ZEROED(ctx, columns, request->width);
    request->columns = columns;
    for (int i = 0; i < request->width; i++)
        NK_TRY(read_column(ctx, PyTuple_GET_ITEM(tuple, i), &columns[i]));
    return NK_OK;
}

static PyObject *values_of(nk_ctx *ctx, const nk_csv_surveyed *column)
{
    if (!column->values)
        Py_RETURN_NONE;
    NK_AUTO(nk_table) *table = NULL;
    if (nk_table_new(ctx, column->values->length, 1, &table) != NK_OK ||
        nk_table_set_column(ctx, table, 0, column->converter.name, column->type, 1, &column->values) != NK_OK)
        return nk_py_engine_error(ctx);
    return (PyObject *)nk_py_array_wrap(table, 0, Py_None);
}

static PyObject *facts_of(nk_ctx *ctx, const nk_csv_survey *survey)
{
    NK_PY_AUTO *list = PyList_New(survey->column_count);
    for (int i = 0; list && i < survey->column_count; i++) {
        const nk_csv_facts *facts = &survey->columns[i].facts;
        const nk_csv_notes *notes = &facts->notes;
        PyObject *values = values_of(ctx, &survey->columns[i]);
        PyObject *item =
            !values
                ? NULL
                : Py_BuildValue("(iLLLLNNNLLLLNN)", (int)facts->kind, (long long)notes->nulls,
                                (long long)facts->min, (long long)facts->max, (long long)notes->past_signed,
                                PyBool_FromLong(notes->has_minus),
                                PyBool_FromLong(notes->past_unsigned || notes->has_oddity),
                                PyBool_FromLong(notes->depends_on_company), (long long)facts->other_blocks,
                                (long long)facts->null_blocks, (long long)facts->full_blocks,
                                (long long)facts->misfit_line, decoded(facts->misfit), values);
        if (!item)
            return NULL;
        PyList_SET_ITEM(list, i, item);
    }
    return NK_PY_MOVE(list);
}

static PyObject *describe(nk_ctx *ctx, const surveying *work, PyObject *owner)
{
    nk_csv_survey *survey = work->survey;
    nk_dataset *dataset = NULL;
    NK_PY_AUTO *facts = facts_of(ctx, survey);
    if (!facts || (!survey->is_kept && nk_dataset_of_csv(ctx, survey, &dataset) != NK_OK))
        return nk_py_engine_error(ctx);
    return Py_BuildValue(
        "(L(LL)ONNy#L)", (long long)survey->rows, (long long)survey->end.offset, (long long)survey->end.line,
        facts, dataset ? nk_py_dataset_wrap(dataset, owner) : Py_NewRef(Py_None),
        PyBool_FromLong(survey->has_short_records),
        survey->long_records ? (const char *)survey->long_records : "",
        (Py_ssize_t)(survey->long_count * sizeof *survey->long_records), (long long)work->bytes_read);
}

static PyObject *text_survey(PyObject *self, PyObject *args)
{
    const text_object *object = (text_object *)self;
    long long offset, line, max_rows, block_rows, kept_bytes, morsel_rows;
    int surplus, threads, may_share;
    PyObject *columns;
    if (!PyArg_ParseTuple(args, "(LL)O!LiLLiLp:survey", &offset, &line, &PyTuple_Type, &columns, &max_rows,
                          &surplus, &block_rows, &kept_bytes, &threads, &morsel_rows, &may_share))
        return NULL;
    NK_PY_CONTEXT(ctx, nk_pool_process());
    surveying work = {.text = object->text,
                      .request = {.start = {offset, line},
                                  .max_rows = max_rows,
                                  .surplus = (nk_csv_surplus)surplus,
                                  .block_rows = block_rows,
                                  .kept_bytes = kept_bytes},
                      .morsel_rows = morsel_rows};
    if (may_share)
        work.cluster = nk_py_cluster_for_text(object->text->file->size - offset);
    nk_status status = read_columns(ctx, columns, &work.request);
    if (status == NK_OK)
        status = nk_py_without_gil(ctx, threads, run_survey, &work);
    PyObject *result = status == NK_OK ? describe(ctx, &work, object->owner) : nk_py_engine_error(ctx);
    nk_csv_survey_unref(work.survey);
    return result;
}

static PyObject *get_start(PyObject *self, void *closure)
{
    return Py_BuildValue("(Li)", (long long)((text_object *)self)->text->start.offset, 0);
}

static void text_free(PyObject *self)
{
    nk_csv_text_unref(((text_object *)self)->text);
    Py_DECREF(((text_object *)self)->owner);
    PyObject_Free(self);
}

static PyGetSetDef attributes[] = {
    {"start", get_start},
    {0},
};

static PyMethodDef methods[] = {
    {"open", text_open, METH_VARARGS | METH_STATIC},
    {"record", text_record, METH_VARARGS},
    {"survey", text_survey, METH_VARARGS},
    {0},
};

static PyTypeObject text_class = {
    NK_PY_CLASS("CsvText", text_object),
    .tp_dealloc = text_free,
    .tp_getset = attributes,
    .tp_methods = methods,
};

int nk_py_add_csv(PyObject *module)
{
    return PyModule_AddType(module, &text_class);
}
