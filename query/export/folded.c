/* Folded stacks: "main;parse;read 12". The format has no escapes, so a name that a reader would take for something
 * else is changed, in the same way wherever it occurs. */
#include "base/escape.h"
#include "query/export/export.h"
#include "query/samples/samples.h"
#include "query/samples/stacks.h"

static bool is_blank(char byte)
{
    return byte == ' ' || byte == '\t';
}

/** Where the blank is in a name such as "worker 12", which before a count would read as two counts; or PDB_NOWHERE. */
static size_t blank_before_number(const char *name, size_t len)
{
    size_t at = len;
    while (at && ((name[at - 1] >= '0' && name[at - 1] <= '9') || name[at - 1] == '.'))
        at--;
    bool is_number = at < len && name[at] != '.';
    return is_number && at && is_blank(name[at - 1]) ? at - 1 : PDB_NOWHERE;
}

/** Marks the names that end a line, if all of them end in a number: only then is a file read as having two counts. */
static struct pdb_error *find_false_counts(struct pdb_arena *arena, const struct pdb_stacks *stacks, bool **out)
{
    PDB_TRY(PDB_NEW(arena, stacks->names.len, out));
    bool is_ambiguous = !stacks->has_base && !pdb_stacks_has_cost(stacks, 0);
    for (pdb_id id = 1; id < stacks->items.len && is_ambiguous; id++) {
        pdb_id name = stacks->items.items[id].name;
        struct pdb_str label = stacks->names.items[name].label;
        if (pdb_stacks_has_cost(stacks, id))
            is_ambiguous = (*out)[name] = blank_before_number(label.data, label.len) != PDB_NOWHERE;
    }
    if (!is_ambiguous)
        memset(*out, 0, stacks->names.len * sizeof **out);
    return NULL;
}

static void make_safe(char *name, size_t len, bool has_false_count)
{
    for (size_t i = 0; i < len; i++) {
        bool starts_comment = i == 1 && name[0] == '#';
        if (name[i] == ';')
            name[i] = ':';
        else if (is_blank(name[i]) && (i == 0 || i == len - 1 || starts_comment))
            name[i] = '_';
    }
    size_t blank = has_false_count ? blank_before_number(name, len) : PDB_NOWHERE;
    if (blank != PDB_NOWHERE)
        name[blank] = '_';
}

static struct pdb_error *make_names(struct pdb_context *context, const struct pdb_stacks *stacks, struct pdb_str **out)
{
    bool *has_false_count;
    PDB_TRY(find_false_counts(context->arena, stacks, &has_false_count));
    PDB_TRY(PDB_NEW(context->arena, stacks->names.len, out));

    struct pdb_out scratch = {.arena = context->arena};
    size_t changed = 0;
    for (size_t id = 0; id < stacks->names.len; id++) {
        struct pdb_str label = stacks->names.items[id].label, escaped;
        char *name;
        pdb_escape_text(&scratch, label);
        PDB_TRY(pdb_out_borrow(&scratch, &escaped));
        PDB_TRY(PDB_COPY(context->arena, escaped.data, escaped.len, &name));
        make_safe(name, escaped.len, has_false_count[id]);
        (*out)[id] = (struct pdb_str){name, escaped.len};
        changed += !pdb_str_equal((*out)[id], label);
    }
    if (changed)
        pdb_note(context, "changed %zu name%s that folded text cannot hold", changed, PDB_PLURAL(changed));
    return NULL;
}

static void write_count(const struct pdb_report *report, pdb_sum value)
{
    pdb_out_char(report->context->out, ' ');
    pdb_out_text(report->context->out, pdb_sum_text(pdb_report_divide(report, value), report->metric->exponent).text);
}

static void write_line(const struct pdb_report *report, const struct pdb_stacks *stacks, pdb_id id, struct pdb_str path)
{
    if (!pdb_stacks_has_cost(stacks, id))
        return;
    pdb_out_str(report->context->out, path);
    if (stacks->has_base)
        write_count(report, pdb_stacks_self(stacks, id).base);
    write_count(report, pdb_stacks_self(stacks, id).value);
    pdb_out_char(report->context->out, '\n');
}

struct pdb_error *pdb_export_folded(struct pdb_context *context, const pdb_strs *sources)
{
    struct pdb_report report;
    struct pdb_stacks stacks;
    struct pdb_str *names;
    PDB_TRY(pdb_stacks_load(context, sources, &report, &stacks));
    PDB_TRY(pdb_stacks_check_size(&stacks));
    PDB_TRY(pdb_stacks_sort(context->arena, &stacks));
    PDB_TRY(make_names(context, &stacks, &names));
    if (stacks.has_negative)
        pdb_note(context, "some counts are negative, and most readers of folded text skip those lines");

    PDB_VEC(char) path = {0}; /* Each name is followed by a semicolon. */
    size_t *path_ends;        /* By depth. */
    PDB_TRY(PDB_NEW(context->arena, (size_t)stacks.max_depth + 1, &path_ends));
    write_line(&report, &stacks, 0, PDB_STR(PDB_NO_STACK));
    for (pdb_id id = pdb_stacks_next(&stacks, 0); id; id = pdb_stacks_next(&stacks, id)) {
        const struct pdb_stack *stack = &stacks.items.items[id];
        struct pdb_str name = names[stack->name];
        size_t start = path_ends[stack->depth - 1];
        path_ends[stack->depth] = start + name.len + 1;
        PDB_TRY(PDB_VEC_RESIZE(context->arena, &path, path_ends[stack->depth]));
        memcpy(path.items + start, name.data, name.len);
        path.items[path.len - 1] = ';';
        write_line(&report, &stacks, id, (struct pdb_str){path.items, path.len - 1});
        PDB_TRY(pdb_samples_check_output(context, id));
    }
    return NULL;
}
