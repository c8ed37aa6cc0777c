/* A column of one of libpq's binary results, as the buffers of an Arrow array. The library is the one that
 * psycopg has loaded, and `nock._databases.libpq` gives the addresses of its functions. */
#include "postgres.h"

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *(*value)(const void *result, int row, int column);
    int (*length)(const void *result, int row, int column);
    int (*is_null)(const void *result, int row, int column);
    const void *result;
    int column;
    int rows;
} cells;

static PyObject *zeros(Py_ssize_t size, void *data)
{
    PyObject *bytes = PyBytes_FromStringAndSize(NULL, size);
    if (bytes)
        *(void **)data = memset(PyBytes_AS_STRING(bytes), 0, (size_t)size);
    return bytes;
}

static void set_bit(uint8_t *bits, int row, bool value)
{
    bits[row / 8] |= (uint8_t)(value << (row % 8));
}

/* Infinite dates and times are the ends of the range, and stay there. */
static void put_number(const char *cell, int width, int64_t epoch, void *values, int row)
{
    if (width == 8) {
        uint64_t bits;
        memcpy(&bits, cell, sizeof bits);
        int64_t *out = (int64_t *)values + row;
        if (__builtin_add_overflow((int64_t)be64toh(bits), epoch, out))
            *out = INT64_MAX;
    } else if (width == 4) {
        uint32_t bits;
        memcpy(&bits, cell, sizeof bits);
        int32_t *out = (int32_t *)values + row;
        if (__builtin_add_overflow((int32_t)be32toh(bits), epoch, out))
            *out = INT32_MAX;
    } else if (width == 2) {
        uint16_t bits;
        memcpy(&bits, cell, sizeof bits);
        ((uint16_t *)values)[row] = be16toh(bits);
    } else {
        set_bit(values, row, *cell != 0);
    }
}

static PyObject *numbers_of(const cells *in, int width, int64_t epoch, PyObject *bitmap, uint8_t *valid)
{
    void *values;
    NK_PY_AUTO *buffer = zeros((Py_ssize_t)in->rows * width, &values);
    if (!buffer)
        return NULL;
    for (int row = 0; row < in->rows; row++) {
        const int length = in->length(in->result, row, in->column);
        if (length == 0) /* a null */
            continue;
        if (length != width)
            return PyErr_Format(PyExc_OSError, "the server sent %d bytes for a value of %d", length, width);
        set_bit(valid, row, true);
        put_number(in->value(in->result, row, in->column), width, epoch, values, row);
    }
    return PyTuple_Pack(2, bitmap, buffer);
}

static PyObject *texts_of(const cells *in, PyObject *bitmap, uint8_t *valid)
{
    int64_t *ends;
    NK_PY_AUTO *offsets = zeros(((Py_ssize_t)in->rows + 1) * (Py_ssize_t)sizeof *ends, &ends);
    if (!offsets)
        return NULL;
    for (int row = 0; row < in->rows; row++) {
        const int length = in->length(in->result, row, in->column);
        set_bit(valid, row, length > 0 || !in->is_null(in->result, row, in->column));
        ends[row + 1] = ends[row] + length;
    }
    NK_PY_AUTO *texts = PyBytes_FromStringAndSize(NULL, ends[in->rows]);
    if (!texts)
        return NULL;
    for (int row = 0; row < in->rows; row++)
        memcpy(PyBytes_AS_STRING(texts) + ends[row], in->value(in->result, row, in->column),
               (size_t)(ends[row + 1] - ends[row]));
    return PyTuple_Pack(3, bitmap, offsets, texts);
}

static int to_address(PyObject *number, void *out)
{
    void *address = PyLong_AsVoidPtr(number);
    memcpy(out, &address, sizeof address);
    return !PyErr_Occurred();
}

static PyObject *postgres_column(PyObject *module, PyObject *args)
{
    cells in;
    int width;
    long long epoch;
    if (!PyArg_ParseTuple(args, "(O&O&O&)O&iiiL:postgres_column", to_address, &in.value, to_address,
                          &in.length, to_address, &in.is_null, to_address, &in.result, &in.column, &in.rows,
                          &width, &epoch))
        return NULL;
    uint8_t *valid;
    NK_PY_AUTO *bitmap = zeros(((Py_ssize_t)in.rows + 7) / 8, &valid);
    if (!bitmap)
        return NULL;
    return width ? numbers_of(&in, width, epoch, bitmap, valid) : texts_of(&in, bitmap, valid);
}

static PyMethodDef functions[] = {
    {"postgres_column", postgres_column, METH_VARARGS},
    {0},
};

int nk_py_add_postgres(PyObject *module)
{
    return PyModule_AddFunctions(module, functions);
}
