#include "diagnostics.hh"
#include <click/glue.hh>
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <set>

namespace runner {
namespace {

constexpr int max_quoted = 200;
constexpr int max_misspelt = 64;

bool failed = false;

/// Insertions, deletions, replacements and swaps of neighbours.
int edit_distance(const String &a, const String &b) {
    int cost[max_misspelt + 1][max_misspelt + 1];
    for (int i = 0; i <= a.length(); ++i)
        for (int j = 0; j <= b.length(); ++j) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            cost[i][j] = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1,
                                   cost[i - 1][j - 1] + (a[i - 1] != b[j - 1])});
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    return cost[a.length()][b.length()];
}

} // namespace

void refuse(const String &where, const String &message) {
    throw Refusal{where + ": " + message};
}

String needs_fastclick(const String &feature) {
    return "this runner has no " + feature + "; use FastClick with the weir package";
}

void print_line(const String &line) {
    String text;
    for (const unsigned char byte : line.trim_space()) {
        char escape[5];
        if (byte >= ' ' && byte != 0x7f)
            text += static_cast<char>(byte);
        else
            text += String(escape, snprintf(escape, sizeof escape, "\\x%02x", byte));
    }
    fprintf(stderr, "%s\n", text.c_str());
}

void fail(const String &line) {
    static std::set<String> printed;
    if (printed.insert(line).second)
        print_line(line);
    failed = true;
}

bool has_failed() {
    return failed;
}

String quoted(const String &text) {
    return "'" + text.substring(0, max_quoted) + (text.length() > max_quoted ? "...'" : "'");
}

String format(const char *format, va_list arguments) {
    char *text = nullptr;
    const int length = vasprintf(&text, format, arguments);
    if (length < 0)
        return format;
    String result(text, length);
    free(text);
    return result;
}

String nearest(const String &name, const std::vector<String> &candidates) {
    String best;
    int best_distance = std::max(1, name.length() / 3) + 1;
    for (const String &candidate : candidates) {
        if (std::max(name.length(), candidate.length()) > max_misspelt)
            continue;
        const int distance = edit_distance(name.lower(), candidate.lower());
        if (distance < std::min(best_distance, name.length())) {
            best = candidate;
            best_distance = distance;
        }
    }
    return best;
}

String suggestion(const String &name, const std::vector<String> &candidates) {
    const String best = nearest(name, candidates);
    return best ? "; did you mean " + quoted(best) + "?" : "";
}

void Reporter::print(Level level, const String &text) {
    if (level != Level::error)
        print_line(_prefix + (level == Level::warning ? "warning: " : "") + text);
    else if (nerrors() == 1 || this == default_handler())
        fail(_prefix + text);
}

} // namespace runner

ErrorHandler *ErrorHandler::default_handler() {
    static runner::Reporter handler("weir");
    return &handler;
}

ErrorHandler *ErrorHandler::silent_handler() {
    static ErrorHandler handler;
    return &handler;
}

int ErrorHandler::error(const char *format, ...) {
    ++_nerrors;
    print(Level::error, RUNNER_FORMAT(format));
    return -EINVAL;
}

int ErrorHandler::warning(const char *format, ...) {
    print(Level::warning, RUNNER_FORMAT(format));
    return -EINVAL;
}

void ErrorHandler::message(const char *format, ...) {
    print(Level::message, RUNNER_FORMAT(format));
}

void click_chatter(const char *format, ...) {
    const String text = RUNNER_FORMAT(format);
    fprintf(stderr, "%s%s", text.c_str(), text && text.back() == '\n' ? "" : "\n");
}
