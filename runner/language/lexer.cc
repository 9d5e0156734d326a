#include "lexer.hh"
#include <utility>
#include "diagnostics.hh"
#include "quoting.hh"

namespace runner {
namespace {

constexpr char hash_is_no_comment[] = "'#' does not start a comment; use //";

bool is_name_byte(char byte) {
    return is_word_byte(byte) || byte == '@';
}

const char *skip_token(const char *at, const char *end) {
    if (is_name_byte(*at)) {
        while (at < end &&
               (is_name_byte(*at) || (*at == '/' && at + 1 < end && is_name_byte(at[1]))))
            ++at;
        return at;
    }
    if (*at == '$')
        return skip_word(at + 1, end);
    for (const std::string_view sign : {"->", "::", "=>", "~>", "||", "..."})
        if (std::string_view(at, end - at).substr(0, sign.size()) == sign)
            return at + sign.size();
    // Keep a UTF-8 character whole, for the message.
    do
        ++at;
    while (at < end && (*at & 0xc0) == 0x80);
    return at;
}

} // namespace

Lexer::Lexer(const String &text, String filename)
    : _filename(std::move(filename)), _at(text.begin()), _end(text.end()) {
    if (text.find_left('\0') >= 0)
        refuse(_filename, "not a configuration in UTF-8 text (to read a capture, pass IN=FILE)");
    if (text.starts_with("\xef\xbb\xbf"))
        _at += 3;
    scan();
}

void Lexer::move_to(const char *position) {
    for (; _at < position; ++_at)
        _line += *_at == '\n' || (*_at == '\r' && (_at + 1 == _end || _at[1] != '\n'));
}

void Lexer::scan() {
    while (_at < _end && (is_space(*_at) || starts_comment(_at, _end))) {
        const std::string_view unit(_at, skip_unit(_at, _end) - _at);
        if (unit.substr(0, 2) == "/*" && unit.find("*/", 2) == std::string_view::npos)
            refuse(landmark(_line), "this comment is never closed");
        move_to(unit.end());
    }
    // The end of the text is reported at the last token.
    if (_at < _end)
        _token_line = _line;
    _token = _at < _end ? String(_at, skip_token(_at, _end)) : String();
    _at += _token.length();
}

bool Lexer::at_name() const {
    return _token && is_name_byte(_token[0]);
}

String Lexer::take() {
    String token = _token;
    scan();
    return token;
}

bool Lexer::accept(const char *token) {
    if (_token != token)
        return false;
    scan();
    return true;
}

void Lexer::expect(const char *token) {
    if (!accept(token))
        unexpected(quoted(token));
}

String Lexer::expect_name(const char *what) {
    if (!at_name())
        unexpected(what);
    return take();
}

String Lexer::take_arguments() {
    if (_token != "(")
        unexpected("'('");
    const char *first = _at;
    String cause;
    for (int depth = 1; depth > 0;) {
        if (_at == _end)
            refuse(landmark(), "this '(' is never closed" + cause);
        if (!cause && starts_comment(_at, _end) && !is_space(_at[-1]))
            cause = "; " + String(_at, 2) + " starts a comment, so put a URL or a path in quotes";
        const char *next = skip_unit(_at, _end);
        if (next == _end && (*_at == '"' || *_at == '\''))
            refuse(landmark(_line), "this quote is never closed");
        if (*_at == '#' && (_at[-1] == '\n' || _at[-1] == '\r'))
            refuse(landmark(_line), hash_is_no_comment);
        depth += (*_at == '(') - (*_at == ')');
        move_to(next);
    }
    String arguments(first, _at - 1);
    scan();
    return arguments;
}

void Lexer::unexpected(const String &expected) const {
    static constexpr std::pair<const char *, const char *> unsupported[] = {
        {"=>", "many-to-many connections ('=>')"},
        {"~>", "context links ('~>')"},
        {"||", "overloading ('||')"},
        {"...", "overloading ('...')"},
        {",", "lists of elements or ports"},
        {"(", "groups of elements"},
    };
    for (const auto &[token, feature] : unsupported)
        if (_token == token)
            refuse(landmark(), needs_fastclick(feature));
    if (_token == "#")
        refuse(landmark(), hash_is_no_comment);
    refuse(landmark(),
           "expected " + expected + (_token ? ", not " + quoted(_token) : " before the end"));
}

} // namespace runner
