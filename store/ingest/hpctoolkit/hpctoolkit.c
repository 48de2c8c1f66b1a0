/* HPCToolkit databases: which generation a folder holds, and which of its files matter. */
#include "store/ingest/hpctoolkit/run.h"

#define XML_NAME "experiment.xml"
#define META_NAME "meta.db"
#define PROFILES_NAME "profile.db"
#define BINARY_MAGIC "HPCTOOLKIT"

enum { XML_LOOKAHEAD = 4096 };

static const char *const marker_files[] = {XML_NAME, META_NAME, NULL};

/** Traces and cct.db, which repeats profile.db, can be many times the size of the rest. */
static bool wants_member(struct pdb_str name)
{
    return pdb_str_is(name, XML_NAME) || pdb_str_is(name, META_NAME) || pdb_str_is(name, PROFILES_NAME) ||
           pdb_str_ends_with(name, PDB_STR(".metric-db")) || pdb_str_ends_with(name, PDB_STR(".mdb")) ||
           pdb_str_starts_with(name, PDB_STR("src/"));
}

static bool is_experiment_xml(struct pdb_str bytes)
{
    static const char *const marks[] = {"HPCToolkitExperiment", "<CSPROFILE", "<HPCVIEWER", "<!DOCTYPE CSPROFILE",
                                        "<!DOCTYPE HPCVIEWER"};
    struct pdb_str start = pdb_str_slice(bytes, 0, XML_LOOKAHEAD);
    pdb_str_skip(&start, PDB_STR("\xef\xbb\xbf"));
    if (!pdb_str_starts_with(pdb_str_trim(start), PDB_STR("<")))
        return false;
    for (size_t i = 0; i < PDB_COUNT_OF(marks); i++)
        if (pdb_str_contains(start, pdb_str_of(marks[i])))
            return true;
    return false;
}

static enum pdb_likeness detect(const struct pdb_input *input)
{
    if (input->is_folder) {
        bool is_marked = pdb_input_member(input, PDB_STR(XML_NAME)) || pdb_input_member(input, PDB_STR(META_NAME));
        return is_marked ? PDB_CERTAIN : PDB_UNLIKE;
    }
    struct pdb_str bytes = input->file.bytes;
    return pdb_str_starts_with(bytes, PDB_STR(BINARY_MAGIC)) || is_experiment_xml(bytes) ? PDB_CERTAIN : PDB_UNLIKE;
}

static struct pdb_error *read_folder(struct pdb_hpc_run *run, const struct pdb_input *input)
{
    const struct pdb_file *xml = pdb_input_member(input, PDB_STR(XML_NAME));
    const struct pdb_file *meta = pdb_input_member(input, PDB_STR(META_NAME));
    const struct pdb_file *profiles = pdb_input_member(input, PDB_STR(PROFILES_NAME));
    if (meta && profiles)
        return pdb_hpc_read_version_4(run, meta->bytes, profiles->bytes);
    if (xml)
        return pdb_hpc_read_version_2(run, xml->bytes);
    if (meta)
        return pdb_error_new(PDB_MALFORMED, PROFILES_NAME ", which holds the values of " META_NAME ", is missing");
    return pdb_error_new(PDB_MALFORMED, "not an HPCToolkit database: it has neither " XML_NAME " nor " META_NAME);
}

static struct pdb_error *read_database(struct pdb_reading *reading)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {.limit = reading->arena->limit};
    struct pdb_hpc_run run = {.reading = reading, .profile = reading->profile, .scratch = &scratch};
    const struct pdb_input *input = &reading->input;
    if (pdb_str_starts_with(input->file.bytes, PDB_STR(BINARY_MAGIC)))
        return pdb_error_new(PDB_UNSUPPORTED, "this is one part of an HPCToolkit database; name the folder that holds "
                                              "both " META_NAME " and " PROFILES_NAME);
    PDB_TRY(input->is_folder ? read_folder(&run, input) : pdb_hpc_read_version_2(&run, input->file.bytes));
    return pdb_hpc_finish(&run);
}

const struct pdb_format pdb_hpctoolkit_format = {
    .name = "hpctoolkit",
    .marker_files = marker_files,
    .wants_member = wants_member,
    .detect = detect,
    .read = read_database,
};
