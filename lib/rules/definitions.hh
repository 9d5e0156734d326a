// What a configuration defines for the rules that follow: variables, classes and actions.
#pragma once

#include <map>
#include <string>

#include "rules/rule.hh"

namespace weir::rules {

struct AlertClass {
    std::string description;
    uint32_t priority;
};

/// It starts with what a stock snort.conf has. Faults throw `std::invalid_argument`.
class Definitions {
  public:
    static constexpr size_t max_expansion = 1 << 20;

    Definitions();

    void define(std::string_view name, std::string_view value);
    /// Replaces `$NAME`, `$(NAME)`, `$(NAME:-DEFAULT)` and `$(NAME:?MESSAGE)`.
    std::string expand(std::string_view text) const;
    /// Rules that spell a set in the same way share it.
    std::shared_ptr<const HostSet> hosts(std::string_view text);
    std::shared_ptr<const PortSet> ports(std::string_view text);

    /// Both are by name, in lower case.
    std::map<std::string, AlertClass> classes;
    std::map<std::string, Action> actions;

  private:
    template <typename T>
    using ByText = std::map<std::string, T, std::less<>>;

    std::optional<std::string> value_of(std::string_view name) const;
    void spend(size_t size);

    ByText<std::string> _variables;
    ByText<std::shared_ptr<const HostSet>> _host_sets;
    ByText<std::shared_ptr<const PortSet>> _port_sets;
    size_t _expanded = 0;
};

} // namespace weir::rules
