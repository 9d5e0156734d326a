#ifndef WEIR_GRAPHFILES_HH
#define WEIR_GRAPHFILES_HH
// Which files the elements of a graph use. Call these from `initialize`.
#include <click/element.hh>
#include <string>
#include "output/sink/destination.hh"
CLICK_DECLS

namespace weir::host {

/// Whether the graph that holds `any` was loaded from this file, reads it, or would read it if it
/// existed.
bool graph_reads(const Element &any, const std::string &path);

/// Throws if standard output or error is a file that the graph reads.
void check_standard_streams(const Element &any);

/// Finds one of Click's own elements, such as a ToDump, that writes to `destination`. It ignores
/// `other_than`, and returns null if there is none.
const Element *stock_writer_of(const Element &other_than, const output::Destination &destination);

/// Finds the ExtractFiles whose directory is or holds `path`. Null if there is none.
const Element *file_store_around(const Element &any, const std::string &path);

/// Finds a StreamDump, a FlowDump, or one of Click's own elements, that writes within `folder`. Null if there
/// is none.
const Element *dump_within(const Element &any, const std::string &folder);

} // namespace weir::host

CLICK_ENDDECLS
#endif
