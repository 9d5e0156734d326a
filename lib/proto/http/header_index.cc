#include "proto/http/header_index.hh"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/ascii.hh"
#include "proto/http/head.hh"

namespace weir::proto {
namespace {

/// An order in which names that differ only in letter case are equal. Their sizes usually decide.
int compare_names(std::string_view one, std::string_view other) {
    if (one.size() != other.size())
        return one.size() < other.size() ? -1 : 1;
    for (size_t at = 0; at < one.size(); ++at)
        if (const int difference = ascii::to_lower(one[at]) - ascii::to_lower(other[at]))
            return difference;
    return 0;
}

} // namespace

void HeaderIndex::read_lines(std::string_view head, size_t begin) {
    constexpr size_t usual_count = 12;
    clear();
    _entries.reserve(usual_count);
    for (std::string_view rest = head.substr(begin); !rest.empty();) {
        const char *first = rest.data();
        size_t line_count = 0;
        do {
            ascii::take_until(rest, '\n');
            ++line_count;
        } while (!rest.empty() && (rest.front() == ' ' || rest.front() == '\t'));
        add_lines(head, {first, static_cast<size_t>(rest.data() - first)}, line_count > 1);
    }
    finish(head);
}

void HeaderIndex::add_lines(std::string_view head, std::string_view lines, bool is_folded) {
    if (ascii::trim_front(lines).empty()) {
        _is_canonical &= lines == "\r\n";
        return;
    }
    HttpField field(lines);
    const char *name_end = field.name.data() + field.name.size();
    const bool is_canonical =
        !is_folded && field.name.data() == lines.data() && field.value.data() == name_end + 2 &&
        lines.size() == field.name.size() + field.value.size() + 4 && name_end[0] == ':' &&
        name_end[1] == ' ' && lines.substr(lines.size() - 2) == "\r\n";
    if (!is_canonical && lines.find(':') == std::string_view::npos) {
        field.value = ascii::trim(lines);
        field.name = field.value.substr(0, 0);
    }
    _is_canonical &= is_canonical;
    add(HeadSpan::of(field.name, head), HeadSpan::of(field.value, head));
    _entries.back().is_folded = is_folded;
}

void HeaderIndex::finish(std::string_view head) {
    _head_size = head.size();
    const auto compare = [&](uint32_t one, uint32_t other) {
        return compare_names(_entries[one].name.in(head), _entries[other].name.in(head));
    };
    fmt::basic_memory_buffer<uint32_t, 64> order;
    order.resize(_entries.size());
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(), [&](uint32_t one, uint32_t other) {
        const int difference = compare(one, other);
        return difference != 0 ? difference < 0 : one < other;
    });
    for (size_t at = 1; at < order.size(); ++at) {
        if (compare(order[at - 1], order[at]) != 0)
            continue;
        _entries[order[at - 1]].next_of_name = order[at];
        _entries[order[at]].is_repeat = true;
        _is_canonical = false;
    }
}

void HeaderIndex::clear() {
    _entries.clear();
    _head_size = 0;
    _is_canonical = true;
}

const HeaderIndex::Entry *HeaderIndex::find(std::string_view head, std::string_view name) const {
    for (const Entry &entry : _entries)
        if (compare_names(entry.name.in(head), name) == 0)
            return &entry;
    return nullptr;
}

} // namespace weir::proto
