#include "engine/event/labels.hh"

#include <algorithm>

#include "base/text_file.hh"

namespace weir::engine {
namespace {

/// Restricts a name to safe characters, since logs write it without escaping.
std::string cleaned(std::string_view name) {
    constexpr size_t max_length = 32;
    constexpr std::string_view allowed = "abcdefghijklmnopqrstuvwxyz0123456789.+-";
    std::string word = lower_case(name.substr(0, max_length));
    std::replace_if(
        word.begin(), word.end(),
        [&](char letter) { return allowed.find(letter) == std::string_view::npos; }, '_');
    return word;
}

} // namespace

void Labels::set(uint32_t slot, std::string_view name, bool has_label) {
    auto known = _known.find(name);
    if (known == _known.end()) {
        std::string word = cleaned(name);
        known = _known.find(word);
        if (known == _known.end() && _names.size() <= UINT16_MAX) {
            _names.push_back(std::move(word));
            known = _known.emplace(_names.back(), _names.size() - 1).first;
        }
    }
    const uint16_t number = known == _known.end() ? 0 : known->second;
    Numbers &numbers = _numbers[slot];
    if (!has_label || number != numbers.present)
        numbers = {number, has_label ? numbers.present : number};
}

} // namespace weir::engine
