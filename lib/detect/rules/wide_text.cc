#include "detect/rules/wide_text.hh"

#include <algorithm>
#include <utility>

#include "base/ascii.hh"

namespace weir::detect::rules {
namespace {

using namespace std::string_view_literals;

constexpr size_t wide_opening_size = 4;

struct Form {
    std::string_view charset;
    std::string_view mark;
    uint8_t width;
    bool big_endian;
};
// UTF-32 comes first, since its little-endian mark begins with UTF-16's.
constexpr Form forms[] = {{"32be", "\0\0\xFE\xFF"sv, 4, true},
                          {"32le", "\xFF\xFE\0\0"sv, 4, false},
                          {"16be", "\xFE\xFF", 2, true},
                          {"16le", "\xFF\xFE", 2, false}};

/// What follows `word`, in any letter case; empty if it is not there.
std::string_view after(std::string_view text, std::string_view word) {
    const size_t at = ascii::find(text, word);
    return at == std::string_view::npos ? std::string_view() : text.substr(at + word.size());
}

bool may_be_text(std::string_view content_type) {
    constexpr std::string_view words[] = {"text", "script", "json", "xml"};
    return std::any_of(std::begin(words), std::end(words),
                       [&](std::string_view word) { return ascii::contains(content_type, word); });
}

bool may_be_wide(std::string_view opening) {
    return opening.size() < 2 || opening[0] == '\0' || opening[1] == '\0' ||
           static_cast<uint8_t>(opening[0]) >= 0xFE;
}

} // namespace

void WideText::start(std::string_view content_type, bool may_guess) {
    _opening.clear();
    _position = 0;
    set_form(1, false);
    const std::string_view charset = after(content_type, "utf-");
    for (const Form &form : forms)
        if (ascii::starts_with(charset, form.charset))
            set_form(form.width, form.big_endian);
    const bool says_wide = ascii::starts_with(charset, "16") || ascii::starts_with(charset, "32");
    // Browsers let a byte order mark overrule the type and its charset.
    _needs_mark = !says_wide && (!charset.empty() || !ascii::contains(content_type, "text"));
    _guessing = says_wide || (may_guess && may_be_text(content_type));
}

std::string_view WideText::narrow(std::string_view piece, std::string &storage) {
    if (_guessing && _opening.empty() && !may_be_wide(piece))
        _guessing = false;
    if (!_guessing && _width == 1)
        return piece;

    storage.clear();
    if (_guessing) {
        _opening += ascii::take(piece, wide_opening_size - _opening.size());
        if (_opening.size() < wide_opening_size && may_be_wide(_opening))
            return {};
        guess();
        storage = _opening;
    }
    storage += piece;
    return drop_zeros(storage);
}

std::string_view WideText::flush() {
    return std::exchange(_guessing, false) ? drop_zeros(_opening) : std::string_view();
}

std::string_view WideText::drop_zeros(std::string &text) {
    size_t size = 0;
    for (const char byte : text)
        if ((_position++ & (_width - 1)) == _low_byte || byte != '\0')
            text[size++] = byte;
    return {text.data(), size};
}

void WideText::set_form(uint8_t width, bool big_endian) {
    _width = width;
    _low_byte = big_endian ? width - 1 : 0;
}

void WideText::guess() {
    _guessing = false;
    if (!may_be_wide(_opening))
        return;
    for (const Form &form : forms) {
        if (_opening.compare(0, form.mark.size(), form.mark) == 0) {
            _opening.erase(0, form.mark.size());
            return set_form(form.width, form.big_endian);
        }
    }
    if (_needs_mark)
        return;
    const auto zero = [this](size_t at) { return _opening[at] == '\0'; };
    if (zero(0) && zero(2) && !zero(3))
        set_form(zero(1) ? 4 : 2, true);
    else if (!zero(0) && zero(1) && zero(3))
        set_form(zero(2) ? 4 : 2, false);
}

} // namespace weir::detect::rules
