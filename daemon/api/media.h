/* What the outside world calls each output format: its media type, and the endings of its files. */
#pragma once

#include "query/request.h"

struct pdb_media {
    const char *format;
    const char *type;
    const char *endings[4];
    bool is_binary;
};

/** A format without an entry of its own is plain text. */
const struct pdb_media *pdb_media_find(const char *format);
/** The command's format that fits the ending of a file's name, or NULL. */
const char *pdb_media_format_of_file(const struct pdb_command *command, struct pdb_str path);
/** The binary format that the ending of a file's name stands for, or NULL. */
const char *pdb_media_binary_format_of_file(struct pdb_str path);
