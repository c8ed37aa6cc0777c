/* Gates stand in front of pandas' functions and attributes and decide, per call, whether nock should look
 * at it. They are written in C because a Python wrapper adds a stack frame and a reference to `self`, and
 * pandas reads both: to place its warnings, and to notice chained assignment. */
#include "gate.h"

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#include "interest.h"

typedef struct {
    PyObject_HEAD vectorcallfunc vectorcall;
    PyObject *function;  /* pandas' own */
    PyObject *handler;   /* takes the same arguments; returns the result, or a pass */
    PyObject *path;      /* "module:qualified.name", by which the gate is pickled */
    PyObject *subject;   /* the attribute of the first argument that holds the data, or NULL */
    PyObject *chained;   /* the warning for an in-place call on a temporary, or NULL */
    PyObject *successor; /* of a sentry that has seen work */
    PyObject *weak_references;
    int flags;
} gate_object;

typedef struct {
    PyObject_HEAD PyObject *original; /* pandas' descriptor */
    PyObject *getter;
    PyObject *setter; /* NULL: setting goes straight to the original */
} attribute_gate_object;

static struct {
    bool open;
    PyObject *pass_type;
    PyObject *chained_category;
} settings;

static struct {
    PyObject *module, *inplace, *finish, *fail;
} names;

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* pandas' calls to itself are part of one user's call, as are those of pyarrow's conversion, and nock's are
 * meant for pandas. The calls in a `pandas.col` expression are the user's. */
static bool caller_is_internal(void)
{
    PyObject *globals = PyEval_GetGlobals();
    PyObject *module = globals ? PyDict_GetItem(globals, names.module) : NULL;
    const char *name = module && PyUnicode_Check(module) ? PyUnicode_AsUTF8(module) : NULL;
    if (!name) {
        PyErr_Clear();
        return false;
    }
    return (starts_with(name, "nock._") && strcmp(name, "nock._callback") != 0) ||
           (starts_with(name, "pandas.") && !starts_with(name, "pandas.tests.") &&
            strcmp(name, "pandas.core.col") != 0) ||
           strcmp(name, "pyarrow.pandas_compat") == 0;
}

static bool is_temporary(PyObject *object)
{
#if PY_VERSION_HEX >= 0x030E0000
    return PyUnstable_Object_IsUniqueReferencedTemporary(object);
#else
    return Py_REFCNT(object) == 1;
#endif
}

static bool writes_to_temporary(const gate_object *gate, PyObject *receiver)
{
    if (!gate->subject)
        return is_temporary(receiver);
    NK_PY_AUTO *subject = nk_py_peek(receiver, gate->subject);
    return subject && Py_REFCNT(subject) == 2; /* the indexer's reference, and ours */
}

static bool is_in_place(const gate_object *gate, PyObject *const *values, PyObject *keywords)
{
    if (gate->flags & NK_GATE_IN_PLACE)
        return true;
    for (Py_ssize_t i = 0; keywords && i < PyTuple_GET_SIZE(keywords); i++)
        if (values[i] == Py_True && PyUnicode_Compare(PyTuple_GET_ITEM(keywords, i), names.inplace) == 0)
            return true;
    return false;
}

/* Shows the pass the exception that pandas raised, which stays raised whatever the pass does. */
static void report_failure(PyObject *pass)
{
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    PyErr_NormalizeException(&type, &error, &traceback);
    Py_XDECREF(PyObject_CallMethodOneArg(pass, names.fail, error));
    PyErr_Restore(type, error, traceback);
}

static PyObject *gate_call(PyObject *self, PyObject *const *args, size_t encoded_count, PyObject *keywords)
{
    gate_object *gate = (gate_object *)self;
    Py_ssize_t positional = PyVectorcall_NARGS(encoded_count);
    Py_ssize_t count = positional + (keywords ? PyTuple_GET_SIZE(keywords) : 0);
    bool is_wanted = settings.open && ((gate->flags & NK_GATE_ANY_CALLER) || !caller_is_internal()) &&
                     nk_py_has_work(gate->flags, gate->subject, args, positional, count);

    if (is_wanted && (gate->flags & NK_GATE_SENTRY)) {
        PyObject *successor =
            gate->successor ? Py_NewRef(gate->successor) : PyObject_CallNoArgs(gate->handler);
        if (!successor)
            return NULL;
        Py_XSETREF(gate->successor, successor);
        NK_PY_AUTO *held = Py_NewRef(successor);
        return PyObject_Vectorcall(held, args, encoded_count, keywords);
    }

    /* A call through C holds one more reference than pandas expects, so pandas would stay silent. */
    if (gate->chained && positional > 0 && is_temporary(args[0]) &&
        is_in_place(gate, args + positional, keywords) &&
        PyErr_WarnFormat(settings.chained_category, 1, "%U", gate->chained) < 0)
        return NULL;

    if (!is_wanted ||
        ((gate->flags & NK_GATE_WRITES) && positional > 0 && writes_to_temporary(gate, args[0])))
        return PyObject_Vectorcall(gate->function, args, encoded_count, keywords);

    NK_PY_AUTO *answer = PyObject_Vectorcall(gate->handler, args, encoded_count, keywords);
    if (!answer || !Py_IS_TYPE(answer, (PyTypeObject *)settings.pass_type))
        return NK_PY_MOVE(answer);

    NK_PY_AUTO *result = PyObject_Vectorcall(gate->function, args, encoded_count, keywords);
    if (!result) {
        report_failure(answer);
        return NULL;
    }
    NK_PY_AUTO *finished = PyObject_CallMethodOneArg(answer, names.finish, result);
    return finished ? NK_PY_MOVE(result) : NULL;
}

static PyObject *unless_none(PyObject *object)
{
    return object == Py_None ? NULL : Py_NewRef(object);
}

static PyObject *gate_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords))
{
    PyObject *function, *handler, *path, *subject, *chained;
    int flags;
    if (!PyArg_ParseTuple(args, "OOUiOO:Gate", &function, &handler, &path, &flags, &subject, &chained))
        return NULL;
    if (!settings.pass_type) {
        PyErr_SetString(PyExc_RuntimeError, "prepare_gates() must come before the first gate");
        return NULL;
    }
    gate_object *gate = (gate_object *)type->tp_alloc(type, 0);
    if (!gate)
        return NULL;
    gate->vectorcall = gate_call;
    gate->function = Py_NewRef(function);
    gate->handler = Py_NewRef(handler);
    gate->path = Py_NewRef(path);
    gate->subject = unless_none(subject);
    gate->chained = unless_none(chained);
    gate->flags = flags;
    return (PyObject *)gate;
}

static int gate_traverse(PyObject *self, visitproc visit, void *arg)
{
    gate_object *gate = (gate_object *)self;
    Py_VISIT(gate->function);
    Py_VISIT(gate->handler);
    Py_VISIT(gate->successor);
    return 0;
}

static void gate_free(PyObject *self)
{
    gate_object *gate = (gate_object *)self;
    PyObject_GC_UnTrack(self);
    if (gate->weak_references)
        PyObject_ClearWeakRefs(self);
    Py_XDECREF(gate->function);
    Py_XDECREF(gate->handler);
    Py_XDECREF(gate->path);
    Py_XDECREF(gate->subject);
    Py_XDECREF(gate->chained);
    Py_XDECREF(gate->successor);
    Py_TYPE(self)->tp_free(self);
}

static PyObject *gate_bind(PyObject *self, PyObject *instance, PyObject *Py_UNUSED(type))
{
    return !instance || instance == Py_None ? Py_NewRef(self) : PyMethod_New(self, instance);
}

/* A gate passes for the function behind it, because pandas and `inspect` look at names and signatures. */
static PyObject *gate_get_attribute(PyObject *self, PyObject *name)
{
    PyObject *value = PyObject_GenericGetAttr(self, name);
    if (value || !PyErr_ExceptionMatches(PyExc_AttributeError))
        return value;
    PyErr_Clear();
    return PyObject_GetAttr(((gate_object *)self)->function, name);
}

static int gate_set_attribute(PyObject *self, PyObject *name, PyObject *value)
{
    return PyObject_SetAttr(((gate_object *)self)->function, name, value);
}

static PyObject *gate_forward(PyObject *self, void *name)
{
    return PyObject_GetAttrString(((gate_object *)self)->function, name);
}

static PyObject *gate_wrapped(PyObject *self, void *Py_UNUSED(closure))
{
    return Py_NewRef(((gate_object *)self)->function);
}

static PyObject *gate_repr(PyObject *self)
{
    return PyObject_Repr(((gate_object *)self)->function);
}

static PyObject *gate_reduce(PyObject *self, PyObject *Py_UNUSED(protocol))
{
    NK_PY_AUTO *pkgutil = PyImport_ImportModule("pkgutil");
    NK_PY_AUTO *resolve = pkgutil ? PyObject_GetAttrString(pkgutil, "resolve_name") : NULL;
    return resolve ? Py_BuildValue("O(O)", resolve, ((gate_object *)self)->path) : NULL;
}

static PyGetSetDef gate_attributes[] = {
    {.name = "__class__", .get = gate_forward, .closure = "__class__"},
    {.name = "__doc__", .get = gate_forward, .closure = "__doc__"},
    {.name = "__module__", .get = gate_forward, .closure = "__module__"},
    {.name = "__wrapped__", .get = gate_wrapped},
    {0},
};

static PyMethodDef gate_methods[] = {
    {"__reduce_ex__", gate_reduce, METH_O, NULL},
    {0},
};

/* Series and DataFrame inherit one `__array_ufunc__`, and pandas relies on finding the two equal. */
static PyObject *gate_compare(PyObject *self, PyObject *other, int op)
{
    if (!Py_IS_TYPE(other, Py_TYPE(self)) || (op != Py_EQ && op != Py_NE))
        Py_RETURN_NOTIMPLEMENTED;
    return PyObject_RichCompare(((gate_object *)self)->function, ((gate_object *)other)->function, op);
}

static Py_hash_t gate_hash(PyObject *self)
{
    return PyObject_Hash(((gate_object *)self)->function);
}

static PyTypeObject gate_type = {
    NK_PY_CLASS("Gate", gate_object),
    .tp_flags =
        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_METHOD_DESCRIPTOR,
    .tp_vectorcall_offset = offsetof(gate_object, vectorcall),
    .tp_weaklistoffset = offsetof(gate_object, weak_references),
    .tp_new = gate_new,
    .tp_dealloc = gate_free,
    .tp_traverse = gate_traverse,
    .tp_call = PyVectorcall_Call,
    .tp_descr_get = gate_bind,
    .tp_getattro = gate_get_attribute,
    .tp_setattro = gate_set_attribute,
    .tp_repr = gate_repr,
    .tp_richcompare = gate_compare,
    .tp_hash = gate_hash,
    .tp_getset = gate_attributes,
    .tp_methods = gate_methods,
};

static PyObject *attribute_gate_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords))
{
    PyObject *original, *getter, *setter;
    if (!PyArg_ParseTuple(args, "OO!O:AttributeGate", &original, &gate_type, &getter, &setter))
        return NULL;
    if (!Py_TYPE(original)->tp_descr_get) {
        PyErr_Format(PyExc_TypeError, "%R is not a descriptor", original);
        return NULL;
    }
    attribute_gate_object *gate = (attribute_gate_object *)type->tp_alloc(type, 0);
    if (!gate)
        return NULL;
    gate->original = Py_NewRef(original);
    gate->getter = Py_NewRef(getter);
    gate->setter = unless_none(setter);
    return (PyObject *)gate;
}

static void attribute_gate_free(PyObject *self)
{
    attribute_gate_object *gate = (attribute_gate_object *)self;
    Py_XDECREF(gate->original);
    Py_XDECREF(gate->getter);
    Py_XDECREF(gate->setter);
    Py_TYPE(self)->tp_free(self);
}

static PyObject *attribute_gate_get(PyObject *self, PyObject *instance, PyObject *type)
{
    const attribute_gate_object *gate = (attribute_gate_object *)self;
    const gate_object *getter = (gate_object *)gate->getter;
    if (!instance || instance == Py_None || !nk_py_has_work(getter->flags, getter->subject, &instance, 1, 1))
        return Py_TYPE(gate->original)->tp_descr_get(gate->original, instance, type);
    return gate_call(gate->getter, &instance, 1, NULL);
}

static int attribute_gate_set(PyObject *self, PyObject *instance, PyObject *value)
{
    const attribute_gate_object *gate = (attribute_gate_object *)self;
    if (gate->setter && value) {
        PyObject *args[] = {instance, value};
        NK_PY_AUTO *result = PyObject_Vectorcall(gate->setter, args, 2, NULL);
        return result ? 0 : -1;
    }
    descrsetfunc set = Py_TYPE(gate->original)->tp_descr_set;
    if (set)
        return set(gate->original, instance, value);
    PyErr_Format(PyExc_AttributeError, "this attribute of a %s cannot be set", Py_TYPE(instance)->tp_name);
    return -1;
}

static PyTypeObject attribute_gate_type = {
    NK_PY_CLASS("AttributeGate", attribute_gate_object),
    .tp_new = attribute_gate_new,
    .tp_dealloc = attribute_gate_free,
    .tp_descr_get = attribute_gate_get,
    .tp_descr_set = attribute_gate_set,
};

static PyObject *prepare_gates(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *frame_type, *pass_type, *chained_category;
    if (!PyArg_ParseTuple(args, "O!O!O!:prepare_gates", &PyType_Type, &frame_type, &PyType_Type, &pass_type,
                          &PyType_Type, &chained_category))
        return NULL;
    nk_py_set_frame_type(frame_type);
    Py_XSETREF(settings.pass_type, Py_NewRef(pass_type));
    Py_XSETREF(settings.chained_category, Py_NewRef(chained_category));
    Py_RETURN_NONE;
}

static PyObject *open_gates(PyObject *Py_UNUSED(module), PyObject *open)
{
    settings.open = open == Py_True;
    Py_RETURN_NONE;
}

static PyMethodDef functions[] = {
    {"prepare_gates", prepare_gates, METH_VARARGS, NULL},
    {"open_gates", open_gates, METH_O, NULL},
    {0},
};

int nk_py_add_gates(PyObject *module)
{
    bool added = nk_py_add_interest(module) == 0 && nk_py_intern(&names.module, "__name__") &&
                 nk_py_intern(&names.inplace, "inplace") && nk_py_intern(&names.finish, "finish") &&
                 nk_py_intern(&names.fail, "fail") && PyModule_AddType(module, &gate_type) == 0 &&
                 PyModule_AddType(module, &attribute_gate_type) == 0 &&
                 PyModule_AddFunctions(module, functions) == 0 &&
                 PyModule_AddIntConstant(module, "GATE_ALWAYS", NK_GATE_ALWAYS) == 0 &&
                 PyModule_AddIntConstant(module, "GATE_DEFERRED_ONLY", NK_GATE_DEFERRED_ONLY) == 0 &&
                 PyModule_AddIntConstant(module, "GATE_ANY_CALLER", NK_GATE_ANY_CALLER) == 0 &&
                 PyModule_AddIntConstant(module, "GATE_KEYED", NK_GATE_KEYED) == 0 &&
                 PyModule_AddIntConstant(module, "GATE_CONTAINERS", NK_GATE_CONTAINERS) == 0 &&
                 PyModule_AddIntConstant(module, "GATE_STAND_IN", NK_GATE_STAND_IN) == 0 &&
                 PyModule_AddIntConstant(module, "GATE_WRITES", NK_GATE_WRITES) == 0 &&
                 PyModule_AddIntConstant(module, "GATE_IN_PLACE", NK_GATE_IN_PLACE) == 0 &&
                 PyModule_AddIntConstant(module, "GATE_SENTRY", NK_GATE_SENTRY) == 0 &&
                 PyModule_AddIntConstant(module, "GATE_INDEX", NK_GATE_INDEX) == 0 &&
                 PyModule_AddIntConstant(module, "GATE_BRISK", NK_GATE_BRISK) == 0 &&
                 PyModule_AddIntConstant(module, "GATE_CASTS", NK_GATE_CASTS) == 0 &&
                 PyModule_AddIntConstant(module, "GATE_VIEWS", NK_GATE_VIEWS) == 0 &&
                 PyModule_AddIntConstant(module, "GATE_LIGHT", NK_GATE_LIGHT) == 0;
    return added ? 0 : -1;
}
