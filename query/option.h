/* Options are rows of tables, from which parsing, --help, the HTTP parameters and the reference all follow. */
#pragma once

#include "base/regex.h"
#include "base/time.h"

struct pdb_option;

struct pdb_option_value {
    struct pdb_arena *arena;
    const struct pdb_option *option;
    struct pdb_str text; /* Lives in the arena, followed by a NUL. */
    int64_t now;
};

/** Stores a value in its field. Errors need not name the option. */
typedef struct pdb_error *pdb_option_parser(const struct pdb_option_value *value, void *field);

enum pdb_option_flag {
    PDB_OPTION_REPEATS = 1,   /* For the help: the parser appends. Otherwise the last value wins. */
    PDB_OPTION_LOCAL = 2,     /* Names files of this machine: never sent to a daemon, and refused by it. */
    PDB_OPTION_IS_SOURCE = 4, /* Its value is a SOURCE, and so may be a path that the CLI has to upload. */
    PDB_OPTION_HIDDEN = 8,    /* Left out of the manual, and so no promise: mostly what the CLI tells a daemon. */
};

struct pdb_option {
    const char *name;       /* With dashes inside: "show-from". Underscores are accepted in their place. */
    const char *value_name; /* "RE"; NULL for a switch, which also takes =true and =false. */
    const char *help;
    const char *fallback; /* Parsed when the option is not given; NULL leaves the field zero. */
    pdb_option_parser *parse;
    size_t field;               /* The offset in the group's struct. */
    const char *const *choices; /* For pdb_parse_choice. Ends with NULL. */
    unsigned flags;
    const char *sent_as; /* For a local option: another that carries what a daemon may know of it. */
};

/** Options that fill one struct and that commands take together. */
struct pdb_option_group {
    const char *title; /* NULL if all its options are hidden. Such a group comes last. */
    const struct pdb_option *options;
    size_t count;
    size_t struct_size;
};
#define PDB_OPTION_GROUP(heading, table, type)                                                            \
    {                                                                                                     \
        .title = (heading), .options = (table), .count = PDB_COUNT_OF(table), .struct_size = sizeof(type) \
    }

/** A time that may be absent. */
struct pdb_time_option {
    bool is_set;
    int64_t time;
};

/* Parsers, with the types of their fields. */
pdb_option_parser pdb_parse_switch;   /* bool */
pdb_option_parser pdb_parse_text;     /* struct pdb_str */
pdb_option_parser pdb_parse_texts;    /* pdb_strs: one item each time that it is given */
pdb_option_parser pdb_parse_list;     /* pdb_strs: the same, and also split at commas */
pdb_option_parser pdb_parse_int;      /* int64_t */
pdb_option_parser pdb_parse_count;    /* int64_t, not negative */
pdb_option_parser pdb_parse_positive; /* int64_t, from 1 */
pdb_option_parser pdb_parse_number;   /* double */
pdb_option_parser pdb_parse_choice;   /* an enum whose values are the indexes of `choices` */
pdb_option_parser pdb_parse_regex;    /* struct pdb_regex *, unanchored; NULL for an empty text */
pdb_option_parser pdb_parse_time;     /* struct pdb_time_option */
pdb_option_parser pdb_parse_duration; /* int64_t nanoseconds */
pdb_option_parser pdb_parse_size;     /* int64_t bytes */
pdb_option_parser pdb_parse_label;    /* pdb_label_list: K=V; a key that repeats takes its last value */

/** The index of a text among choices that end with NULL, or an error that lists them. */
struct pdb_error *pdb_choose(struct pdb_arena *arena, const char *const *choices, struct pdb_str text, size_t *out);
