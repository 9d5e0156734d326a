// The normal forms of a URI in Suricata and in Snort 3, each with its default settings. uri.hh has
// that of Snort 2.
#pragma once

#include "proto/http/buffers.hh"
#include "proto/http/target.hh"

namespace weir::proto {

// Each result is a slice of the argument if nothing changes, and otherwise fills the empty `storage`.

/// Decodes `%XX` once. In the path, it also decodes `%uXXXX` and UTF-8, turns `\` into `/`, joins
/// slashes, and resolves `.` and `..`. A character with no look-alike in one byte becomes `?`.
std::string_view suricata_uri(const RequestTarget &target, BufferText &storage);

/// Decodes `%XX` twice, and escaped UTF-8. A character above U+00FF becomes the byte 0xFF.
std::string_view snort3_unescaped(std::string_view text, BufferText &storage);
/// Unescapes one part of a URI, and turns `\` into `/` and `+` into a space. In a path, it then joins
/// slashes, and resolves `.` and `..`.
std::string_view snort3_uri_part(std::string_view part, bool is_path, BufferText &storage);
/// The path, the query and the fragment.
std::string_view snort3_uri(const RequestTarget &target, BufferText &storage);

} // namespace weir::proto
