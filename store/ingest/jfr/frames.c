#include "store/ingest/jfr/frames.h"

#include <endian.h>

typedef struct pdb_error *resolver(struct pdb_jfr_frames *frames, const struct pdb_jfr_object *object, pdb_id *out);

static struct pdb_error *resolve(struct pdb_jfr_frames *frames, struct pdb_jfr_place place, enum pdb_jfr_role role,
                                 resolver *make, pdb_id *out)
{
    if (place.type && place.type->resolved_as != role) {
        if (place.type->resolved_as)
            return pdb_error_new(PDB_MALFORMED, "the type %.*s stands for more than one of method, stack and thread",
                                 PDB_STR_ARG(place.type->name));
        place.type->resolved_as = role;
    }
    if (place.constant && place.constant->resolved_plus_one) {
        *out = place.constant->resolved_plus_one - 1;
        return NULL;
    }
    struct pdb_jfr_object object;
    PDB_TRY(pdb_jfr_open(place, &object));
    PDB_TRY(make(frames, &object, out));
    if (place.constant)
        place.constant->resolved_plus_one = *out + 1;
    return NULL;
}

/* A recording has no file names, but "a/b/C$D" is usually in "a/b/C.java". async-profiler gives native code a library
 * for a class and a descriptor that returns the class with no name. */
static void write_file(struct pdb_out *out, struct pdb_str class, struct pdb_str descriptor)
{
    if (class.len == 0 || class.data[0] == '[' || descriptor.len == 0 || pdb_str_ends_with(descriptor, PDB_STR(")L;")))
        return;
    pdb_out_str(out, pdb_str_slice(class, 0, pdb_str_find(class, PDB_STR("$"))));
    pdb_out_text(out, ".java");
}

static struct pdb_error *make_function(struct pdb_jfr_frames *frames, const struct pdb_jfr_object *method, pdb_id *out)
{
    struct pdb_str class, name, descriptor, text;
    PDB_TRY(pdb_jfr_text(method->values[PDB_JFR_TYPE], &class));
    PDB_TRY(pdb_jfr_text(method->values[PDB_JFR_NAME], &name));
    PDB_TRY(pdb_jfr_text(method->values[PDB_JFR_DESCRIPTOR], &descriptor));

    /* One buffer holds the name, the descriptor that makes it the system name, and the file. */
    for (struct pdb_str rest = class, part; pdb_str_split(&rest, '/', &part);) {
        pdb_out_str(&frames->name, part);
        pdb_out_char(&frames->name, '.');
    }
    pdb_out_str(&frames->name, class.len || name.len ? name : PDB_STR("[unknown]"));
    size_t name_end = frames->name.buffer.len, system_name_end = name_end + descriptor.len;
    pdb_out_str(&frames->name, descriptor);
    write_file(&frames->name, class, descriptor);
    PDB_TRY(pdb_out_borrow(&frames->name, &text));
    PDB_TRY(pdb_allowance_spend(&frames->stacks->reading->allowance, text.len));

    const struct pdb_function function = {
        .name = pdb_str_slice(text, 0, name_end),
        .system_name = pdb_str_slice(text, 0, descriptor.len ? system_name_end : 0),
        .file = pdb_str_slice(text, system_name_end, text.len),
    };
    return pdb_catalog_function(&frames->stacks->reading->profile->catalog, &function, out);
}

static struct pdb_error *find_location(struct pdb_jfr_frames *frames, const struct pdb_jfr_object *frame, pdb_id *out)
{
    struct pdb_catalog *catalog = &frames->stacks->reading->profile->catalog;
    int64_t number = pdb_jfr_int(frame->values[PDB_JFR_LINE_NUMBER]);
    struct pdb_line line = {.line = number > 0 && number <= INT32_MAX ? number : 0};
    PDB_TRY(
        resolve(frames, pdb_jfr_find(frame->values[PDB_JFR_METHOD]), PDB_JFR_METHOD, make_function, &line.function));
    PDB_TRY(pdb_intern_int(catalog->arena, &frames->lines, pdb_id_pair(line.function, (pdb_id)line.line), out));
    ++*out;
    if (*out < catalog->locations.len)
        return NULL;
    struct pdb_location location = {.line_count = 1};
    PDB_TRY(PDB_COPY(catalog->arena, &line, 1, &location.lines));
    return PDB_VEC_PUSH(catalog->arena, &catalog->locations, location);
}

static uint64_t last_bytes(const char *end, size_t count)
{
    uint64_t word;
    memcpy(&word, end - sizeof word, sizeof word);
    return le64toh(word) >> (64 - 8 * count);
}

/* Gives the step for the frame that ends here, without its child; its chunk is 0 if it cannot be remembered. */
static struct pdb_jfr_step step_of(const struct pdb_jfr_type *type, size_t end, size_t size)
{
    struct pdb_jfr_step step = {0};
    if (!type->varints || size > sizeof step.bytes)
        return step;
    /* The chunk's header precedes every frame, so there are always eight bytes to load. */
    const char *bytes_end = type->chunk->bytes.data + end;
    step.chunk = type->chunk->number;
    step.bytes[0] = last_bytes(bytes_end, PDB_MIN(size, 8));
    step.bytes[1] = size > 8 ? last_bytes(bytes_end - 8, size - 8) : 0;
    return step;
}

/* Moves *scope down by the frame that starts here. */
static struct pdb_error *descend(struct pdb_jfr_frames *frames, const struct pdb_jfr_type *type, size_t start,
                                 pdb_id *scope)
{
    struct pdb_jfr_object frame;
    frame.values[PDB_JFR_METHOD] = frame.values[PDB_JFR_LINE_NUMBER] = (struct pdb_jfr_value){0};
    pdb_id location;
    PDB_TRY(pdb_jfr_read(&(struct pdb_cursor){type->chunk->bytes, start}, type, &frame));
    PDB_TRY(find_location(frames, &frame, &location));
    return pdb_stack_builder_enter(frames->stacks, location, scope);
}

/* Frame i lies between bounds[i] and bounds[i + 1], and the last is the root. */
static struct pdb_error *follow(struct pdb_jfr_frames *frames, const struct pdb_jfr_type *type, const uint32_t *bounds,
                                size_t count, pdb_id *out)
{
    struct pdb_catalog *catalog = &frames->stacks->reading->profile->catalog;
    if (catalog->scopes.len + count > frames->steps.len)
        PDB_TRY(PDB_VEC_RESIZE(catalog->arena, &frames->steps, catalog->scopes.len + count + 1024));
    struct pdb_jfr_step *steps = frames->steps.items;
    pdb_id scope = 0;
    for (size_t i = count; i > 0; i--) {
        struct pdb_jfr_step step = step_of(type, bounds[i], bounds[i] - bounds[i - 1]), *last = &steps[scope];
        if (!step.chunk || step.chunk != last->chunk || step.bytes[0] != last->bytes[0] ||
            step.bytes[1] != last->bytes[1]) {
            *last = step;
            last->child = scope;
            PDB_TRY(descend(frames, type, bounds[i - 1], &last->child));
        }
        scope = last->child;
    }
    *out = scope;
    return NULL;
}

static struct pdb_error *make_scope(struct pdb_jfr_frames *frames, const struct pdb_jfr_object *trace, pdb_id *out)
{
    const struct pdb_jfr_field *field = trace->values[PDB_JFR_FRAMES].field;
    *out = 0;
    if (!field)
        return NULL;
    if (!field->is_array || field->is_pooled)
        return pdb_error_new(PDB_MALFORMED, "the frames of a stack trace are not an array");
    const struct pdb_jfr_type *type = field->type;
    struct pdb_cursor cursor = {type->chunk->bytes, trace->values[PDB_JFR_FRAMES].raw};
    uint64_t count;
    PDB_TRY(pdb_jfr_count(&cursor, &count));
    PDB_TRY(PDB_VEC_RESERVE(frames->stacks->reading->arena, &frames->bounds, count + 1));
    frames->bounds.items[0] = (uint32_t)cursor.offset;
    PDB_TRY(pdb_jfr_find_ends(&cursor, type, count, frames->bounds.items + 1));
    return follow(frames, type, frames->bounds.items, count, out);
}

static struct pdb_error *make_label_set(struct pdb_jfr_frames *frames, const struct pdb_jfr_object *thread, pdb_id *out)
{
    struct pdb_str name;
    PDB_TRY(pdb_jfr_text(thread->values[PDB_JFR_JAVA_NAME], &name));
    if (name.len == 0)
        PDB_TRY(pdb_jfr_text(thread->values[PDB_JFR_OS_NAME], &name));
    PDB_TRY(pdb_allowance_spend(&frames->stacks->reading->allowance, name.len));
    return pdb_stack_builder_thread(frames->stacks, name, out);
}

struct pdb_error *pdb_jfr_sample_of(struct pdb_jfr_frames *frames, const struct pdb_jfr_object *event,
                                    struct pdb_sample *out)
{
    frames->name.arena = frames->stacks->reading->arena;
    struct pdb_jfr_place stack = pdb_jfr_find(event->values[PDB_JFR_STACK_TRACE]);
    frames->lost_stacks += !stack.type && event->values[PDB_JFR_STACK_TRACE].raw;
    PDB_TRY(resolve(frames, stack, PDB_JFR_STACK_TRACE, make_scope, &out->scope));
    return resolve(frames, pdb_jfr_find(event->values[PDB_JFR_THREAD]), PDB_JFR_THREAD, make_label_set,
                   &out->label_set);
}
