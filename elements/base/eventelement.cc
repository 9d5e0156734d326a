#include <click/config.h>
#include "eventelement.hh"
#include <click/confparse.hh>
#include <click/handlercall.hh>
#include <fmt/format.h>
#include <unistd.h>
#include <cstring>
#include <system_error>
#include "chainhead.hh"
#include "eventdispatcher.hh"
#include "base/spelling.hh"
#include "support.hh"
CLICK_DECLS

using weir::EventKind;
using weir::Hook;

namespace {

constexpr int max_depth = 64;
constexpr int max_stream_nesting = 8;

} // namespace

std::vector<std::string_view> EventElement::kind_names() {
    std::vector<std::string_view> names(weir::event_kind_count);
    for (size_t kind = 0; kind < names.size(); ++kind)
        names[kind] = name_of(static_cast<EventKind>(kind));
    return names;
}

void *EventElement::cast(const char *name) {
    return std::strcmp(name, "EventElement") == 0 ? this : Element::cast(name);
}

Args &EventElement::read_event(Args &args) {
    return args.read_mp("EVENT", WordArg(), _event)
        .read("HOOK", weir::host::ChoiceArg{{"sender", "receiver"}}, _hook)
        .read("SUBSCRIBED", _subscribed);
}

int EventElement::initialize(ErrorHandler *errh) {
    return resolve(0, errh);
}

weir::Subscription EventElement::subscription() {
    weir::Subscription subscription;
    subscription.make = [this](const weir::Options &options) { return make_subscriber(options); };
    subscription.events = _root_events;
    subscription.also = also_needs();
    subscription.is_filter = is_filter();
    subscription.runs_last = runs_last();
    subscription.branch = _branch;
    subscription.subscribed = _subscribed;
    subscription.inspects = cast("InspectorElement") != nullptr;
    subscription.input = passes_events_on()     ? weir::Subscription::either
                         : _reads_nested_stream ? weir::Subscription::nested_streams
                                                : weir::Subscription::raised_events;
    declare(subscription);
    return subscription;
}

String EventElement::settings() const {
    Vector<String> arguments;
    cp_argvec(HandlerCall::call_read(const_cast<EventElement *>(this), "config"), arguments);
    String joined;
    for (const String &argument : arguments)
        if (argument != _event && !argument.starts_with("EVENT "))
            joined += argument + ",";
    return joined;
}

void EventElement::succeed(EventElement &old) {
    old._has_heir = true;
    std::swap(_owner, old._owner);
    std::swap(*_owner, *old._owner);
}

void EventElement::add_file_handler(const char *name) {
    add_write_handler(name, [](const String &text, Element *element, void *, ErrorHandler *errh) {
        auto &self = *static_cast<EventElement *>(element);
        String path;
        if (!self.is_enabled())
            return errh->error("it was given no file at the start, and so is switched off");
        if (!FilenameArg::parse(cp_uncomment(text), path))
            return errh->error("expected the name of a file");
        // A Click string is not safe to share with the thread that loads the file.
        const auto load = [&self, file = weir::host::to_std(path)] {
            if (access(file.c_str(), R_OK) != 0)
                throw std::system_error(errno, std::generic_category(), file);
            return self.load(weir::host::to_click(file));
        };
        return self.dispatcher()->head().load(self, load, errh);
    });
}

int EventElement::require_stream(ErrorHandler *errh) const {
    if (_parent || _root_kind != EventKind::data)
        return errh->error("'%s' carries no stream that this element can read; name a "
                           "dispatcher's 'data' event",
                           _event.c_str());
    return 0;
}

int EventElement::read_any_stream(ErrorHandler *errh) {
    _reads_nested_stream = names_nested_stream();
    if (!_reads_nested_stream && builtin_source() != EventKind::data)
        return errh->error("%s is not a stream, and carries no stream; name a dispatcher's 'data' "
                           "event, or a nested stream such as the 'body' of a ParseHTTP",
                           _event.c_str());
    int nesting = 0;
    for (const EventElement *element = this; element->_parent; element = element->_parent)
        nesting += element->_parent->has_stream(element->_branch);
    if (nesting > max_stream_nesting)
        return errh->error("'%s' is nested in %d streams, and the limit is %d", _event.c_str(),
                           nesting, max_stream_nesting);
    return 0;
}

/// The topmost of the unbroken line of EventFilters above this element, or the element itself.
const EventElement &EventElement::topmost_filter() const {
    const EventElement *first = this;
    while (first->_parent && first->_parent->passes_events_on())
        first = first->_parent;
    return *first;
}

std::optional<EventKind> EventElement::builtin_source() const {
    return topmost_filter()._parent ? std::nullopt : std::optional(_root_kind);
}

bool EventElement::names_nested_stream() const {
    const EventElement &first = topmost_filter();
    return first._parent && first._parent->has_stream(first._branch);
}

Element *EventElement::find_dispatcher() const {
    const EventElement *at = this;
    for (int depth = 0; at && depth < max_depth; ++depth) {
        const std::string event = weir::host::to_std(at->_event);
        Element *source =
            router()->find(weir::host::to_click(event.substr(0, event.find('.'))), at);
        if (!source || source->cast("EventDispatcher"))
            return source;
        at = static_cast<EventElement *>(source->cast("EventElement"));
    }
    return nullptr;
}

EventElement *EventElement::find_peer(const String &name, ErrorHandler *errh) {
    Element *element = cp_element(name, this, errh);
    if (!element)
        return nullptr;
    auto *peer = static_cast<EventElement *>(element->cast("EventElement"));
    if (!peer) {
        errh->error("'%s' is neither a filter nor an action", element->declaration().c_str());
        return nullptr;
    }
    if (resolve(0, errh) < 0 || peer->resolve(0, errh) < 0)
        return nullptr;
    if (peer->_dispatcher->chain() != _dispatcher->chain()) {
        errh->error("'%s' is in another chain, whose flows are not this one's", name.c_str());
        return nullptr;
    }
    return peer;
}

// Elements are initialised in no fixed order, so each resolves its ancestors on the way.
int EventElement::resolve(int depth, ErrorHandler *errh) {
    if (_dispatcher)
        return 0;
    if (depth == max_depth)
        return errh->error("the event '%s' leads to a cycle of filters, or through more than %d",
                           _event.c_str(), max_depth);

    const std::string event = weir::host::to_std(_event);
    const size_t dot = event.find('.');
    Element *source = cp_element(weir::host::to_click(event.substr(0, dot)), this, errh);
    if (!source)
        return -1;
    if (auto *dispatcher = static_cast<EventDispatcher *>(source->cast("EventDispatcher"))) {
        if (dot == std::string::npos)
            return errh->error("name one of the dispatcher's events, such as '%s.end'",
                               event.c_str());
        return resolve_builtin(*dispatcher, event.substr(dot + 1), errh);
    }

    auto *filter = static_cast<EventElement *>(source->cast("EventElement"));
    if (!filter || !filter->is_filter())
        return errh->error("'%s' raises no events; name an EventDispatcher's event or a filter",
                           source->declaration().c_str());
    _branch = filter->default_branch();
    if (dot != std::string::npos && resolve_branch(*filter, event.substr(dot + 1), errh) < 0)
        return -1;
    if (_hook)
        return errh->error("HOOK belongs on the element that names the dispatcher's event");
    if (filter->resolve(depth + 1, errh) < 0)
        return -1;
    _parent = filter;
    _dispatcher = filter->_dispatcher;
    _root_kind = filter->_root_kind;
    _root_events = filter->_root_events;
    return 0;
}

int EventElement::resolve_branch(const EventElement &filter, const std::string &name,
                                 ErrorHandler *errh) {
    const std::vector<std::string> names = filter.branches();
    if (names.empty())
        return errh->error("a filter is itself an event; write '%s'", filter.name().c_str());
    const auto found = std::find(names.begin(), names.end(), name);
    if (found == names.end()) {
        std::string hint = weir::suggestion(name, {names.begin(), names.end()});
        if (hint.empty())
            hint = fmt::format("; it has {}", fmt::join(names, ", "));
        return errh->error("'%s' has no event '%s'%s", filter.name().c_str(), name.c_str(),
                           hint.c_str());
    }
    _branch = found - names.begin();
    return 0;
}

int EventElement::resolve_builtin(EventDispatcher &dispatcher, const std::string &name,
                                  ErrorHandler *errh) {
    const std::vector<std::string_view> names = kind_names();
    const auto found = std::find(names.begin(), names.end(), name);
    if (found == names.end())
        return errh->error("unknown event '%s'%s", name.c_str(),
                           weir::suggestion(name, names).c_str());
    const auto kind = static_cast<EventKind>(found - names.begin());

    const bool has_hooks = kind == EventKind::packet || kind == EventKind::state;
    if (_hook && !has_hooks)
        return errh->error("HOOK applies to 'packet' and 'state' events only");
    if (const char *lack = dispatcher.lacks(kind))
        return errh->error("'%s' needs %s", _event.c_str(), lack);

    _dispatcher = &dispatcher;
    _root_kind = kind;
    _root_events = _hook || kind == EventKind::packet
                       ? weir::EventSet(kind, _hook.value_or(Hook::sender))
                       : kind;
    return 0;
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
ELEMENT_PROVIDES(WeirEventElement)
