#include "query/ir/follow.h"

#include <inttypes.h>

#include "query/ir/changes.h"

/** A method that is about to be inlined has a group, and ids, of its own. Truffle puts even its main graphs in one. */
static bool is_of_callee(const struct pdb_ir_entry *entry)
{
    const struct pdb_record *compilation = pdb_ir_entry_compilation(entry);
    return pdb_ir_entry_unit(entry) != compilation && !pdb_str_starts_with(compilation->name, PDB_STR("Truffle"));
}

/** Gives the node as a term of the follower's own table, or 0. */
static struct pdb_error *find_state(struct pdb_ir_follower *follower, const struct pdb_ir_entry *entry, pdb_id *out)
{
    const struct pdb_terms *terms;
    const struct pdb_term *nodes;
    *out = 0;
    if (is_of_callee(entry))
        return NULL;
    PDB_TRY(pdb_ir_entry_nodes(entry, &terms, &nodes));
    for (size_t i = 0; i < nodes->part_count && !*out; i++)
        if (pdb_term_part(terms, nodes, i)->numbers[PDB_NODE_ID] == follower->node)
            *out = nodes->parts[i];
    return *out ? pdb_terms_import(&follower->terms, terms, out, 1) : NULL;
}

static struct pdb_error *add_line(struct pdb_ir_texts *texts, pdb_strs *lines)
{
    struct pdb_str line;
    PDB_TRY(pdb_str_copy(texts->buffer.arena, pdb_ir_take(texts), &line));
    return PDB_VEC_PUSH(texts->buffer.arena, lines, line);
}

static void write_slots(struct pdb_out *out, const struct pdb_ports *ports)
{
    pdb_out_text(out, ports->is_list ? "[" : "");
    for (size_t i = 0; i < ports->slot_count; i++) {
        pdb_out_text(out, i ? ", " : "");
        if (!pdb_slot_is_used(ports->slots[i]))
            pdb_out_text(out, "(none)");
        else
            pdb_out_printf(out, "%" PRId64, ports->slots[i]);
    }
    pdb_out_text(out, ports->is_list ? "]" : "");
}

static struct pdb_error *describe_changes(struct pdb_ir_texts *texts, const struct pdb_term *before,
                                          const struct pdb_term *after, pdb_strs *lines)
{
    pdb_ir_changes changes = {0};
    PDB_TRY(pdb_ir_changes_find(texts, (struct pdb_ir_rules){0}, before, after, &changes));
    for (size_t i = 0; i < changes.len; i++) {
        pdb_ir_change_write(texts, &changes.items[i]);
        PDB_TRY(add_line(texts, lines));
    }
    struct pdb_ports old = {.terms = texts->terms, .node = before}, new = {.terms = texts->terms, .node = after};
    while (pdb_ports_next(&old) && pdb_ports_next(&new) && old.port == new.port) {
        if (old.slot_count == new.slot_count && memcmp(old.slots, new.slots, old.slot_count * sizeof *old.slots) == 0)
            continue;
        pdb_out_str(&texts->buffer, new.name);
        pdb_out_text(&texts->buffer, new.is_input ? " (input): " : " (successor): ");
        write_slots(&texts->buffer, &old);
        pdb_out_text(&texts->buffer, " -> ");
        write_slots(&texts->buffer, &new);
        PDB_TRY(add_line(texts, lines));
    }
    return NULL;
}

static struct pdb_error *describe(struct pdb_ir_texts *texts, pdb_id before, pdb_id after, struct pdb_ir_event *event)
{
    const struct pdb_term *node = pdb_term_at(texts->terms, after ? after : before);
    if (before && after) {
        PDB_TRY(describe_changes(texts, pdb_term_at(texts->terms, before), node, &event->changes));
        event->what = event->changes.len ? "changes" : NULL;
    } else {
        event->what = after ? "appears" : "goes";
    }
    PDB_TRY(pdb_str_copy(texts->buffer.arena, pdb_ir_label(texts, node), &event->label));
    return pdb_str_copy(texts->buffer.arena, pdb_node_class_name(texts->terms, node), &event->class);
}

struct pdb_error *pdb_ir_follow(struct pdb_ir_follower *follower, const struct pdb_ir_entry *entry,
                                struct pdb_arena *arena, struct pdb_ir_event *out)
{
    *out = (struct pdb_ir_event){0};
    if (entry->graph->index == 0) {
        pdb_ir_follower_release(follower);
        follower->states = (pdb_ids){0};
        PDB_TRY(pdb_terms_init(&follower->terms, &follower->arena));
    }
    pdb_id before = entry->graph->previous == PDB_NO_RECORD ? 0 : follower->states.items[entry->graph->previous];
    pdb_id after;
    PDB_TRY(find_state(follower, entry, &after));
    PDB_TRY(PDB_VEC_PUSH(&follower->arena, &follower->states, after));
    struct pdb_ir_texts texts = {.terms = &follower->terms, .buffer.arena = arena};
    return before == after ? NULL : pdb_ir_texts_finish(&texts, describe(&texts, before, after, out));
}

void pdb_ir_follower_release(struct pdb_ir_follower *follower)
{
    pdb_arena_release(&follower->arena);
}
