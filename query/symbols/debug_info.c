#include "query/symbols/debug_info.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/interner.h"
#include "query/symbols/search.h"

enum { MAX_NESTING = 512 };

/* Addresses that belong to a unit or a function. */
struct span {
    uint64_t low, high;
    size_t owner;
};
typedef PDB_VEC(struct span) spans;

struct unit {
    Dwarf_Die die;   /* Holds the line table. */
    Dwarf_Die scope; /* Holds the functions: the same, or its split half. */
    bool is_indexed;
    spans functions;
};

struct pdb_debug_info {
    struct pdb_arena *arena;
    bool is_local;
    PDB_VEC(struct unit) units;
    spans unit_spans; /* Our own index, as Go and clang write no .debug_aranges. */
    PDB_VEC(Dwarf_Die) functions;
    struct pdb_int_interner file_keys; /* libdw's pointers to names. */
    pdb_strs files;
    PDB_VEC(Dwarf_Die) calls;
    pdb_debug_frames frames;
};

/* A linker leaves the code that it discards at address 0. */
static struct pdb_error *add_spans(struct pdb_arena *arena, Dwarf_Die *die, size_t owner, spans *list)
{
    Dwarf_Addr base, low, high;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &low, &high)) > 0;)
        if (low != 0 && low < high)
            PDB_TRY(PDB_VEC_PUSH(arena, list, (struct span){low, high, owner}));
    return NULL;
}

/* Several units may claim one copy of a template. The first is sorted last, where the search finds it. */
static int compare_spans(const void *left, const void *right, PDB_UNUSED void *context)
{
    const struct span *a = left, *b = right;
    return a->low != b->low ? PDB_COMPARE(a->low, b->low) : PDB_COMPARE(b->owner, a->owner);
}

static const struct span *find_span(const spans *list, uint64_t address)
{
    size_t count = PDB_COUNT_UP_TO(list->items, list->len, low, address);
    return count && address < list->items[count - 1].high ? &list->items[count - 1] : NULL;
}

static void close_dwarf(void *dwarf)
{
    dwarf_end(dwarf);
}

static struct pdb_error *open_dwarf(struct pdb_elf *elf, Dwarf **out)
{
    *out = dwarf_begin_elf(elf->handle, DWARF_C_READ, NULL);
    return *out ? pdb_arena_defer(elf->arena, close_dwarf, *out) : NULL;
}

struct pdb_error *pdb_debug_info_open(struct pdb_elf *elf, struct pdb_elf *shared, struct pdb_debug_info **out)
{
    *out = NULL;
    Dwarf *dwarf, *shared_dwarf = NULL;
    if (shared) {
        pdb_elf_hide_shared_link(shared);
        PDB_TRY(open_dwarf(shared, &shared_dwarf));
    }
    if (!elf->is_local)
        pdb_elf_hide_shared_link(elf);
    PDB_TRY(open_dwarf(elf, &dwarf));
    if (!dwarf)
        return NULL;
    if (shared_dwarf)
        dwarf_setalt(dwarf, shared_dwarf);

    struct pdb_debug_info *info;
    PDB_TRY(PDB_NEW(elf->arena, 1, &info));
    *info = (struct pdb_debug_info){.arena = elf->arena, .is_local = elf->is_local};
    Dwarf_Die die;
    for (Dwarf_CU *unit = NULL; dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;) {
        if (!die.addr)
            continue;
        PDB_TRY(add_spans(info->arena, &die, info->units.len, &info->unit_spans));
        PDB_TRY(PDB_VEC_PUSH(info->arena, &info->units, (struct unit){.die = die, .scope = die}));
    }
    PDB_SORT(info->unit_spans.items, info->unit_spans.len, compare_spans, NULL);
    *out = info;
    return NULL;
}

static bool may_hold_functions(int tag)
{
    return tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_class_type ||
           tag == DW_TAG_structure_type || tag == DW_TAG_union_type || tag == DW_TAG_enumeration_type ||
           tag == DW_TAG_lexical_block;
}

static struct pdb_error *index_functions(struct pdb_debug_info *info, struct unit *unit, Dwarf_Die *parent,
                                         unsigned depth)
{
    Dwarf_Die die;
    for (int end = dwarf_child(parent, &die); !end && depth < MAX_NESTING; end = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        size_t known = unit->functions.len;
        if (tag == DW_TAG_subprogram)
            PDB_TRY(add_spans(info->arena, &die, info->functions.len, &unit->functions));
        if (unit->functions.len > known)
            PDB_TRY(PDB_VEC_PUSH(info->arena, &info->functions, die));
        if (may_hold_functions(tag))
            PDB_TRY(index_functions(info, unit, &die, depth + 1));
    }
    return NULL;
}

static struct pdb_error *index_unit(struct pdb_debug_info *info, struct unit *unit)
{
    /* Asking for the split half opens the .dwo file at the path that the binary states. */
    Dwarf_Die split;
    uint8_t type;
    if (info->is_local && dwarf_cu_info(unit->die.cu, NULL, &type, NULL, &split, NULL, NULL, NULL) == 0 &&
        type == DW_UT_skeleton && split.addr)
        unit->scope = split;
    PDB_TRY(index_functions(info, unit, &unit->scope, 0));
    PDB_SORT(unit->functions.items, unit->functions.len, compare_spans, NULL);
    unit->is_indexed = true;
    return NULL;
}

/* A block without addresses of its own may still hold calls that have some. */
static bool find_inlined_call(Dwarf_Die *parent, uint64_t address, unsigned depth, Dwarf_Die *out)
{
    Dwarf_Die die;
    for (int end = dwarf_child(parent, &die); !end && depth < MAX_NESTING; end = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_inlined_subroutine && dwarf_haspc(&die, address) > 0) {
            *out = die;
            return true;
        }
        bool is_block = tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
        if (is_block && find_inlined_call(&die, address, depth + 1, out))
            return true;
    }
    return false;
}

/* Lists the function at an address and the calls inlined into it, outermost first. */
static struct pdb_error *find_calls(struct pdb_debug_info *info, const struct unit *unit, uint64_t address)
{
    info->calls.len = 0;
    const struct span *span = find_span(&unit->functions, address);
    if (!span)
        return NULL;
    Dwarf_Die call = info->functions.items[span->owner];
    do
        PDB_TRY(PDB_VEC_PUSH(info->arena, &info->calls, call));
    while (info->calls.len < MAX_NESTING && find_inlined_call(&call, address, 0, &call));
    return NULL;
}

static struct pdb_str text_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return pdb_str_of(dwarf_formstring(dwarf_attr_integrate(die, name, &attribute)));
}

static int64_t number_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    bool is_known = dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &value) == 0 && value <= INT32_MAX;
    return is_known ? (int64_t)value : 0;
}

/* Puts the unit's working directory before a relative name. */
static struct pdb_error *full_path(struct pdb_debug_info *info, struct unit *unit, const char *name,
                                   struct pdb_str *out)
{
    *out = pdb_str_of(name);
    if (!name || name[0] == '/')
        return NULL;
    pdb_id id;
    PDB_TRY(pdb_intern_int(info->arena, &info->file_keys, (uintptr_t)name, &id));
    if (id == info->files.len) {
        struct pdb_str folder = text_attribute(&unit->die, DW_AT_comp_dir);
        if (pdb_str_starts_with(folder, PDB_STR("/")))
            PDB_TRY(pdb_str_format(info->arena, out, "%.*s/%s", PDB_STR_ARG(folder), name));
        PDB_TRY(PDB_VEC_PUSH(info->arena, &info->files, *out));
    }
    *out = info->files.items[id];
    return NULL;
}

static const char *call_file(struct unit *unit, Dwarf_Die *call)
{
    Dwarf_Files *files;
    if (!dwarf_hasattr(call, DW_AT_call_file) || dwarf_getsrcfiles(&unit->die, &files, NULL) != 0)
        return NULL;
    return dwarf_filesrc(files, (size_t)number_attribute(call, DW_AT_call_file), NULL, NULL);
}

static void name_frame(Dwarf_Die *function, struct pdb_debug_frame *frame)
{
    frame->name = text_attribute(function, DW_AT_linkage_name);
    if (!frame->name.len)
        frame->name = text_attribute(function, DW_AT_MIPS_linkage_name);
    frame->is_linkage_name = frame->name.len > 0;
    if (!frame->name.len)
        frame->name = text_attribute(function, DW_AT_name);
    frame->start_line = number_attribute(function, DW_AT_decl_line);
}

static struct pdb_error *describe_calls(struct pdb_debug_info *info, struct unit *unit, uint64_t address)
{
    Dwarf_Line *row = dwarf_getsrc_die(&unit->die, address);
    int line = 0;
    dwarf_lineno(row, &line);
    struct pdb_debug_frame frame = {.line = line};
    PDB_TRY(full_path(info, unit, dwarf_linesrc(row, NULL, NULL), &frame.file));
    if (info->calls.len == 0)
        return row ? PDB_VEC_PUSH(info->arena, &info->frames, frame) : NULL;

    for (size_t i = info->calls.len; i-- > 0;) {
        Dwarf_Die *call = &info->calls.items[i];
        name_frame(call, &frame);
        PDB_TRY(PDB_VEC_PUSH(info->arena, &info->frames, frame));
        frame.line = number_attribute(call, DW_AT_call_line);
        PDB_TRY(full_path(info, unit, call_file(unit, call), &frame.file));
    }
    return NULL;
}

struct pdb_error *pdb_debug_info_frames(struct pdb_debug_info *info, uint64_t address, pdb_debug_frames *out)
{
    info->frames.len = 0;
    const struct span *span = find_span(&info->unit_spans, address);
    if (span) {
        struct unit *unit = &info->units.items[span->owner];
        if (!unit->is_indexed)
            PDB_TRY(index_unit(info, unit));
        PDB_TRY(find_calls(info, unit, address));
        PDB_TRY(describe_calls(info, unit, address));
    }
    *out = info->frames;
    return NULL;
}
