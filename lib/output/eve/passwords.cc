#include "output/eve/passwords.hh"

#include <algorithm>

#include "base/ascii.hh"

namespace weir::output {
namespace {

constexpr size_t nowhere = std::string_view::npos;

/// Copies a text without some of its parts. It allocates nothing until a part is hidden.
class Redaction {
  public:
    explicit Redaction(std::string_view text) : _text(text) {}

    /// Parts must be given from left to right.
    void hide(size_t begin, size_t end) {
        if (begin >= end)
            return;
        if (!_copy)
            _copy.emplace();
        _copy->append(_text.substr(_copied, begin - _copied)).append("***");
        _copied = end;
    }
    std::optional<std::string> finish() {
        if (_copy)
            _copy->append(_text.substr(_copied));
        return std::move(_copy);
    }

  private:
    std::string_view _text;
    std::optional<std::string> _copy;
    size_t _copied = 0;
};

std::optional<std::string> hide_in_authorities(std::string_view text) {
    if (text.find('@') == nowhere)
        return std::nullopt;
    Redaction redaction(text);
    for (size_t slashes = 0; (slashes = text.find("//", slashes)) != nowhere;) {
        const size_t start = slashes + 2;
        const size_t end = std::min(text.find_first_of("/?# ", start), text.size());
        const std::string_view authority = text.substr(start, end - start);
        const size_t colon = authority.find(':');
        const size_t at_sign = authority.rfind('@');
        if ((slashes == 0 || text[slashes - 1] == ':') && colon != nowhere && at_sign != nowhere)
            redaction.hide(start + colon + 1, start + at_sign);
        slashes = end;
    }
    return redaction.finish();
}

bool names_password(std::string_view name) {
    static constexpr std::string_view endings[] = {"password", "passwd", "passphrase", "pwd"};
    const auto ends_in = [&](std::string_view ending) {
        return name.size() >= ending.size() &&
               std::equal(
                   ending.rbegin(), ending.rend(), name.rbegin(),
                   [](char wanted, char letter) { return ascii::to_lower(letter) == wanted; });
    };
    return std::any_of(std::begin(endings), std::end(endings), ends_in) ||
           (name.size() == 4 && ends_in("pass"));
}

std::optional<std::string> hide_in_query(std::string_view text) {
    Redaction redaction(text);
    for (size_t separator = text.find('?'); separator < text.size();) {
        const size_t start = separator + 1;
        separator = std::min(text.find('&', start), text.size());
        const std::string_view parameter = text.substr(start, separator - start);
        if (const size_t equals = parameter.find('=');
            equals != nowhere && names_password(parameter.substr(0, equals)))
            redaction.hide(start + equals + 1, separator);
    }
    return redaction.finish();
}

} // namespace

std::optional<std::string> hide_passwords(std::string_view text) {
    std::optional<std::string> first = hide_in_authorities(text);
    std::optional<std::string> second = hide_in_query(first ? *first : text);
    return second ? std::move(second) : std::move(first);
}

} // namespace weir::output
