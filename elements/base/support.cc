#include <click/config.h>
#include "support.hh"
#include <click/bitvector.hh>
#include <click/confparse.hh>
#include <click/timestamp.hh>
#include <fmt/format.h>
#include <algorithm>
#include <atomic>
#include <mutex>
#include <set>
#include "base/quantity.hh"
#include "perthread.hh"
#include "base/process/exit_status.hh"
#include "base/text_file.hh"
CLICK_DECLS

namespace weir::host {
namespace {

std::atomic<bool> failed;

std::string lower_case(const String &text) {
    return weir::lower_case(to_std(cp_unquote(text)));
}

// There is one gate for the process, so that it covers both routers during a hot-swap.
io::Gate &gate() {
    static io::Gate gate(click_max_cpu_ids());
    return gate;
}

} // namespace

void fail_run(Element &element, const std::string &message) {
    static std::mutex mutex;
    static std::set<std::string> printed;
    const std::lock_guard lock(mutex);
    failed = true;
    fail_at_exit();
    if (printed.insert(message).second)
        click_chatter("%s: %s", element.name().c_str(), message.c_str());
    element.router()->please_stop_driver();
}

bool run_failed() {
    return failed;
}

void with_engines_still(const std::function<void()> &job) {
    gate().close_for(job);
}

io::Gate::Turn take_turn() {
    return {gate(), click_current_cpu_id()};
}

void add_counter(Element &element, const char *name, const uint64_t &value) {
    const ReadHandlerCallback read = [](Element *, void *counter) {
        uint64_t copy = 0;
        with_engines_still([&] { copy = *static_cast<const uint64_t *>(counter); });
        return to_click(std::to_string(copy));
    };
    element.add_read_handler(name, read, &value);
}

std::vector<int> threads_of(Element &element) {
    const Bitvector passing = element.get_passing_threads();
    std::vector<int> threads;
    for (int thread = 0; thread < passing.size(); ++thread)
        if (passing[thread])
            threads.push_back(thread);
    if (threads.empty())
        threads.push_back(element.router()->home_thread_id(&element));
    return threads;
}

std::string setting_in(const String &text) {
    Vector<String> words;
    cp_spacevec(text, words);
    const bool is_quoted = words.size() == 1 && (words[0][0] == '"' || words[0][0] == '\'');
    return std::string(trimmed(to_std(is_quoted ? cp_unquote(text) : text)));
}

bool SizeArg::parse(const String &text, uint64_t &bytes, const ArgContext &context) {
    const std::optional<uint64_t> size = parse_size(to_std(text));
    if (!size) {
        context.error("expected a size such as 1000, 64K or 32MB");
        return false;
    }
    bytes = *size;
    return true;
}

bool SpanArg::parse(const String &text, Time &span, const ArgContext &context) {
    constexpr int64_t max_seconds = 10 * 366 * 86400;
    Timestamp parsed;
    if (!cp_time(to_click(lower_case(text)), &parsed) || parsed.sec() > max_seconds) {
        context.error("expected a time such as 60, 1.5s, 200ms or 2h, up to ten years");
        return false;
    }
    span = parsed.nsecval();
    return true;
}

int ChoiceArg::find(const String &text, const ArgContext &context) const {
    const auto word = std::find(words.begin(), words.end(), lower_case(text));
    if (word != words.end())
        return static_cast<int>(word - words.begin());
    context.error("expected one of: %s", fmt::format("{}", fmt::join(words, ", ")).c_str());
    return -1;
}

} // namespace weir::host

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
ELEMENT_PROVIDES(WeirSupport)
