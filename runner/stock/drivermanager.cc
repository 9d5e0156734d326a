#include <click/config.h>
#include <click/args.hh>
#include <cstdio>
#include "diagnostics.hh"
#include "graph.hh"
#include "language/expansion.hh"
#include "language/quoting.hh"
#include "output.hh"

namespace runner {
namespace {

/// A script that decides when the driver stops. Each request to stop ends one `pause` or `wait`.
class DriverManager : public Element {
  public:
    const char *class_name() const override { return "DriverManager"; }
    /// So that a misspelt handler is refused before any file is opened.
    int configure_phase() const override { return CONFIGURE_PHASE_FIRST; }

    int configure(Vector<String> &conf, ErrorHandler *errh) override {
        Driver &driver = Graph::of(this).driver();
        if (driver.script)
            return errh->error("a configuration can have only one DriverManager");
        driver.script = [this] { return resume(); };
        for (const String &instruction : conf)
            if (instruction)
                _steps.push_back(parse_step(instruction));
        if (_steps.empty())
            _steps.push_back({Verb::pause});
        _steps.push_back({Verb::stop});
        return 0;
    }

    int initialize(ErrorHandler *) override {
        for (const Step &step : _steps)
            perform(step, Mode::check);
        _timer.initialize(this);
        // To run the first instructions before any task, put a pause in front of them and end it at
        // once with a request to stop.
        _steps.insert(_steps.begin(), {Verb::pause});
        router()->please_stop_driver();
        return 0;
    }

    void run_timer(Timer *) override { router()->please_stop_driver(); }

  private:
    enum class Verb : uint8_t { pause, wait, write, read, print, stop };
    enum class Mode : uint8_t { check, run };
    /// Stands for a handler's value in `Mode::check`.
    static constexpr char unread = '$';
    struct Step {
        Verb verb;
        String text = {};
        unsigned requests = 1; ///< requests to stop that a pause still waits for
        Timestamp span = {};
    };

    String where() const { return Graph::of(this).declaration(this).where(); }

    Step parse_step(String text) const {
        const std::map<String, Verb> verbs = {
            {"pause", Verb::pause}, {"wait", Verb::wait},   {"write", Verb::write},
            {"read", Verb::read},   {"print", Verb::print}, {"stop", Verb::stop},
        };
        const String word = cp_shift_spacevec(text);
        if (!verbs.count(word)) {
            const String hint = suggestion(word, names_in(verbs));
            refuse(where(), hint ? "unknown instruction " + quoted(word) + hint
                                 : needs_fastclick("instruction " + quoted(word)));
        }
        Step step{word == "wait" && !text ? Verb::pause : verbs.at(word), text};
        if (step.verb == Verb::pause && text && !BoundedIntArg(1, 1000).parse(text, step.requests))
            refuse(where(), "pause: expected a count from 1 to 1000, not " + quoted(text));
        if (step.verb == Verb::wait && !cp_time(text, &step.span))
            refuse(where(), "wait: expected a time such as 1.5s, not " + quoted(text));
        if (step.verb == Verb::stop && text)
            refuse(where(), "stop takes no argument");
        if (step.verb == Verb::print && text.starts_with(">"))
            refuse(where(), needs_fastclick("'print >FILE'"));
        return step;
    }

    /// Ends the current wait and runs up to the next. Returns false at `stop`.
    bool resume() {
        if (--_steps[_position].requests > 0)
            return true;
        _timer.unschedule();
        for (;;) {
            const Step &step = _steps[++_position];
            if (step.verb == Verb::wait)
                _timer.schedule_after(step.span);
            if (step.verb == Verb::pause || step.verb == Verb::wait || step.verb == Verb::stop)
                return step.verb != Verb::stop;
            perform(step, Mode::run);
        }
    }

    /// `Mode::check` looks up the handlers that a step names, and calls none.
    void perform(const Step &step, Mode mode) {
        const bool names_handler = step.text && (is_letter(step.text[0]) || step.text[0] == '@');
        if (step.verb == Verb::write) {
            String value = expand_handlers(step.text, mode);
            const Handler &handler = find(cp_shift_spacevec(value), Handlers::write);
            Reporter errors(where() + ": " + handler.full_name());
            if (mode == Mode::run && handler.write(value, &errors) < 0 && !errors.nerrors())
                errors.error("failed");
        } else if (step.verb == Verb::read) {
            const Handler &handler = find(step.text, Handlers::read);
            if (mode == Mode::run)
                click_chatter("%s:\n%s\n", handler.full_name().c_str(), handler.read().c_str());
        } else if (step.verb == Verb::print) {
            const String text = names_handler ? read(step.text, mode)
                                              : cp_unquote(expand_handlers(step.text, mode, true));
            if (mode == Mode::run && !print(text && text.back() == '\n' ? text : text + "\n"))
                Graph::of(this).driver().finish();
        }
    }

    String expand_handlers(const String &text, Mode mode, bool always_quote = false) const {
        const Resolver resolver = [&](const Reference &reference) -> std::optional<String> {
            if (reference.bracket != '(')
                return std::nullopt;
            return read(reference.name, mode);
        };
        return expand(text, resolver, where(), always_quote);
    }

    String read(const String &path, Mode mode) const {
        const Handler &handler = find(path, Handlers::read);
        return mode == Mode::run ? handler.read() : String(unread);
    }

    const Handler &find(const String &path, Handlers::Access access) const {
        if (path.find_left(unread) >= 0)
            refuse(where(), needs_fastclick("computed handler names"));
        Graph &graph = Graph::of(this);
        return graph.handlers().find(cp_unquote(path), access, graph, this, where());
    }

    std::vector<Step> _steps;
    size_t _position = 0;
    Timer _timer{this};
};

EXPORT_ELEMENT(DriverManager)

} // namespace
} // namespace runner
