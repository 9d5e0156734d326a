// What a configuration defines for the rules that follow: variables, classes and actions.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "detect/rules/rule_set.hh"

namespace weir::detect::rules {

struct AlertClass {
    std::string description;
    uint32_t priority;
};

/// Starts out with the definitions of the dialect's stock configuration. Errors throw `std::invalid_argument`.
class Definitions {
  public:
    static constexpr size_t max_expansion = 1 << 20;

    explicit Definitions(Dialect dialect);

    /// Defines `HOME_NET` for good, from a list with or without brackets. A file cannot change it.
    void fix_home_net(std::string_view value);

    /// Says which line the following calls are about.
    void enter(const Place &place) { _place = place; }
    void define(std::string_view name, std::string_view value);
    /// Replaces `$NAME`, `$(NAME)`, `$(NAME:-DEFAULT)` and `$(NAME:?MESSAGE)`.
    std::string expand(std::string_view text);
    /// Marks the variables in `text` as used. This is for lines that are otherwise ignored.
    void mention(std::string_view text);
    /// Rules that spell a set in the same way share it.
    std::shared_ptr<const HostSet> hosts(std::string_view text);
    std::shared_ptr<const PortSet> ports(std::string_view text);
    /// Whether a set of hosts has a `!`, once its variables are replaced.
    bool negates(std::string_view text);

    /// Returns a warning for each variable that was defined after its use, or never used.
    std::vector<Warning> warnings() const;

    /// Both maps are keyed by the name in lower case.
    std::map<std::string, AlertClass> classes;
    std::map<std::string, Action> actions;
    /// `$HTTP_PORTS` has these too, whatever it is defined as.
    std::vector<uint16_t> known_http_ports;

  private:
    template <typename T>
    using ByText = std::map<std::string, T, std::less<>>;

    struct Expansion {
        std::string text;
        /// For messages: how each variable in it got its value.
        std::string origins;
    };
    struct Variable {
        Expansion value;
        Place place;
    };

    Expansion expand_with_origins(std::string_view text);
    std::optional<Expansion> use(std::string_view name);
    void add_known_http_ports(std::string &ports) const;
    void warn_if_late(std::string_view name, std::string_view value);
    template <typename Set>
    std::shared_ptr<const Set> set_of(std::string_view text, Set (*parse)(std::string_view),
                                      ByText<std::shared_ptr<const Set>> &known);
    void spend(size_t size);

    Dialect _dialect;
    bool _is_home_net_fixed = false;
    Place _place;
    ByText<Variable> _variables;
    /// Where each variable was first used since its latest definition.
    ByText<Place> _first_uses;
    std::vector<Warning> _late_definitions;
    ByText<std::shared_ptr<const HostSet>> _host_sets;
    ByText<std::shared_ptr<const PortSet>> _port_sets;
    ByText<bool> _negations;
    size_t _expanded = 0;
};

} // namespace weir::detect::rules
