#pragma once
#include <click/string.hh>
#include <click/timestamp.hh>
#include <click/vector.hh>

class ErrorHandler;

/// Turns comments into spaces, and trims both ends.
String cp_uncomment(const String &text);
/// Removes comments and one level of quoting, and resolves escapes.
String cp_unquote(const String &text);
/// Appends the parts between commas, without comments.
void cp_argvec(const String &text, Vector<String> &arguments);
/// Appends the parts between spaces. They keep their quotes.
void cp_spacevec(const String &text, Vector<String> &words);
/// Removes the first of those parts from `text` and returns it.
String cp_shift_spacevec(String &text);

/// Parses seconds, or a number with a unit from `ns` to `day`.
bool cp_time(const String &text, Timestamp *result, bool allow_negative = false);
/// Finds an element by name, as `Router::find` does.
Element *cp_element(const String &text, const Element *context, ErrorHandler *errh = nullptr,
                    const char *argname = nullptr);
