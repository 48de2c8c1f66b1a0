#include "query/listing/objdump.h"

#include <elf.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/process.h"
#include "query/listing/listings.h"

enum { MAX_OUTPUT = 256 << 20 };

static const struct pdb_option options[] = {
    {.name = "intel-syntax",
     .parse = pdb_parse_switch,
     .field = offsetof(struct pdb_assembly_options, intel_syntax),
     .help = "Write x86 instructions in Intel's syntax, not AT&T's"},
};

const struct pdb_option_group pdb_assembly_group = PDB_OPTION_GROUP("Assembly", options, struct pdb_assembly_options);

/* An instruction's line reads "  11a9:\tpush   %rbp". */
static struct pdb_error *parse_output(struct pdb_arena *arena, struct pdb_str output, uint64_t to,
                                      pdb_machine_codes *out)
{
    for (struct pdb_str line, address; pdb_str_split(&output, '\n', &line);) {
        struct pdb_machine_code code = {.end = to};
        if (!pdb_str_split(&line, ':', &address) || !pdb_str_skip(&line, PDB_STR("\t")) ||
            !pdb_str_to_uint(pdb_str_trim(address), 16, &code.address))
            continue;
        struct pdb_machine_code *previous = out->len ? &out->items[out->len - 1] : NULL;
        if (code.address >= to || (previous && code.address <= previous->address))
            continue;
        if (previous)
            previous->end = code.address;
        code.text = pdb_str_trim(line);
        PDB_TRY(PDB_VEC_PUSH(arena, out, code));
    }
    return NULL;
}

/* objdump reads the very file that was checked, which may exist in memory only, and none that it links to. */
struct pdb_error *pdb_objdump(struct pdb_context *context, const struct pdb_elf *elf, uint64_t from, uint64_t to,
                              pdb_machine_codes *out)
{
    const struct pdb_assembly_options *assembly = pdb_request_options(context->request, &pdb_assembly_group);
    bool is_intel = assembly && assembly->intel_syntax && (elf->machine == EM_X86_64 || elf->machine == EM_386);
    char start[48], stop[48], file[64];
    snprintf(start, sizeof start, "--start-address=0x%" PRIx64, from);
    snprintf(stop, sizeof stop, "--stop-address=0x%" PRIx64, to);
    snprintf(file, sizeof file, "/proc/%d/fd/%d", (int)getpid(), elf->descriptor);
    const char *const argv[] = {"objdump",
                                "--disassemble",
                                "--disassemble-zeroes",
                                "--demangle",
                                "--no-show-raw-insn",
                                "--dwarf=no-follow-links",
                                start,
                                stop,
                                file,
                                is_intel ? "-Mintel" : NULL,
                                NULL};
    struct pdb_process process = {.argv = argv, .package = "binutils", .timeout = PDB_MINUTE, .max_output = MAX_OUTPUT};
    struct pdb_str output;
    *out = (pdb_machine_codes){0};
    PDB_TRY(pdb_check_cancelled(context));
    PDB_TRY(pdb_process_run(context->arena, &process, &output));
    return parse_output(context->arena, output, to, out);
}
