/* Text inputs: their encodings, their lines, and the words of a line. */
#pragma once

#include "base/str.h"

bool pdb_text_has_mark(struct pdb_str bytes);
/** Removes a byte order mark, and converts UTF-16 that has one to UTF-8. Other bytes pass as they are. */
struct pdb_error *pdb_text_decode(struct pdb_arena *arena, struct pdb_str bytes, struct pdb_str *out);
/** Tells whether the start holds control characters that text does not. */
bool pdb_text_is_binary(struct pdb_str bytes);
/** As much of a text as detection looks at; nothing if it is binary. */
struct pdb_str pdb_text_start(struct pdb_str bytes);

struct pdb_lines {
    struct pdb_str rest;
    size_t number; /* Of the line last given, from 1. */
    char terminator;
};

/** Lines end in LF or CRLF; or in CR, if the text has no LF. The last one need not end. */
struct pdb_lines pdb_lines_of(struct pdb_str text);
/** Gives the next line without white space at its end. */
bool pdb_lines_next(struct pdb_lines *lines, struct pdb_str *line);

static inline bool pdb_is_blank(char byte)
{
    return byte == ' ' || byte == '\t';
}

static inline bool pdb_is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

/** Tells whether the text is one or more decimal digits. */
bool pdb_text_is_digits(struct pdb_str text);
/** Moves the first word from *rest to *word. Blanks separate words. False if there is none. */
bool pdb_text_word(struct pdb_str *rest, struct pdb_str *word);
/** Moves the last word likewise, and drops the blanks before it. */
bool pdb_text_last_word(struct pdb_str *rest, struct pdb_str *word);
/** Removes and gives the hexadecimal digits that start *rest. */
struct pdb_str pdb_text_take_hex(struct pdb_str *rest);
/** Splits "head (inside)" at its last " (", leaving the head in *text. False if it has another shape. */
bool pdb_text_cut_brackets(struct pdb_str *text, struct pdb_str *inside);
