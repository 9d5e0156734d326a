#pragma once
#include <click/string.hh>

namespace runner {

/// Splits a configuration into names, `$variables` and punctuation, with one token of look-ahead.
class Lexer {
  public:
    /// `text` must outlive the lexer.
    Lexer(const String &text, String filename);

    /// Empty at the end of the text.
    const String &token() const { return _token; }
    bool at_name() const;
    /// `file:line` of the token.
    String landmark() const { return landmark(_token_line); }

    String take();
    /// Takes the token if it is this one.
    bool accept(const char *token);
    void expect(const char *token);
    String expect_name(const char *what);
    /// Takes `(...)` and returns what is inside, as written.
    String take_arguments();

    [[noreturn]] void unexpected(const String &expected) const;

  private:
    String landmark(int line) const { return _filename + ":" + String(line); }
    void scan();
    void move_to(const char *position);

    String _filename;
    const char *_at;
    const char *_end;
    int _line = 1;
    String _token;
    int _token_line = 1;
};

} // namespace runner
