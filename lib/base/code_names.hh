// Tables that name the numbers of a protocol.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "weir/namespaces.hh"

namespace weir::base {

struct CodeName {
    int64_t code;
    std::string_view name;
};

/// Empty if the table lacks the code.
template <size_t count>
std::string_view find_code_name(const CodeName (&table)[count], int64_t code) {
    for (const CodeName &entry : table)
        if (entry.code == code)
            return entry.name;
    return {};
}

/// The prefix and the name, or the code in decimal if the table lacks it.
template <size_t count>
std::string code_name(std::string_view prefix, const CodeName (&table)[count], int64_t code) {
    const std::string_view name = find_code_name(table, code);
    return name.empty() ? std::to_string(code) : std::string(prefix).append(name);
}

} // namespace weir::base
