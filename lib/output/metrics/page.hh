// A page in Prometheus's text format.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace weir::output {

/// A name that ends in `_total` is a counter's, and any other a gauge's. The values of labels are
/// Weir's own words, elements' names or addresses, none of which needs escaping.
class Page {
  public:
    using ByLabel = std::map<std::string, uint64_t>;

    void add(std::string_view name, std::string_view help, uint64_t value);
    void add(std::string_view name, std::string_view help, std::string_view label,
             const ByLabel &values);
    /// The keys are whole lists of labels, such as `pool="web",server="192.0.2.1:80"`.
    void add(std::string_view name, std::string_view help, const ByLabel &values);
    const std::string &text() const { return _text; }

  private:
    void announce(std::string_view name, std::string_view help);

    std::string _text;
};

} // namespace weir::output
