#include "protocol/wide_text.hh"

#include <utility>

#include "protocol/ascii.hh"

namespace weir {
namespace {

using namespace std::string_view_literals;

constexpr size_t opening_size = 4;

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
    for (; !text.empty(); text.remove_prefix(1))
        if (ascii::to_lower(text.front()) == word.front() && ascii::starts_with(text, word))
            return text.substr(word.size());
    return {};
}

bool may_be_wide(std::string_view opening) {
    return opening.size() < 2 || opening[0] == '\0' || opening[1] == '\0' ||
           static_cast<uint8_t>(opening[0]) >= 0xFE;
}

} // namespace

void WideText::start(std::string_view content_type) {
    _opening.clear();
    _position = 0;
    set_form(1, false);
    const std::string_view subtype = after(content_type, "text");
    const std::string_view charset = after(subtype, "utf-");
    _guessing =
        !subtype.empty() && !ascii::starts_with(charset, "8") && !ascii::starts_with(charset, "7");
    for (const Form &form : forms)
        if (ascii::starts_with(charset, form.charset))
            set_form(form.width, form.big_endian);
}

std::string_view WideText::narrow(std::string_view piece, std::string &storage) {
    if (_guessing && _opening.empty() && !may_be_wide(piece))
        _guessing = false;
    if (!_guessing && _width == 1)
        return piece;

    storage.clear();
    if (_guessing) {
        _opening += ascii::take(piece, opening_size - _opening.size());
        if (_opening.size() < opening_size && may_be_wide(_opening))
            return {};
        guess();
        storage = _opening;
    }
    storage += piece;
    size_t size = 0;
    for (const char byte : storage)
        if ((_position++ & (_width - 1)) == _low_byte)
            storage[size++] = byte;
    return {storage.data(), size};
}

std::string_view WideText::settle() {
    return std::exchange(_guessing, false) ? _opening : std::string_view();
}

void WideText::set_form(uint8_t width, bool big_endian) {
    _width = width;
    _low_byte = big_endian ? width - 1 : 0;
    _guessing = false;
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
    const auto zero = [this](size_t at) { return _opening[at] == '\0'; };
    if (zero(0) && zero(2) && !zero(3))
        set_form(zero(1) ? 4 : 2, true);
    else if (!zero(0) && zero(1) && zero(3))
        set_form(zero(2) ? 4 : 2, false);
}

} // namespace weir
