/* The command that lists and cleans the object store, and moves tables in and out of it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "program.h"

static int status_of(job *self, nk_code code, const nk_problem *problem)
{
    return code == NK_SUCCESS ? EXIT_SUCCESS : report_problem(self, problem);
}

static int list(job *self, nk_object_store *store, const char *const *operands)
{
    nk_problem problem;
    nk_relation *objects;
    int status = status_of(self, nk_object_store_list(store, &objects, &problem), &problem);
    status = status ? status : write_table(self, objects, true);
    nk_relation_free(objects);
    return status;
}

static int clean(job *self, nk_object_store *store, const char *const *operands)
{
    nk_problem problem;
    int64_t objects, bytes;
    const int status = status_of(self, nk_object_store_clean(store, &objects, &bytes, &problem), &problem);
    if (!status && !option_value(&self->own, "quiet"))
        (void)printf("deleted %lld object%s, %lld bytes\n", (long long)objects, objects == 1 ? "" : "s",
                     (long long)bytes);
    return status;
}

static int delete_objects(job *self, nk_object_store *store, const char *const *names)
{
    int status = EXIT_SUCCESS;
    for (nk_problem problem; *names; names++)
        status |= status_of(self, nk_object_store_delete(store, *names, &problem), &problem);
    return status;
}

static int put(job *self, nk_object_store *store, const char *const *operands)
{
    nk_problem problem;
    nk_relation *table = NULL;
    struct ArrowArrayStream stream = {0};
    const nk_item root = {sizeof root, NK_ITEM_TABLE, .stream = &stream};
    const bool replace = option_value(&self->own, "replace");
    int status = open_table(self, operands + 1, NULL, &table);
    status = status ? status : status_of(self, nk_relation_stream(table, 0, &stream, &problem), &problem);
    status =
        status ? status
               : status_of(self, nk_object_store_put(store, operands[0], &root, replace, &problem), &problem);
    if (stream.release)
        stream.release(&stream);
    nk_relation_free(table);
    return status;
}

static int get(job *self, nk_object_store *store, const char *const *operands)
{
    nk_problem problem;
    nk_object *object;
    nk_relation *table = NULL;
    struct ArrowArrayStream stream;
    nk_code code = nk_object_store_get(store, operands[0], 0, &object, &problem);
    code = code ? code : nk_object_stream(object, nk_object_root(object), &stream, &problem);
    code = code ? code : nk_relation_from_stream(self->engine, &stream, &table, &problem);
    const int status = code ? report_problem(self, &problem) : write_table(self, table, false);
    nk_relation_free(table);
    nk_object_free(object);
    return status;
}

static const struct action {
    const char *name;
    int least; /* operands after it */
    bool takes_more;
    const char *takes;
    int (*run)(job *self, nk_object_store *store, const char *const *operands);
} ACTIONS[] = {
    {"list", 0, false, "no argument", list},
    {"clean", 0, false, "no argument", clean},
    {"delete", 1, true, "one name or more", delete_objects},
    {"put", 2, true, "a name and its inputs", put},
    {"get", 1, false, "one name", get},
    {0},
};

static int run_store(job *self)
{
    if (self->operands.count == 0)
        word_list_add(&self->operands, "list");
    const char *const *words = self->operands.items;
    const int given = self->operands.count - 1;
    const struct action *action = ACTIONS;
    while (action->name && strcmp(action->name, words[0]) != 0)
        action++;
    if (!action->name)
        return refuse_usage(self->command, "store cannot '%s'; choose list, clean, delete, put or get",
                            words[0]);
    if (given < action->least || (given > action->least && !action->takes_more))
        return refuse_usage(self->command, "store %s takes %s", action->name, action->takes);
    nk_problem problem;
    nk_object_store *store;
    if (nk_object_store_open(self->engine, NULL, &store, &problem) != NK_SUCCESS)
        return complain(EXIT_USAGE, "%s", problem.message);
    const int status = action->run(self, store, words + 1);
    nk_object_store_free(store);
    return status;
}

const command store_command = {
    "store",
    "list and clean the objects in shared memory",
    "nock store [OPTION...] [list | clean | delete NAME... | put NAME INPUT... | get NAME]",
    "clean deletes every object that no process is using. put stores files as one Arrow table, and get\n"
    "writes a table or a frame. NOCK_STORE_DIR names another store than the user's usual one.",
    "  nock store put sales sales.parquet\n"
    "  nock store\n"
    "  nock store get sales -f json\n"
    "  nock store clean\n",
    FOR_STORE,
    run_store,
};
