// All that a rule file or a snort.conf holds, with what was left out and why.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "detect/rules/buffer_table.hh"
#include "detect/rules/dataset.hh"
#include "detect/rules/rule.hh"

namespace weir::detect::rules {

/// As `file:line`, fit for a terminal.
std::string text_of(const Place &place);

inline bool is_blocking(Action action) {
    return action == Action::drop || action == Action::silent_drop || action == Action::reject;
}

/// A rule or another line that cannot be honoured, and is not applied at all.
struct Refusal {
    Place place;
    uint32_t sid = 0; ///< 0 if there is none
    std::string reason;
    bool is_rule = true;
    std::optional<Header> header; ///< if that much was understood
    /// It is a blocking rule, or so garbled that it may have been meant for one.
    bool may_block = false;

    static Refusal of(const Rule &rule, std::string reason);
    std::string text() const;
};

/// Something that is applied as it is written, but is probably not what its author meant.
struct Warning {
    Place place;
    std::string reason;

    std::string text() const;
};

/// A line that is meant for another part of Snort, such as a preprocessor or an output.
struct Directive {
    Place place;
    std::string name; ///< such as `preprocessor frag3_global`
    std::string arguments;
};

using BitNumbers = std::map<std::string, uint32_t>;

struct RuleSet {
    Dialect dialect = Dialect::snort2;
    std::vector<Rule> rules;
    std::vector<Refusal> refused;
    std::vector<Directive> passed_over;
    std::vector<Warning> warnings;
    std::vector<std::string> files; ///< every file, folder and glob that was read
    BitNumbers bit_numbers;
    BufferTable buffers;
    /// By name. One whose definition was refused is null.
    std::map<std::string, std::shared_ptr<Dataset>> datasets;

    /// Whether it has no rule at all, not even a refused one.
    bool empty() const { return rules.empty() && refused.empty(); }
    bool rejects() const;
    bool blocks() const;
    /// Throws `std::runtime_error` if no rule was loaded. `name` is what the user asked to read.
    void require_rules(const std::string &name) const;
    /// Throws `std::runtime_error` if something was refused that may block.
    void require_blocking_rules() const;
    bool came_from(const std::string &path) const;
    /// One line with the counts.
    std::string summary() const;
    /// The same, with the dialect unless that is Snort 2.
    std::string announcement() const;
    /// Writes the datasets that have `save` or `state`. Throws `std::system_error`.
    void save_datasets() const;
    /// A line for each refusal and each directive, one with any dialect but Snort 2, and then the summary.
    std::string coverage() const;
};

struct ReadOptions {
    std::optional<Dialect> dialect{};   ///< without one, the rules' own syntax decides
    std::string home_net{};             ///< unless it is empty, it overrides every other `HOME_NET`
    std::vector<uint16_t> http_ports{}; ///< `$HTTP_PORTS` gets these too
    /// The set that the new one replaces. Bits and buffers keep their numbers, and datasets their
    /// values.
    const RuleSet *earlier = nullptr;
};

/// Reads `snort2`, `snort3` or `suricata`, in any letter case.
std::optional<Dialect> parse_dialect(std::string_view name);

/// `path` is a file, which may be compressed or an archive, a folder, or a glob for any of these.
/// Throws `std::runtime_error` if a file cannot be read, or the first is not in a rule language.
RuleSet read_rules(const std::string &path, const ReadOptions &options = {});
/// Like `read_rules`, but for text in memory, which cannot name files.
RuleSet parse_rules(std::string_view text, const std::string &name,
                    const ReadOptions &options = {});

} // namespace weir::detect::rules
