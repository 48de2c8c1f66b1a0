/* The manual, written from the table of commands: as help for a terminal, as the Markdown reference, as JSON, as a man
 * page, and as completions for shells. */
#pragma once

#include "base/out.h"
#include "query/command.h"

/** In the order of the manual: by topic, then by name. */
typedef PDB_VEC(const struct pdb_command *) pdb_command_list;

void pdb_manual_write_overview(struct pdb_out *out, const pdb_command_list *commands);
void pdb_manual_write_page(struct pdb_out *out, const struct pdb_command *command);
void pdb_manual_write_markdown(struct pdb_out *out, const pdb_command_list *commands);
void pdb_manual_write_json(struct pdb_out *out, const pdb_command_list *commands);
void pdb_manual_write_man_page(struct pdb_out *out, const pdb_command_list *commands);
void pdb_manual_write_bash(struct pdb_out *out, const pdb_command_list *commands);
void pdb_manual_write_zsh(struct pdb_out *out, const pdb_command_list *commands);
void pdb_manual_write_fish(struct pdb_out *out, const pdb_command_list *commands);

/* What the forms share. */
#define PDB_MANUAL_SOURCES                                                                                           \
    "A SOURCE is a service (`shop`), a selector (`'shop{version=\"1.2.0\"}'`), a stored profile (`@12`), or a file " \
    "or folder that is read without being stored (`cpu.pb.gz`, `./run/`)."
#define PDB_MANUAL_HABITS                                                                                              \
    "An option is written `--name VALUE` or `--name=VALUE`, and a switch also takes `=false`. After `--` every word "  \
    "is an argument. Answers go to standard output; notes and errors go to standard error. The exit status is 0 when " \
    "done, 1 after a failure, 2 after wrong usage and 3 if a regression was found."
const char *pdb_manual_topic(enum pdb_topic topic);
/** "profdb peek RE SOURCE..." */
void pdb_manual_write_usage(struct pdb_out *out, const struct pdb_command *command);
/** The option's help, with its choices and its default. Lives in out's arena; a failure sticks to out. */
struct pdb_str pdb_manual_explain(struct pdb_out *out, const struct pdb_option *option);
/** The row that --format would have if it were in a table. False if --json says it all. */
bool pdb_manual_format_option(const struct pdb_command *command, struct pdb_option *out);
/** The number of the command's groups that are shown. Those without a title come last. */
size_t pdb_manual_group_count(const struct pdb_command *command);
/** Whether several of the commands take the group. */
bool pdb_manual_is_shared(const pdb_command_list *commands, const struct pdb_option_group *group);
/** Writes each such group once, after the options of every command. */
void pdb_manual_each_shared_group(struct pdb_out *out, const pdb_command_list *commands,
                                  void (*write)(struct pdb_out *out, const struct pdb_option_group *group));
