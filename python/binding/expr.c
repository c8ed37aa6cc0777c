/* `Expr`, and the functions that build expressions. */
#include "engine.h"

#include "expr/functions/loops.h"

enum {
    CACHED_POSITIONS = 256
};

/* Every plan names its columns, so the common ones are made once. */
static PyObject *cached_columns[CACHED_POSITIONS][NK_TYPE_COUNT];

static nk_expr *expr_in(PyObject *self)
{
    return ((nk_py_expr *)self)->expr;
}

PyObject *nk_py_expr_wrap(nk_expr *expr)
{
    nk_py_expr *object = PyObject_New(nk_py_expr, &nk_py_expr_class);
    if (object)
        object->expr = expr;
    else
        nk_expr_unref(expr);
    return (PyObject *)object;
}

PyObject *nk_py_column_expr(int position, nk_type type)
{
    PyObject **cached = position < CACHED_POSITIONS ? &cached_columns[position][type.id] : NULL;
    if (cached && *cached && nk_type_equal(expr_in(*cached)->type, type))
        return Py_NewRef(*cached);
    NK_PY_CONTEXT(ctx, nk_pool_process());
    nk_expr *expr;
    if (nk_expr_column(ctx, position, type, &expr) != NK_OK)
        return nk_py_plan_error(ctx);
    PyObject *object = nk_py_expr_wrap(expr);
    if (cached && object)
        Py_XSETREF(*cached, Py_NewRef(object));
    return object;
}

static nk_status does_not_fit(nk_ctx *ctx, nk_type type)
{
    char name[NK_TYPE_NAME_SIZE];
    PyErr_Clear();
    return NK_FAIL(ctx, NK_UNSUPPORTED, "a value does not fit the type %s", nk_type_name(type, name));
}

static nk_status read_integer(nk_ctx *ctx, PyObject *value, nk_type type, nk_int128 *out)
{
    NK_PY_AUTO *number = PyNumber_Index(value);
    NK_PY_AUTO *shift = number ? PyLong_FromLong(64) : NULL;
    NK_PY_AUTO *upper = shift ? PyNumber_Rshift(number, shift) : NULL;
    if (!upper)
        return NK_PY_RAISED;
    int overflow;
    const long long high = PyLong_AsLongLongAndOverflow(upper, &overflow);
    if (overflow)
        return does_not_fit(ctx, type);
    *out = (nk_int128)((unsigned __int128)high << 64 | PyLong_AsUnsignedLongLongMask(number));
    return NK_OK;
}

static bool holds(nk_type type, nk_int128 number)
{
    nk_int128 end = 1;
    if (type.id == NK_DECIMAL) {
        for (int digit = 0; digit < type.precision; digit++)
            end *= 10;
        return -end < number && number < end;
    }
    end <<= 8 * nk_type_width(type);
    return nk_type_is_unsigned(type) ? 0 <= number && number < end : -end / 2 <= number && number < end / 2;
}

static nk_status read_bytes(nk_ctx *ctx, PyObject *value, nk_scalar *scalar)
{
    Py_ssize_t length;
    const char *data;
    if (scalar->type.id == NK_BINARY) {
        if (PyBytes_AsStringAndSize(value, (char **)&data, &length) < 0)
            return NK_PY_RAISED;
    } else if (!(data = PyUnicode_AsUTF8AndSize(value, &length))) {
        return PyErr_ExceptionMatches(PyExc_UnicodeError) ? does_not_fit(ctx, scalar->type) : NK_PY_RAISED;
    }
    if (length > NK_STRING_MAX_LENGTH)
        return does_not_fit(ctx, scalar->type);
    scalar->value.string = nk_string_view(data, (uint32_t)length);
    return NK_OK;
}

static nk_status read_scalar(nk_ctx *ctx, PyObject *value, nk_scalar *scalar)
{
    const nk_type type = scalar->type;
    if (type.id == NK_CARRIED)
        return does_not_fit(ctx, type);
    if (nk_type_is_bytes(type))
        return read_bytes(ctx, value, scalar);
    if (type.id == NK_BOOL) {
        const int truth = PyObject_IsTrue(value);
        scalar->value.boolean = truth > 0;
        return truth < 0 ? NK_PY_RAISED : NK_OK;
    }
    if (nk_type_is_float(type)) {
        const double number = PyFloat_AsDouble(value);
        if (PyErr_Occurred())
            return PyErr_ExceptionMatches(PyExc_OverflowError) ? does_not_fit(ctx, type) : NK_PY_RAISED;
        if (type.id == NK_FLOAT32)
            scalar->value.float32 = (float)number;
        else
            scalar->value.float64 = number;
        return NK_OK;
    }
    nk_int128 number;
    NK_TRY(read_integer(ctx, value, type, &number));
    if (!holds(type, number))
        return does_not_fit(ctx, type);
    memcpy(&scalar->value, &number, (size_t)nk_type_width(type)); /* the low bytes come first */
    return NK_OK;
}

static PyObject *literal(PyObject *module, PyObject *args)
{
    nk_py_type *type;
    PyObject *value;
    if (!PyArg_ParseTuple(args, "O!O:literal", &nk_py_type_class, &type, &value))
        return NULL;
    NK_PY_CONTEXT(ctx, nk_pool_process());
    nk_scalar scalar = {.type = type->type, .valid = value != Py_None, .value.decimal = 0};
    nk_expr *expr;
    if ((scalar.valid && read_scalar(ctx, value, &scalar) != NK_OK) ||
        nk_expr_literal(ctx, &scalar, &expr) != NK_OK)
        return nk_py_plan_error(ctx);
    return nk_py_expr_wrap(expr);
}

static nk_status read_call_options(PyObject *const *values, PyObject *keywords, const nk_type **type,
                                   int32_t *tag)
{
    for (Py_ssize_t i = 0; keywords && i < PyTuple_GET_SIZE(keywords); i++) {
        PyObject *keyword = PyTuple_GET_ITEM(keywords, i);
        if (PyUnicode_CompareWithASCIIString(keyword, "tag") == 0) {
            *tag = (int32_t)PyLong_AsLong(values[i]);
        } else if (PyUnicode_CompareWithASCIIString(keyword, "type") != 0) {
            PyErr_Format(PyExc_TypeError, "call() has no parameter %R", keyword);
        } else if (values[i] != Py_None) {
            NK_TRY(nk_py_expect(values[i], &nk_py_type_class));
            *type = &((nk_py_type *)values[i])->type;
        }
        if (PyErr_Occurred())
            return NK_PY_RAISED;
    }
    return NK_OK;
}

static nk_status build_call(nk_ctx *ctx, PyObject *const *args, Py_ssize_t count, PyObject *keywords,
                            nk_expr **out)
{
    if (count < 1 || count > INT_MAX)
        return NK_FAIL(ctx, NK_INVALID, "a call needs a function's name");
    const char *function = PyUnicode_AsUTF8(args[0]);
    if (!function)
        return NK_PY_RAISED;
    const nk_type *type = NULL;
    int32_t tag = 0;
    NK_TRY(read_call_options(args + count, keywords, &type, &tag));
    nk_expr *few[4];
    nk_expr **arguments = few;
    if (count - 1 > NK_COUNT(few))
        NK_SCRATCH(ctx, arguments, count - 1);
    for (Py_ssize_t i = 1; i < count; i++) {
        NK_TRY(nk_py_expect(args[i], &nk_py_expr_class));
        arguments[i - 1] = expr_in(args[i]);
    }
    return nk_expr_call(ctx, function, (int)count - 1, arguments, type, tag, out);
}

static PyObject *call(PyObject *module, PyObject *const *args, Py_ssize_t count, PyObject *keywords)
{
    NK_PY_CONTEXT(ctx, nk_pool_process());
    nk_expr *expr;
    return build_call(ctx, args, count, keywords, &expr) == NK_OK ? nk_py_expr_wrap(expr)
                                                                  : nk_py_plan_error(ctx);
}

static bool reads_only_below(const nk_expr *expr, Py_ssize_t width)
{
    if (expr->kind == NK_EXPR_COLUMN)
        return expr->column < width;
    for (int i = 0; i < expr->argument_count; i++)
        if (!reads_only_below(expr->arguments[i], width))
            return false;
    return true;
}

nk_status nk_py_check_columns(nk_ctx *ctx, const nk_expr *expr, Py_ssize_t width)
{
    if (reads_only_below(expr, width))
        return NK_OK;
    return NK_FAIL(ctx, NK_INVALID, "an expression reads a column that its input does not have");
}

static PyObject *substitute(PyObject *module, PyObject *args)
{
    PyObject *given_exprs, *given_replacements;
    if (!PyArg_ParseTuple(args, "OO:substitute", &given_exprs, &given_replacements))
        return NULL;
    NK_PY_CONTEXT(ctx, nk_pool_process());
    NK_PY_AUTO *exprs = NULL;
    NK_PY_AUTO *replacements = NULL;
    nk_expr **by_column;
    if (nk_py_tuple(given_exprs, &nk_py_expr_class, &exprs) != NK_OK ||
        nk_py_tuple(given_replacements, &nk_py_expr_class, &replacements) != NK_OK ||
        nk_py_unwrap_exprs(ctx, replacements, &by_column) != NK_OK)
        return nk_py_plan_error(ctx);
    NK_PY_AUTO *results = PyTuple_New(PyTuple_GET_SIZE(exprs));
    for (Py_ssize_t i = 0; results && i < PyTuple_GET_SIZE(exprs); i++) {
        const nk_expr *expr = expr_in(PyTuple_GET_ITEM(exprs, i));
        nk_expr *replaced;
        if (nk_py_check_columns(ctx, expr, PyTuple_GET_SIZE(replacements)) != NK_OK ||
            nk_expr_substitute(ctx, expr, by_column, &replaced) != NK_OK)
            return nk_py_plan_error(ctx);
        PyObject *result = nk_py_expr_wrap(replaced);
        if (!result)
            return NULL;
        PyTuple_SET_ITEM(results, i, result);
    }
    return NK_PY_MOVE(results);
}

static PyObject *column_at(PyObject *module, PyObject *args)
{
    int position;
    nk_py_type *type;
    if (!PyArg_ParseTuple(args, "iO!:column_at", &position, &nk_py_type_class, &type))
        return NULL;
    return position < 0 ? PyErr_Format(PyExc_ValueError, "there is no column %d", position)
                        : nk_py_column_expr(position, type->type);
}

static PyObject *quote(PyObject *module, PyObject *args)
{
    PyObject *body, *item;
    if (!PyArg_ParseTuple(args, "O!O!:quote", &nk_py_expr_class, &body, &nk_py_expr_class, &item))
        return NULL;
    NK_PY_CONTEXT(ctx, nk_pool_process());
    nk_expr *quoted;
    return nk_expr_quote(ctx, expr_in(body), expr_in(item)->column, &quoted) == NK_OK
               ? nk_py_expr_wrap(quoted)
               : nk_py_plan_error(ctx);
}

static void expr_free(PyObject *self)
{
    nk_expr_unref(expr_in(self));
    PyObject_Free(self);
}

static PyObject *expr_compare(PyObject *self, PyObject *other, int operation)
{
    if (!Py_IS_TYPE(other, &nk_py_expr_class) || (operation != Py_EQ && operation != Py_NE))
        Py_RETURN_NOTIMPLEMENTED;
    return PyBool_FromLong(nk_expr_equal(expr_in(self), expr_in(other)) == (operation == Py_EQ));
}

static Py_hash_t expr_hash(PyObject *self)
{
    return (Py_hash_t)(expr_in(self)->hash >> 1);
}

static PyObject *get_type(PyObject *self, void *closure)
{
    return nk_py_type_wrap(expr_in(self)->type);
}

static PyObject *get_depth(PyObject *self, void *closure)
{
    return PyLong_FromLong(expr_in(self)->depth);
}

static PyObject *get_size(PyObject *self, void *closure)
{
    return PyLong_FromLong(expr_in(self)->size);
}

static PyObject *get_can_fail(PyObject *self, void *closure)
{
    return PyBool_FromLong(expr_in(self)->can_fail);
}

static PyObject *get_is_literal(PyObject *self, void *closure)
{
    return PyBool_FromLong(expr_in(self)->kind == NK_EXPR_LITERAL);
}

static PyObject *get_value(PyObject *self, void *closure)
{
    const nk_expr *expr = expr_in(self);
    const nk_scalar *scalar = &expr->literal;
    if (expr->kind != NK_EXPR_LITERAL || !scalar->valid)
        Py_RETURN_NONE;
    switch (expr->type.id == NK_BOOL || expr->type.id == NK_STRING ? expr->type.id
                                                                   : nk_type_storage(expr->type)) {
    case NK_BOOL:
        return PyBool_FromLong(scalar->value.boolean);
    case NK_INT16:
        return PyLong_FromLong(scalar->value.int16);
    case NK_INT32:
        return PyLong_FromLong(scalar->value.int32);
    case NK_INT64:
        return PyLong_FromLongLong(scalar->value.int64);
    case NK_FLOAT32:
        return PyFloat_FromDouble(scalar->value.float32);
    case NK_FLOAT64:
        return PyFloat_FromDouble(scalar->value.float64);
    case NK_STRING:
        return PyBytes_FromStringAndSize(nk_string_data(&scalar->value.string), scalar->value.string.length);
    default:
        Py_RETURN_NONE;
    }
}

static PyObject *get_position(PyObject *self, void *closure)
{
    const nk_expr *expr = expr_in(self);
    return expr->kind == NK_EXPR_COLUMN ? PyLong_FromLong(expr->column) : Py_NewRef(Py_None);
}

static PyObject *get_function(PyObject *self, void *closure)
{
    const nk_expr *expr = expr_in(self);
    return Py_BuildValue("z", expr->kind == NK_EXPR_CALL ? expr->function->name : NULL);
}

static PyObject *get_arguments(PyObject *self, void *closure)
{
    const nk_expr *expr = expr_in(self);
    NK_PY_AUTO *arguments = PyTuple_New(expr->argument_count);
    for (int i = 0; arguments && i < expr->argument_count; i++) {
        PyObject *argument = nk_py_expr_wrap(nk_expr_ref(expr->arguments[i]));
        if (!argument)
            return NULL;
        PyTuple_SET_ITEM(arguments, i, argument);
    }
    return NK_PY_MOVE(arguments);
}

static PyGetSetDef attributes[] = {
    {"type", get_type},
    {"depth", get_depth},
    {"size", get_size},
    {"can_fail", get_can_fail},
    {"is_literal", get_is_literal},
    {"position", get_position},
    {"function", get_function},
    {"arguments", get_arguments},
    {"value", get_value},
    {0},
};

PyTypeObject nk_py_expr_class = {
    NK_PY_CLASS("Expr", nk_py_expr), .tp_dealloc = expr_free,
    .tp_richcompare = expr_compare,  .tp_hash = expr_hash,
    .tp_getset = attributes,
};

static PyMethodDef functions[] = {
    {"literal", literal, METH_VARARGS},
    {"call", (PyCFunction)(void (*)(void))call, METH_FASTCALL | METH_KEYWORDS},
    {"substitute", substitute, METH_VARARGS},
    {"column_at", column_at, METH_VARARGS},
    {"quote", quote, METH_VARARGS},
    {0},
};

int nk_py_add_exprs(PyObject *module)
{
    return PyModule_AddType(module, &nk_py_expr_class) < 0 ? -1 : PyModule_AddFunctions(module, functions);
}
