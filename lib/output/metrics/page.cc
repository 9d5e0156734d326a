#include "output/metrics/page.hh"

#include <fmt/format.h>

namespace weir::output {

void Page::add(std::string_view name, std::string_view help, uint64_t value) {
    announce(name, help);
    _text += fmt::format("weir_{} {}\n", name, value);
}

void Page::add(std::string_view name, std::string_view help, std::string_view label,
               const ByLabel &values) {
    ByLabel labelled;
    for (const auto &[word, value] : values)
        labelled[fmt::format("{}=\"{}\"", label, word)] = value;
    add(name, help, labelled);
}

void Page::add(std::string_view name, std::string_view help, const ByLabel &values) {
    announce(name, help);
    for (const auto &[labels, value] : values)
        _text += fmt::format("weir_{}{{{}}} {}\n", name, labels, value);
}

void Page::announce(std::string_view name, std::string_view help) {
    const bool is_counter = name.substr(name.rfind('_') + 1) == "total";
    _text += fmt::format("# HELP weir_{0} {1}\n# TYPE weir_{0} {2}\n", name, help,
                         is_counter ? "counter" : "gauge");
}

} // namespace weir::output
