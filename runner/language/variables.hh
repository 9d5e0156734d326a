#pragma once
#include <set>
#include "expansion.hh"
#include "syntax.hh"

namespace runner {

/// The variables of the whole configuration, or of one use of a compound element.
struct Scope {
    struct Value {
        String text;
        /// From the command line or already expanded, so an unknown `$name` in it is plain text.
        bool lenient;
    };

    const Scope *outer = nullptr;
    int depth = 0;
    std::map<String, Value> values;
};

/// Expands variables in arguments, and keeps the total within its limit.
class Variables {
  public:
    explicit Variables(Unset unset) : _unset(unset) {}

    String expand(const String &text, const Scope &scope, const String &where);
    /// Counts bytes towards `limits::expanded_mib`.
    void charge(size_t bytes, const String &where);
    /// Refuses an assignment to a variable that the configuration neither defines nor uses.
    void refuse_unused(const Assignments &command_line, const Compound &config);

  private:
    String expand(const Scope::Value &value, const Scope &scope, const String &where, int depth);
    String expand_variable(const String &name, const Scope::Value &value, const Scope &scope,
                           const String &where, int depth);
    std::optional<String> resolve(const Reference &reference, bool lenient, const Scope &scope,
                                  const String &where, int depth);

    Unset _unset;
    size_t _bytes = 0;
    std::set<String> _used;
    std::set<const Scope::Value *> _open; ///< definitions that are being expanded
};

} // namespace runner
