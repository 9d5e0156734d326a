#include "expansion.hh"
#include <algorithm>
#include "diagnostics.hh"
#include "limits.hh"
#include "quoting.hh"

namespace runner {
namespace {

/// The `)` that closes a `$(` whose content starts at `at`, or `end`.
const char *find_closing_paren(const char *at, const char *end) {
    char quote = 0;
    for (int depth = 1; at < end; ++at) {
        if (*at == '\\' && quote != '\'' && at + 1 < end)
            ++at;
        else if (quote)
            quote = *at == quote ? '\0' : quote;
        else if (*at == '"' || *at == '\'')
            quote = *at;
        else if (*at == '(')
            ++depth;
        else if (*at == ')' && --depth == 0)
            break;
    }
    return at;
}

class Expansion {
  public:
    Expansion(const Resolver &resolve, const String &where) : _resolve(resolve), _where(where) {}

    String run(const String &text, bool always_quote, int depth) {
        if (depth > limits::nesting)
            refuse(_where, "references are nested more than " + String(limits::nesting) + " deep");
        String out;
        char quote = 0;
        for (const char *at = text.begin(), *end = text.end(); at < end;) {
            const char *next = at + 1;
            if (*at == '$' && quote != '\'' && next < end) {
                at = substitute(at, end, quote == '"', always_quote, depth, out);
                continue;
            }
            if (!quote && starts_comment(at, end))
                next = skip_unit(at, end);
            else if (*at == '\\' && quote == '"' && next < end)
                ++next;
            else if (*at == quote)
                quote = 0;
            else if (!quote && (*at == '"' || *at == '\''))
                quote = *at;
            next = skip_plain(next, end);
            out += String(at, next);
            at = next;
        }
        return out;
    }

  private:
    /// Appends what the `$` at `at` stands for, and returns the end of the reference.
    const char *substitute(const char *at, const char *end, bool in_quotes, bool always_quote,
                           int depth, String &out) {
        Reference reference{at[1] == '{' || at[1] == '(' ? at[1] : '\0', {}};
        const char *next = nullptr;
        String written;
        if (reference.bracket) {
            const char *close =
                at[1] == '{' ? std::find(at, end, '}') : find_closing_paren(at + 2, end);
            if (close == end) {
                out += String(at, end);
                return end;
            }
            next = close + 1;
            reference.name = run(String(at + 2, close), false, depth + 1);
            written = String(at, 2) + reference.name + *close;
        } else {
            next = at[1] == '$' ? at + 2 : skip_word(at + 1, end);
            reference.name = String(at + 1, skip_word(at + 1, end));
            written = String(at, next);
        }

        const std::optional<String> value = reference.name ? _resolve(reference) : std::nullopt;
        if (!value)
            out += written;
        else if (in_quotes)
            out += escape(*value);
        else
            out += always_quote ? "\"" + escape(*value) + "\"" : *value;
        return next;
    }

    const Resolver &_resolve;
    const String &_where;
};

} // namespace

String expand(const String &text, const Resolver &resolve, const String &where, bool always_quote) {
    return Expansion(resolve, where).run(text, always_quote, 0);
}

} // namespace runner
