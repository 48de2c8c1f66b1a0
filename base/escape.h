/* One escape routine for each kind of output, so that text from a profile stays text. Every result is valid UTF-8. */
#pragma once

#include "base/out.h"

/** The length of the valid UTF-8 character that starts the string, or 0. */
size_t pdb_utf8_decode(struct pdb_str str, uint32_t *code_point);
void pdb_utf8_encode(struct pdb_out *out, uint32_t code_point);

/** For terminals and plain text: control characters other than tab, and invalid bytes, become \xNN. */
void pdb_escape_text(struct pdb_out *out, struct pdb_str str);
/** The number of characters that pdb_escape_text writes, for lining up columns. */
size_t pdb_text_width(struct pdb_str str);
/** For the content and quoted attributes of HTML and SVG. Control characters read as in pdb_escape_text. */
void pdb_escape_html(struct pdb_out *out, struct pdb_str str);
/** For the inside of a quoted DOT string. A newline becomes \l. */
void pdb_escape_dot(struct pdb_out *out, struct pdb_str str);
/** A whole JSON string, safe inside an HTML script element too. An invalid byte becomes U+FFFD. */
void pdb_escape_json(struct pdb_out *out, struct pdb_str str);
/** A whole CSV field of text. One that a spreadsheet would run as a formula gets a leading apostrophe. */
void pdb_escape_csv(struct pdb_out *out, struct pdb_str str);
/** For a cell or a paragraph of Markdown. */
void pdb_escape_markdown(struct pdb_out *out, struct pdb_str str);
/** Percent-encoding, for URLs and header values. */
void pdb_escape_url(struct pdb_out *out, struct pdb_str str);
