#include <click/config.h>
#include "runfunctions.hh"
#include <click/confparse.hh>
#include "../base/perengine.hh"
#include "../base/eventdispatcher.hh"
#include "apps/function/function_folder.hh"
#include "base/spelling.hh"
CLICK_DECLS

using weir::EventKind;

namespace {

std::vector<std::string> words_of(const String &text) {
    Vector<String> words;
    cp_spacevec(cp_unquote(text), words);
    std::vector<std::string> result;
    for (const String &word : words)
        result.push_back(weir::host::to_std(word));
    return result;
}

} // namespace

RunFunctions::RunFunctions() = default;
RunFunctions::~RunFunctions() = default;

int RunFunctions::configure(Vector<String> &conf, ErrorHandler *errh) {
    Args args(conf, this, errh);
    String fields;
    if (read_event(args)
            .read_mp("FOLDER", FilenameArg(), _path)
            .read("ALSO", AnyArg(), _also_names)
            .read("FIELDS", AnyArg(), fields)
            .read("HISTORY", weir::host::SizeArg(), _history)
            .read("SENDS", _sends)
            .complete() < 0)
        return -1;
    _fields = words_of(fields);
    _fields.emplace_back(weir::apps::FunctionChain::own_field);
    return 0;
}

int RunFunctions::initialize(ErrorHandler *errh) {
    if (EventElement::initialize(errh) < 0 || read_also(errh) < 0)
        return -1;
    const weir::EventSet named = parent() ? weir::EventSet() : root_events();
    // A function could not tell a dispatcher's `timer` event from that of its own timer.
    if ((named | _also).meets(EventKind::timer))
        return errh->error("functions get no dispatcher's 'timer'; each can set its own");
    const auto complain = [label = weir::host::to_std(name())](const std::string &line) {
        click_chatter("%s: %s", label.c_str(), line.c_str());
    };
    return weir::host::guarded(errh, [&] {
        _folder = std::make_unique<weir::apps::FunctionFolder>(weir::apps::FunctionFolder::Settings{
            weir::host::to_std(_path), named, _also, weir::host::with_engines_still, complain});
        _timer.initialize(this);
        _timer.schedule_now();
    });
}

int RunFunctions::read_also(ErrorHandler *errh) {
    const std::vector<std::string_view> names = kind_names();
    for (const std::string &word : words_of(_also_names)) {
        const auto found = std::find(names.begin(), names.end(), word);
        if (found == names.end())
            return errh->error("ALSO: unknown event '%s'%s", word.c_str(),
                               weir::suggestion(word, names).c_str());
        const auto kind = static_cast<EventKind>(found - names.begin());
        if (const char *lack = kind == EventKind::timer ? nullptr : dispatcher()->lacks(kind))
            return errh->error("ALSO: '%s' needs %s", word.c_str(), lack);
        _also |= kind;
    }
    return 0;
}

void RunFunctions::declare(weir::Subscription &subscription) const {
    subscription.acts = true;
    subscription.inspects = (subscription.events | subscription.also).meets(weir::EventKind::data);
    subscription.keeps_state = true;
    subscription.history = _history;
    subscription.sends = _sends;
}

std::unique_ptr<weir::Subscriber> RunFunctions::make_subscriber(const weir::Options &options) {
    return _folder->make_chain(options);
}

// The whole change is made here, and not in the returned function, since the old code must be
// unloaded on the reloading thread too.
std::function<void()> RunFunctions::reload() {
    const std::string changes = _folder->reload();
    if (changes.empty())
        return {};
    return [this, changes] { click_chatter("%s: %s", name().c_str(), changes.c_str()); };
}

std::function<void()> RunFunctions::inherit(EventElement &old) {
    return inherit_members(old, &RunFunctions::_folder);
}

void RunFunctions::run_timer(Timer *) {
    _timer.schedule_after_msec(_folder->poll());
}

std::string RunFunctions::functions() const {
    return _folder->names();
}

std::string RunFunctions::faults() const {
    return std::to_string(_folder->faults());
}

void RunFunctions::add_handlers() {
    weir::host::add_report<&RunFunctions::functions>(*this, "functions");
    weir::host::add_report<&RunFunctions::faults>(*this, "faults");
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(RunFunctions)
