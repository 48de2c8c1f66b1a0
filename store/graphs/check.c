#include "store/graphs/check.h"

#include <inttypes.h>

#include "schema/graph.h"
#include "store/db.h"
#include "store/graphs/dumps.h"
#include "store/graphs/volume.h"

static struct pdb_error *verify_graph(const struct pdb_volume *volume, const struct pdb_record *record)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    struct pdb_ir_graph graph;
    pdb_id term = pdb_term_at(&volume->terms, record->term)->parts[PDB_PHASE_GRAPH];
    PDB_TRY(pdb_ir_graph_open(&scratch, &volume->terms, term, &graph));
    if ((int64_t)graph.node_count != record->nodes || (int64_t)graph.edges.len != record->edges ||
        (int64_t)graph.block_count != record->blocks)
        return pdb_error_new(PDB_CORRUPT, "its counts differ from its content");
    return NULL;
}

static struct pdb_error *verify_dump(struct pdb_store *store, int64_t dump, struct pdb_volume *volume)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    pdb_records groups = {0}, graphs = {0};
    PDB_TRY(pdb_dump_records(store, &scratch, dump, &groups, &graphs));
    for (size_t i = 0; i < graphs.len; i++) {
        const struct pdb_record *graph = &graphs.items[i];
        PDB_TRY(pdb_volume_load(store, (struct pdb_term_address){dump, graph->volume, graph->term, PDB_TERM_PHASE},
                                volume));
        PDB_TRY(pdb_error_wrap(verify_graph(volume, graph), "dump %" PRId64 ": graph %" PRId64, dump, graph->id));
    }
    for (size_t i = 0; i < groups.len; i++) {
        const struct pdb_record *group = &groups.items[i];
        PDB_TRY(pdb_volume_load(store, (struct pdb_term_address){dump, group->volume, group->term, PDB_TERM_GROUP},
                                volume));
    }
    return NULL;
}

struct pdb_error *pdb_dumps_verify(struct pdb_store *store, struct pdb_arena *arena, pdb_strs *problems)
{
    PDB_SCOPED(pdb_volume_release) struct pdb_volume volume = {0};
    pdb_stored_dumps dumps = {0};
    PDB_TRY(pdb_dumps_list(store, arena, PDB_ALL_TIME, &dumps));
    for (size_t i = 0; i < dumps.len; i++) {
        struct pdb_error *err = verify_dump(store, dumps.items[i].id, &volume);
        if (pdb_error_code(err) != PDB_CORRUPT && pdb_error_code(err) != PDB_MALFORMED) {
            PDB_TRY(err);
            continue;
        }
        PDB_SCOPED(pdb_error_release) struct pdb_error *damage = err;
        struct pdb_str line;
        PDB_TRY(pdb_str_copy(arena, pdb_str_of(pdb_error_message(damage)), &line));
        PDB_TRY(PDB_VEC_PUSH(arena, problems, line));
    }
    return NULL;
}

struct pdb_error *pdb_dumps_count(struct pdb_store *store, int64_t *dumps, int64_t *graphs)
{
    PDB_TRY(pdb_db_int(pdb_store_db(store), PDB_SQL_COUNT_DUMPS, PDB_NO_PARAMS, dumps));
    return pdb_db_int(pdb_store_db(store), PDB_SQL_COUNT_GRAPHS, PDB_NO_PARAMS, graphs);
}
