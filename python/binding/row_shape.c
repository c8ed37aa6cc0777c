/* Reads the tuples that describe a row's fields. */
#include "row_shape.h"

static bool is_whole(const nk_row_shape *shape)
{
    switch (shape->kind) {
    case NK_FIELD_BOOL:
    case NK_FIELD_ROW:
        return shape->width == 0;
    case NK_FIELD_INTEGER:
        return shape->width == 1 || shape->width == 2 || shape->width == 4 || shape->width == 8;
    case NK_FIELD_FLOAT:
        return shape->width == 4 || shape->width == 8;
    case NK_FIELD_TEXT:
    case NK_FIELD_BYTES:
    case NK_FIELD_DATETIME:
        return shape->width == 8;
    case NK_FIELD_DATE:
        return shape->width == 4;
    case NK_FIELD_DECIMAL:
        return shape->width == 16 && shape->scale >= 0 && shape->scale <= shape->precision &&
               shape->precision <= NK_MAX_DECIMAL_PRECISION;
    case NK_FIELD_LIST:
        return shape->width == 8 && shape->child_count == 1;
    case NK_FIELD_MAP:
        return shape->width == 4 && shape->child_count == 1 && shape->children->kind == NK_FIELD_ROW &&
               shape->children->child_count == 2;
    }
    return false;
}

static nk_status read_children(nk_ctx *ctx, PyObject *children, nk_row_shape *out)
{
    out->child_count = (int)PyTuple_GET_SIZE(children);
    NK_SCRATCH(ctx, out->children, out->child_count);
    for (int i = 0; i < out->child_count; i++)
        NK_TRY(nk_py_shape_read(ctx, PyTuple_GET_ITEM(children, i), &out->children[i]));
    return NK_OK;
}

nk_status nk_py_shape_read(nk_ctx *ctx, PyObject *tuple, nk_row_shape *out)
{
    int kind;
    PyObject *children;
    if (!PyArg_ParseTuple(tuple, "iUUUppiiiOOOO!:shape", &kind, &out->name, &out->path, &out->declared,
                          &out->nullable, &out->nan_is_none, &out->width, &out->precision, &out->scale,
                          &out->inward, &out->outward, &out->class, &PyTuple_Type, &children) ||
        Py_EnterRecursiveCall(" in a schema"))
        return NK_PY_RAISED;
    out->kind = (nk_field_kind)kind;
    const nk_status status = read_children(ctx, children, out);
    Py_LeaveRecursiveCall();
    NK_TRY(status);
    return is_whole(out) ? NK_OK : NK_FAIL(ctx, NK_INVALID, "a field's shape contradicts its kind");
}
