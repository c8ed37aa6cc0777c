/* Lists, dicts and mixed objects as JSON, or as str() has them. This holds the GIL, so it is on one thread.
 */
#include "spell_objects.h"

#include <math.h>

#include "format/json/write_values.h"

enum {
    MAX_DEPTH = 200,
};

typedef struct {
    nk_json_text text;
    const nk_py_spelling *spelling;
    int depth;
} speller;

static nk_status add_json(nk_ctx *ctx, speller *self, PyObject *object);

/* pandas meets the same error again, if there was one. Ctrl-C would be lost. */
static nk_status give_up(nk_ctx *ctx)
{
    if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_Exception))
        return NK_PY_RAISED;
    PyErr_Clear();
    return NK_FAIL(ctx, NK_UNSUPPORTED, "an object is left to pandas");
}

static bool is_among(PyObject *tuple, const void *object)
{
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(tuple); i++) {
        if (PyTuple_GET_ITEM(tuple, i) == object)
            return true;
    }
    return false;
}

static bool is_missing(const speller *self, PyObject *object)
{
    return object == Py_None || is_among(self->spelling->missing, object) ||
           (PyFloat_Check(object) && isnan(PyFloat_AS_DOUBLE(object)));
}

static nk_status add_string(nk_ctx *ctx, speller *self, PyObject *string, bool is_key)
{
    Py_ssize_t length;
    const char *bytes = string ? PyUnicode_AsUTF8AndSize(string, &length) : NULL;
    if (!bytes || length > NK_STRING_MAX_LENGTH || (is_key && memchr(bytes, 0, (size_t)length)))
        return give_up(ctx);
    return nk_json_add_string(ctx, &self->text, bytes, length);
}

static nk_status add_integer(nk_ctx *ctx, speller *self, PyObject *integer)
{
    int overflow;
    const long long value = PyLong_AsLongLongAndOverflow(integer, &overflow);
    if (!overflow)
        return nk_json_add_integer(ctx, &self->text, value);
    NK_PY_AUTO *digits = PyObject_Str(integer);
    const char *word = digits ? PyUnicode_AsUTF8(digits) : NULL;
    return word ? nk_json_add_word(ctx, &self->text, word) : give_up(ctx);
}

static nk_status add_items(nk_ctx *ctx, speller *self, PyObject *sequence)
{
    NK_TRY(nk_json_add_word(ctx, &self->text, "["));
    for (Py_ssize_t i = 0; i < PySequence_Fast_GET_SIZE(sequence); i++) {
        NK_PY_AUTO *item = Py_NewRef(PySequence_Fast_GET_ITEM(sequence, i));
        NK_TRY(nk_json_add_word(ctx, &self->text, i ? "," : ""));
        NK_TRY(add_json(ctx, self, item));
    }
    return nk_json_add_word(ctx, &self->text, "]");
}

static nk_status add_members(nk_ctx *ctx, speller *self, PyObject *dict)
{
    PyObject *key, *borrowed;
    const char *lead = "";
    NK_TRY(nk_json_add_word(ctx, &self->text, "{"));
    for (Py_ssize_t place = 0; PyDict_Next(dict, &place, &key, &borrowed); lead = ",") {
        NK_PY_AUTO *value = Py_NewRef(borrowed);
        NK_PY_AUTO *name = PyUnicode_CheckExact(key) || PyLong_CheckExact(key) ? PyObject_Str(key) : NULL;
        NK_TRY(nk_json_add_word(ctx, &self->text, lead));
        NK_TRY(add_string(ctx, self, name, true));
        NK_TRY(nk_json_add_word(ctx, &self->text, ":"));
        NK_TRY(add_json(ctx, self, value));
    }
    return nk_json_add_word(ctx, &self->text, "}");
}

/* A NumPy scalar, or an array with one dimension, of bools, numbers or objects. */
static nk_status add_numpy(nk_ctx *ctx, speller *self, PyObject *object)
{
    __attribute__((cleanup(PyBuffer_Release))) Py_buffer view = {0};
    if (PyObject_GetBuffer(object, &view, PyBUF_RECORDS_RO) < 0 || view.ndim != PySequence_Check(object) ||
        strlen(view.format) != 1 || !strchr("?bBhHiIlLqQfdO", view.format[0]))
        return give_up(ctx);
    NK_PY_AUTO *plain = PyObject_CallMethod(object, "tolist", NULL);
    return plain ? add_json(ctx, self, plain) : give_up(ctx);
}

static nk_status add_json(nk_ctx *ctx, speller *self, PyObject *object)
{
    if (PyUnicode_CheckExact(object))
        return add_string(ctx, self, object, false);
    if (PyLong_CheckExact(object))
        return add_integer(ctx, self, object);
    if (PyFloat_CheckExact(object))
        return nk_json_add_float(ctx, &self->text, PyFloat_AS_DOUBLE(object));
    if (PyBool_Check(object))
        return nk_json_add_word(ctx, &self->text, object == Py_True ? "true" : "false");
    if (is_missing(self, object))
        return nk_json_add_word(ctx, &self->text, "null");
    nk_status (*add)(nk_ctx *, speller *, PyObject *) = NULL;
    if (PyList_CheckExact(object) || PyTuple_CheckExact(object))
        add = add_items;
    else if (PyDict_CheckExact(object))
        add = add_members;
    else if (is_among(self->spelling->classes, Py_TYPE(object)))
        add = add_numpy;
    if (!add || self->depth == MAX_DEPTH)
        return give_up(ctx);
    self->depth++;
    NK_TRY(add(ctx, self, object));
    self->depth--;
    return NK_OK;
}

static nk_status add_str(nk_ctx *ctx, speller *self, PyObject *object)
{
    nk_json_text *text = &self->text;
    NK_PY_AUTO *string = is_among(self->spelling->classes, Py_TYPE(object)) ? PyObject_Str(object) : NULL;
    Py_ssize_t length;
    const char *bytes = string ? PyUnicode_AsUTF8AndSize(string, &length) : NULL;
    if (!bytes || (string != object && strstr(bytes, "NaN"))) /* a Decimal that is missing */
        return give_up(ctx);
    NK_RESERVE(ctx, text->bytes, text->capacity, text->length + length + 1);
    memcpy(text->bytes + text->length, bytes, (size_t)length);
    text->length += length;
    return NK_OK;
}

static nk_status spell_rows(nk_ctx *ctx, speller *self, const Py_buffer *objects, nk_array *array)
{
    int64_t *offsets = (int64_t *)array->values->data;
    offsets[0] = 0;
    for (int64_t row = 0; row < array->length; row++) {
        if (nk_py_is_interrupted_at(row))
            return NK_PY_RAISED;
        PyObject *borrowed;
        memcpy((void *)&borrowed, (const char *)objects->buf + row * objects->strides[0], sizeof(PyObject *));
        NK_PY_AUTO *object = Py_NewRef(borrowed ? borrowed : Py_None);
        array->nulls->data[row] = is_missing(self, object);
        array->null_count += array->nulls->data[row];
        if (!array->nulls->data[row])
            NK_TRY((self->spelling->places < 0 ? add_str : add_json)(ctx, self, object));
        offsets[row + 1] = self->text.length;
        if (offsets[row + 1] - offsets[row] > NK_STRING_MAX_LENGTH)
            return give_up(ctx);
    }
    NK_TRY(nk_buffer_new(ctx, self->text.length, &array->bytes));
    if (self->text.length)
        memcpy(array->bytes->data, self->text.bytes, (size_t)self->text.length);
    return NK_OK;
}

nk_status nk_py_objects_spell(nk_ctx *ctx, const Py_buffer *objects, const nk_py_spelling *spelling,
                              nk_array **out)
{
    NK_AUTO(nk_array) *array = NULL;
    NK_TRY(nk_array_new(ctx, nk_type_of(NK_STRING), objects->shape[0], &array));
    array->layout = NK_LAYOUT_OFFSETS64;
    array->null_layout = NK_NULLS_MASK;
    NK_TRY(nk_buffer_new(ctx, array->length, &array->nulls));
    NK_TRY(nk_buffer_new(ctx, (array->length + 1) * (int64_t)sizeof(int64_t), &array->values));
    speller self = {{.places = spelling->places, .is_ascii = spelling->is_ascii}, spelling};
    const nk_status status = spell_rows(ctx, &self, objects, array);
    nk_json_text_destroy(&self.text);
    NK_TRY(status);
    *out = NK_MOVE(array);
    return NK_OK;
}
