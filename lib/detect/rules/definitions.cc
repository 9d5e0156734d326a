#include "detect/rules/definitions.hh"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <set>
#include <tuple>
#include <utility>

#include "detect/rules/stock_definitions.hh"
#include "detect/rules/syntax.hh"
#include "base/spelling.hh"

namespace weir::detect::rules {
namespace {

/// The most bytes that all variables and sets may expand to together, so that a short file cannot
/// fill the memory.
constexpr size_t max_total_expansion = 64 << 20;

struct Reference {
    std::string_view name;
    std::string_view otherwise; ///< what follows the colon of `$(NAME:...)`
};

/// Removes and returns the reference to a variable that follows a `$`.
Reference take_reference(std::string_view &text) {
    Reference reference;
    if (skip_prefix(text, "(")) {
        const size_t end = text.find(')');
        if (end == std::string_view::npos)
            reject("a '$(' is not closed");
        std::tie(reference.name, reference.otherwise) = cut(text.substr(0, end), ':');
        text.remove_prefix(end + 1);
    } else {
        reference.name = text.substr(0, std::find_if_not(text.begin(), text.end(), is_name_letter) -
                                            text.begin());
        text.remove_prefix(reference.name.size());
    }
    return reference;
}

/// Path variables get no warnings: a stock snort.conf defines paths that it does not use, and other
/// configurations redefine a path between includes.
bool is_path(std::string_view name) {
    return name.find("PATH") != std::string_view::npos;
}

/// Appends `more` unless it is there already, or would make an error message too long to read.
void append_origins(std::string &origins, const std::string &more) {
    constexpr size_t longest = 400;
    if (!more.empty() && origins.size() + more.size() < longest &&
        origins.find(more) == std::string::npos)
        origins += (origins.empty() ? "" : ", and ") + more;
}

} // namespace

Definitions::Definitions(Dialect dialect)
    : actions{{"alert", Action::alert},        {"log", Action::log},
              {"pass", Action::pass},          {"drop", Action::drop},
              {"block", Action::drop},         {"sdrop", Action::silent_drop},
              {"sblock", Action::silent_drop}, {"reject", Action::reject},
              {"rejectsrc", Action::reject},   {"rejectdst", Action::reject},
              {"rejectboth", Action::reject}},
      _dialect(dialect) {
    // Snort shows no description of a class unless a file gives one.
    for (const StockClass &stock : stock_classes())
        classes[std::string(stock.name)] = {
            std::string(dialect == Dialect::snort2 ? stock.name : stock.category), stock.priority};
}

void Definitions::fix_home_net(std::string_view value) {
    enter({"HOME_NET"});
    const std::vector<std::string> items = words_in(value);
    define("HOME_NET",
           items.size() == 1 ? items.front() : fmt::format("[{}]", fmt::join(items, ",")));
    hosts("$HOME_NET");
    _first_uses.clear();
    _is_home_net_fixed = true;
}

void Definitions::define(std::string_view name, std::string_view value) {
    reject_look_alikes(name);
    if (name.empty() || value.empty())
        reject("a variable needs a name and a value");
    if (name == "HOME_NET" && _is_home_net_fixed)
        return;
    warn_if_late(name, value);
    _host_sets.clear();
    _negations.clear();
    _port_sets.clear();
    // Start with the unexpanded `$NAME`, which no address or port list accepts. If the value is
    // refused, the rules that use the variable are then refused too, and do not silently get an
    // earlier value or the default.
    Expansion defined{"$" + std::string(name),
                      fmt::format("{} is {} ({})", printable(name), quote(value), text_of(_place))};
    const auto store = [&] {
        _variables[std::string(name)] = {std::move(defined), _place};
        _first_uses.erase(std::string(name));
    };
    try {
        Expansion expanded = expand_with_origins(value);
        spend(expanded.text.size());
        defined.text = std::move(expanded.text);
        append_origins(defined.origins, expanded.origins);
    } catch (const std::invalid_argument &) {
        store();
        throw;
    }
    store();
}

void Definitions::warn_if_late(std::string_view name, std::string_view value) {
    const auto use = _first_uses.find(name);
    if (use == _first_uses.end())
        return;
    const auto earlier = _variables.find(name);
    const bool is_first = earlier == _variables.end();
    if (!is_first && (is_path(name) || earlier->second.value.text == value))
        return;
    _late_definitions.push_back(
        {_place, fmt::format("{} is defined {}after its use at {}, which does not get this value; "
                             "move the definition above that line",
                             printable(name), is_first ? "" : "again ", text_of(use->second))});
}

std::vector<Warning> Definitions::warnings() const {
    constexpr size_t most_candidates = 100;
    std::vector<std::string_view> meant;
    for (const auto &[name, place] : _first_uses)
        if (_variables.count(name) == 0 && meant.size() < most_candidates)
            meant.push_back(name);
    for (const std::string_view name : stock_variable_names(_dialect))
        if (_variables.count(name) == 0)
            meant.push_back(name);

    std::vector<Warning> all = _late_definitions;
    std::set<std::pair<std::string_view, size_t>> late;
    for (const Warning &warning : _late_definitions)
        late.emplace(warning.place.file, warning.place.line);
    for (const auto &[name, variable] : _variables)
        if (_first_uses.count(name) == 0 && !stock_variable(name, _dialect) && !is_path(name) &&
            late.count({variable.place.file, variable.place.line}) == 0)
            all.push_back(
                {variable.place, fmt::format("the variable {} is never used{}", quote(name),
                                             printable(suggestion(name, meant)))});
    return all;
}

// A default is expanded when it is used, so that HTTP_SERVERS and the like follow the user's
// HOME_NET.
std::optional<Definitions::Expansion> Definitions::use(std::string_view name) {
    _first_uses.try_emplace(std::string(name), _place);
    Expansion value;
    if (const auto found = _variables.find(name); found != _variables.end()) {
        value = found->second.value;
    } else if (const std::optional<std::string_view> usual = stock_variable(name, _dialect)) {
        value = expand_with_origins(*usual);
        // If every address is at home, the outside is everywhere too.
        if (lower_case(value.text) == "!any")
            value.text = "any";
        const std::string inner =
            std::exchange(value.origins, fmt::format("{} is {} by default", name, quote(*usual)));
        append_origins(value.origins, inner);
    } else {
        return std::nullopt;
    }
    if (name == "HTTP_PORTS")
        add_known_http_ports(value.text);
    return value;
}

void Definitions::add_known_http_ports(std::string &ports) const {
    // A set that is given by what it leaves out would shrink if ports were listed beside it.
    if (!known_http_ports.empty() && ports.find('!') == std::string::npos &&
        lower_case(ports) != "any")
        ports = fmt::format("[{},{}]", ports, fmt::join(known_http_ports, ","));
}

std::string Definitions::expand(std::string_view text) {
    return expand_with_origins(text).text;
}

void Definitions::mention(std::string_view text) {
    for (size_t at; (at = text.find('$')) != std::string_view::npos;) {
        text.remove_prefix(at + 1);
        skip_prefix(text, "(");
        if (const std::string_view name = take_reference(text).name; _variables.count(name) != 0)
            _first_uses.try_emplace(std::string(name), _place);
    }
}

Definitions::Expansion Definitions::expand_with_origins(std::string_view text) {
    Expansion result;
    for (size_t at; (at = text.find('$')) != std::string_view::npos;) {
        result.text += text.substr(0, at);
        text.remove_prefix(at + 1);
        auto [name, otherwise] = take_reference(text);
        if (const std::optional<Expansion> value = use(name)) {
            result.text += value->text;
            append_origins(result.origins, value->origins);
        } else if (skip_prefix(otherwise, "-")) {
            result.text += otherwise;
        } else {
            reject("the variable {} is not defined{}", quote(name),
                   suggestion(name, stock_variable_names(_dialect)));
        }
        if (result.text.size() > max_expansion)
            reject("its variables come to more than {} bytes", max_expansion);
    }
    result.text += text;
    return result;
}

void Definitions::spend(size_t size) {
    _expanded += size;
    if (_expanded > max_total_expansion)
        reject("all variables and lists come to more than {} MiB", max_total_expansion >> 20);
}

template <typename Set>
std::shared_ptr<const Set> Definitions::set_of(std::string_view text,
                                               Set (*parse)(std::string_view),
                                               ByText<std::shared_ptr<const Set>> &known) {
    std::shared_ptr<const Set> &set = known[std::string(text)];
    if (set)
        return set;
    const Expansion expanded = expand_with_origins(text);
    spend(expanded.text.size());
    try {
        reject_look_alikes(expanded.text);
        return set = std::make_shared<Set>(parse(expanded.text));
    } catch (const std::invalid_argument &error) {
        // The mistake is more likely in a definition than in the rule.
        reject("{}{}{}", error.what(), expanded.origins.empty() ? "" : "; ", expanded.origins);
    }
}

std::shared_ptr<const HostSet> Definitions::hosts(std::string_view text) {
    return set_of(text, parse_hosts, _host_sets);
}

bool Definitions::negates(std::string_view text) {
    if (text.find('$') == std::string_view::npos)
        return text.find('!') != std::string_view::npos;
    if (const auto known = _negations.find(text); known != _negations.end())
        return known->second;
    return _negations[std::string(text)] = expand(text).find('!') != std::string::npos;
}

std::shared_ptr<const PortSet> Definitions::ports(std::string_view text) {
    return set_of(text, parse_ports, _port_sets);
}

} // namespace weir::detect::rules
