// How a subscriber tells logs and expressions what it knows of a flow.
#pragma once

#include <cstdint>
#include <string_view>

#include "weir/namespaces.hh"

namespace weir::engine {

/// Takes named values. A name is a word of letters, digits and underscores.
class Fields {
  public:
    virtual void number(std::string_view name, uint64_t value) = 0;
    virtual void flag(std::string_view name, bool value) = 0;
    /// Any bytes: a log escapes them.
    virtual void text(std::string_view name, std::string_view value) = 0;

    /// The name of the only field that the caller wants, or empty if it wants all. Other values
    /// need not be computed.
    virtual std::string_view only() const { return {}; }

  protected:
    ~Fields() = default;
};

} // namespace weir::engine
