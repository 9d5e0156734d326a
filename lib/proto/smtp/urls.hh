// The URLs in the text of a mail.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace weir::proto {

struct MailUrl {
    std::string text; ///< in lower case, and without its scheme or a password
    bool is_https;
};

/// What it finds does not depend on how the text is cut.
class UrlFinder {
  public:
    static constexpr size_t longest_url = 2048; ///< the rest of one is left out

    /// Consumes `text` up to the end of a URL.
    std::optional<MailUrl> read(std::string_view &text);
    /// The text is over, which also ends a URL.
    std::optional<MailUrl> finish();
    size_t footprint() const { return _url.capacity(); }

  private:
    void read_scheme_byte(char byte);

    std::string _url;
    size_t _matched = 0; ///< bytes of `http://`
    bool _is_https = false;
};

// These take the text of a `MailUrl`.
bool is_ipv4_url(std::string_view url);
bool is_ipv6_url(std::string_view url);
bool is_executable_url(std::string_view url);

} // namespace weir::proto
