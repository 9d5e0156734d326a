#ifndef WEIR_EVENTELEMENT_HH
#define WEIR_EVENTELEMENT_HH
#include <click/args.hh>
#include <click/element.hh>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>
#include "weir/engine.hh"
#include "weir/schema.hh"
CLICK_DECLS

class EventDispatcher;

/// The base of filters and actions: elements without ports that name an event as their first
/// argument, either `DISPATCHER.KIND` or a filter.
class EventElement : public Element {
  public:
    /// FastClick would otherwise say of each that it gets no batches.
    EventElement() { in_batch_mode = BATCH_MODE_NO; }

    const char *port_count() const override { return PORTS_0_0; }
    void *cast(const char *name) override;
    /// Resolves the event. An override calls this first.
    int initialize(ErrorHandler *errh) override;

    /// Called once for each engine, after `initialize`. May throw.
    virtual std::unique_ptr<weir::Subscriber> make_subscriber(const weir::Options &options) = 0;

    /// If false, it gets no subscriber, and neither does any element below it.
    virtual bool is_enabled() const { return true; }
    /// Whether other elements can name this one as their event.
    virtual bool is_filter() const { return false; }
    /// Built-in events that the subscriber needs besides the one that it names.
    virtual weir::EventSet also_needs() const { return {}; }
    /// Whether to run after its siblings, and so see their verdicts.
    virtual bool runs_last() const { return false; }

    /// The names of a filter's several events, by branch. `NAME.EVENT` names one, and `NAME` all.
    virtual std::vector<std::string> branches() const { return {}; }
    /// The branch that `NAME` alone stands for, where that is not all of them.
    virtual uint32_t default_branch() const { return weir::Subscription::every_branch; }
    /// Whether that branch of a filter is a nested stream, such as `http.body`.
    virtual bool has_stream(uint32_t /*branch*/) const { return false; }
    /// Whether it is a filter that only passes on some of the events that it gets, unchanged.
    virtual bool passes_events_on() const { return false; }
    /// For a filter whose events come with a `Transaction`: the branch that ProtocolLog writes when
    /// it names the filter as a whole.
    virtual std::optional<uint32_t> logged_branch() const { return std::nullopt; }
    /// Sets what else the subscriber needs: `history`, `sends`, `keeps_state`, `guard`. It is
    /// called after `initialize`.
    virtual void declare(weir::Subscription &) const {}
    /// Whether the subscriber sends packets, which leave by the classifier's output 2.
    virtual bool injects() const { return false; }
    /// The names of the fields that its subscriber's `describe` may give.
    virtual std::vector<std::string> fields() const { return {}; }

    /// The table that describes those fields, if it has one. Expressions then check their types.
    virtual const weir::Schema *schema() const { return nullptr; }

    /// Whether it reads this file, which a log must then not replace.
    virtual bool reads(const String & /*path*/) const { return false; }

    /// Reads or opens the element's files again, on a separate thread while packets flow. It may
    /// return a function that completes the change, which is called while the chain's engines are
    /// paused. An exception from either step is reported, and must leave the old files in force.
    virtual std::function<void()> reload() { return {}; }

    /// Like `reload`, for an element that reads one file: that at `path` is to take its place.
    virtual std::function<void()> load(const String & /*path*/) { return {}; }

    /// In a hot-swap, lets this element keep the subscribers of `old`, with all that they know of
    /// open flows. `old` is of the same class, names the same event, and still runs. Return a
    /// function that exchanges with `old` whatever those subscribers refer to, or nothing to start
    /// afresh. It is called, while the engines stand still, only if the swap succeeds.
    virtual std::function<void()> inherit(EventElement & /*old*/) { return {}; }
    /// The classifier calls it along with the function that `inherit` returned.
    void succeed(EventElement &old);
    /// The element's arguments, apart from the event.
    String settings() const;

    /// The rest is valid after `initialize`.
    EventDispatcher *dispatcher() const { return _dispatcher; }
    /// The filter that this element names, or null if it names a built-in event.
    EventElement *parent() const { return _parent; }
    /// The built-in event at the root of its tree.
    weir::EventSet root_events() const { return _root_events; }
    weir::EventKind root_kind() const { return _root_kind; }
    weir::Subscription subscription();
    /// Adds the subscription under `parent`, and returns its number.
    virtual weir::NodeId join(weir::Plan &plan, weir::NodeId parent) {
        return plan.add(parent, subscription());
    }

    /// Its number, for `Control::subscribe` and `peer`. Valid from `make_subscriber` on.
    weir::NodeId node() const { return _node; }
    void place(weir::NodeId node) { _node = node; }

  protected:
    /// The names of the built-in events, indexed by `EventKind`.
    static std::vector<std::string_view> kind_names();
    /// Reads EVENT, HOOK and SUBSCRIBED. Start the `Args` chain with it.
    Args &read_event(Args &args);
    /// The dispatcher at the root of its tree, or null if the config names none. Unlike
    /// `dispatcher`, it may be called as soon as every element is configured.
    Element *find_dispatcher() const;
    /// An `inherit` that exchanges these members with `old`, if its settings are the same.
    template <typename E, typename... Members>
    std::function<void()> inherit_members(EventElement &old, Members E::*...members) {
        if (settings() != old.settings())
            return {};
        [[maybe_unused]] E *self = static_cast<E *>(this);
        [[maybe_unused]] E *other = static_cast<E *>(&old);
        return [=] { (std::swap(self->*members, other->*members), ...); };
    }
    /// Points to the element that a subscriber belongs to, even after a hot-swap. A subscriber that
    /// can be inherited keeps this in place of `this`.
    std::shared_ptr<Element *const> owner() const { return _owner; }
    /// Whether an element of a new graph has taken its subscribers, and so will report on their work.
    bool has_heir() const { return _has_heir; }
    /// Adds a write handler that `load`s the file that it is given.
    void add_file_handler(const char *name);
    /// The event as the config spells it.
    const String &event_name() const { return _event; }
    /// Refuses any event but a dispatcher's `data`. Call it from `initialize`.
    int require_stream(ErrorHandler *errh) const;
    /// Like `require_stream`, but it also accepts a nested stream, and an EventFilter under either.
    /// From a nested stream the subscriber gets `data`, `close` and `end`: see `weir::PerStream`.
    int read_any_stream(ErrorHandler *errh);
    /// The built-in event that it gets, directly or through EventFilters. Empty under other filters.
    std::optional<weir::EventKind> builtin_source() const;
    /// Whether it names a nested stream, directly or through EventFilters.
    bool names_nested_stream() const;
    /// The filter or action of this name in the same chain, or null after an error. Call it from
    /// `initialize`.
    EventElement *find_peer(const String &name, ErrorHandler *errh);

  private:
    const EventElement &topmost_filter() const;
    int resolve(int depth, ErrorHandler *errh);
    int resolve_branch(const EventElement &filter, const std::string &name, ErrorHandler *errh);
    int resolve_builtin(EventDispatcher &dispatcher, const std::string &name, ErrorHandler *errh);

    std::shared_ptr<Element *> _owner = std::make_shared<Element *>(this);
    String _event;
    std::optional<weir::Hook> _hook;
    bool _has_heir = false;
    bool _subscribed = true;
    bool _reads_nested_stream = false;
    uint32_t _branch = weir::Subscription::every_branch;
    weir::NodeId _node = weir::Plan::none;
    EventDispatcher *_dispatcher = nullptr;
    EventElement *_parent = nullptr;
    weir::EventSet _root_events;
    weir::EventKind _root_kind = weir::EventKind::packet;
};

CLICK_ENDDECLS
#endif
