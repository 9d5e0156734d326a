// Text that is not ASCII in the headers of mail.
#pragma once

#include <string>
#include <string_view>

namespace weir::proto {

/// Converts ISO 8859-1 to UTF-8. Text in any other character set keeps its bytes.
std::string utf8_of_charset(std::string_view charset, std::string_view text);
/// Decodes each word such as `=?utf-8?Q?caf=C3=A9?=` (RFC 2047), and leaves the rest as it is.
std::string decode_words(std::string_view text);

} // namespace weir::proto
